//! Input past a limit is refused, by a process that could not hold it.
#![cfg(target_os = "linux")]

use std::io::{Seek, SeekFrom, Write};
use std::process::Command;

use crate::Desk;

fn refusal_within_memory(desk: &Desk, line: &str) -> String {
    let script = format!("ulimit -v 600000; exec \"$0\" {line} --quiet --threads 2");
    let mut command = Command::new("sh");
    command.current_dir(desk.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_etalon")]);
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{line}: {message}");
    message
}

#[test]
fn what_is_too_large_is_refused_under_a_memory_cap() {
    let desk = Desk::new();
    let rows = |count, row: &dyn Fn(usize) -> String| String::from_iter((0..count).map(row));
    let cases = [
        (
            rows(100_001, &|at| format!("c{at},")) + "class\n" + &"1,".repeat(100_001) + "a\n",
            "over 100000 columns",
        ),
        (format!("a,class\n{}", rows(40_000, &|at| format!("{at}.5,k{}\n", at % 10_001))), "10000"),
        (
            format!("a,class\n{}", rows(4000, &|at| format!("k{},{}\n", at % 1001, at % 2))),
            "1001 categories",
        ),
        (format!("a,class\n1,p\n{},q\n", "x".repeat(40 << 20)), "longer than 16 MiB"),
        ("1 99000:1\n0 1:1\n".repeat(2000), "200 million cells"),
        (
            format!("a,class\n{}", rows(400_000, &|at| format!("k{},{}\n", at % 1000, at % 7))),
            "allow more memory",
        ),
    ];
    for (text, reason) in cases {
        desk.write("t.csv", text);
        let refusal = refusal_within_memory(&desk, "fit t.csv");
        assert!(refusal.contains(reason), "{refusal}");
    }
    // The hole takes no room on the disk.
    let mut file = std::fs::File::create(desk.path("huge.csv")).unwrap();
    file.write_all(crate::blobs(50_000, 1, 0.0).as_bytes()).unwrap();
    file.seek(SeekFrom::Start(3 << 30)).and_then(|_| file.write_all(b"\n")).unwrap();
    assert!(refusal_within_memory(&desk, "fit huge.csv").contains("over 2 GiB"));
}
