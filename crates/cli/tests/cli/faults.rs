use std::process::Stdio;

use crate::{Desk, blobs};

#[test]
fn bad_input_names_its_cell_and_leaves_the_output_alone() {
    let desk = Desk::with_blobs();
    desk.ok("fit train.csv --method knn -o m");
    desk.write("bad.csv", blobs(50, 3, 0.0) + "1,tall,left,cat\n");
    desk.write("out", "precious");
    for line in [
        "fit bad.csv -o out",
        "predict m bad.csv -o out",
        "audit bad.csv -o out",
        "adapt train.csv bad.csv -o out",
    ] {
        let refusal = desk.refusal(line);
        assert!(
            refusal.starts_with("error: bad.csv, row 51 (line 52), column \"y\": \"tall\" is not"),
            "{refusal}"
        );
        assert_eq!(desk.read("out"), "precious");
    }
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 5, "a draft was left behind");
    let refusal = desk.refusal("fit train.csv --method knn --metric hamming");
    assert!(refusal.contains("row 1 (line 2), column \"x\": the Hamming"), "{refusal}");
}

#[test]
fn a_damaged_foreign_or_newer_model_is_refused() {
    let desk = Desk::with_blobs();
    desk.ok("fit train.csv --method knn -o m");
    let model = std::fs::read(desk.path("m")).unwrap();
    let refusal = |change: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = model.clone();
        change(&mut bytes);
        desk.write("changed", bytes);
        desk.refusal("info changed")
    };
    assert!(refusal(&|bytes| bytes[500] ^= 1).contains("checksum"));
    assert!(refusal(&|bytes| bytes.truncate(500)).contains("damaged"));
    assert!(refusal(&|bytes| bytes.truncate(10)).contains("damaged"));
    assert!(refusal(&|bytes| bytes[12..20].fill(0xff)).contains("damaged"));
    assert!(refusal(&|bytes| bytes[8] = 99).contains("format version 99"));
    assert!(refusal(&|bytes| bytes[7] = b'S').contains("is a stream state, not a model"));
    assert_eq!(desk.refusal("info train.csv"), "error: train.csv: this is not an etalon model");
}

#[test]
fn an_output_cannot_be_an_input() {
    let desk = Desk::with_blobs();
    let before = desk.read("train.csv");
    std::fs::hard_link(desk.path("train.csv"), desk.path("link.csv")).unwrap();
    for line in [
        "fit train.csv -o ./train.csv",
        "fit train.csv -o link.csv",
        "adapt train.csv test.csv -o s --state s",
    ] {
        assert!(desk.refusal(line).contains("also uses that file"), "{line}");
    }
    assert_eq!(desk.read("train.csv"), before);
    assert!(desk.refusal("fit train.csv -o missing/m").starts_with("error: missing/m: "));
}

#[test]
fn bad_usage_exits_with_2() {
    let desk = Desk::with_blobs();
    for line in [
        "fit",
        "fit train.csv --k 0",
        "fit train.csv --method svm --k 3",
        "predict m t --max-error 5",
        "adapt - -",
    ] {
        assert_eq!(desk.feed(line, "").code, Some(2), "{line}");
    }
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let desk = Desk::with_blobs();
    desk.ok("fit train.csv --method knn -o m");
    desk.write("many.csv", blobs(20_000, 3, 0.0));
    let mut child = desk
        .command("predict m many.csv")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let desk = Desk::with_blobs();
    assert!(desk.refusal("fit train.csv --method knn -o /dev/full").contains("No space left"));
    desk.ok("fit train.csv --method knn -o m");
    assert!(desk.refusal("predict m test.csv -o /dev/full").contains("/dev/full: No space left"));
}

#[test]
fn degenerate_tables_get_a_sound_answer_or_a_clear_error() {
    let desk = Desk::new();
    let rows = |count: usize, row: &dyn Fn(usize) -> String| {
        String::from_iter((0..count).map(|i| row(i) + "\n"))
    };
    let apart = |unit: f64| {
        let row = |i: usize| {
            format!(
                "{:e},{:e},{}",
                (i % 2 * 50 + i) as f64 * unit,
                (i * 7 % 5) as f64 * unit,
                i % 2
            )
        };
        format!("a,b,class\n{}", rows(20, &row))
    };
    let wide = |i: usize| {
        String::from_iter((0..40).map(|j| format!("{},", i % 2 * 20 + (i * j) % 7)))
            + ["p", "q"][i % 2]
    };
    let names = String::from_iter((0..40).map(|j| format!("c{j},")));
    desk.write("one-class.csv", "a,class\n1,p\n2,p\n3,p\n");
    desk.write("equal.csv", "a,class\n1,p\n1,q\n1,p\n");
    desk.write("singles.csv", "a,b,class\n1,5,p\n2,3,q\n3,9,r\n");
    desk.write("huge.csv", apart(1e298));
    desk.write("tiny.csv", apart(1e-300));
    desk.write("wide.csv", format!("{names}class\n{}", rows(12, &wide)));
    for method in ["auto", "knn", "svm", "ridge", "density", "linear-metric"] {
        assert!(
            desk.refusal(&format!("fit one-class.csv --method {method}")).contains("same class")
        );
        assert!(desk.refusal(&format!("fit equal.csv --method {method}")).contains("constant"));
        assert!(
            crate::number(
                &desk.json(&format!("fit singles.csv --method {method}"))["held_out_error"]
            ) > 0.6
        );
        for file in ["huge.csv", "tiny.csv", "wide.csv"] {
            let fit = desk.json(&format!("fit {file} --method {method} --test {file}"));
            assert_eq!(fit["test"]["errors"], 0, "{method} on {file}: {fit}");
        }
    }
}
