use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::{Desk, blobs, column};

/// The rows of [`blobs`] with a label on every fifth.
fn mostly_unlabelled(n_rows: usize, shift: f64) -> Vec<String> {
    let blank = |(at, line): (usize, &str)| match at % 5 {
        0 => format!("{line}\n"),
        _ => format!("{},\n", line.rsplit_once(',').unwrap().0),
    };
    blobs(n_rows, 5, shift).lines().enumerate().map(blank).collect()
}

fn started() -> Desk {
    let desk = Desk::new();
    desk.write("few.csv", blobs(18, 1, 0.0));
    desk
}

#[test]
fn stopping_and_resuming_equals_an_unbroken_run() {
    let (desk, lines) = (started(), mostly_unlabelled(300, 0.0));
    for method in ["bayes", "knn", "etalons", "estimates"] {
        let whole = desk.feed(&format!("adapt few.csv - --method {method}"), &lines.concat()).out;
        let first = desk.feed(
            &format!("adapt few.csv - --method {method} --state {method}"),
            &lines[..121].concat(),
        );
        let second = desk.feed(
            &format!("adapt few.csv - --state {method}"),
            &(lines[0].clone() + &lines[121..].concat()),
        );
        assert_eq!(first.out + second.out.split_once('\n').unwrap().1, whole, "{method}");
        assert!(column(&whole, "admitted").contains(&"true") && whole.lines().count() == 301);
    }
    desk.write("other.csv", blobs(18, 2, 0.0));
    assert!(desk.refusal("adapt other.csv few.csv --state knn").contains("other labelled rows"));
    assert!(
        desk.refusal("adapt few.csv other.csv --state knn --method bayes")
            .contains("another --method")
    );
}

#[test]
fn a_labelled_row_is_answered_before_it_is_learned() {
    let stream = "x,y,side,animal\n9,0,left,owl\n9,0,left,\n";
    assert_eq!(
        column(&started().feed("adapt few.csv - --method knn", stream).out, "prediction"),
        ["dog", "owl"]
    );
}

#[test]
fn a_moved_stream_suggests_tracking() {
    let desk = started();
    let summary = |shift| desk.feed("adapt few.csv -", &mostly_unlabelled(600, shift).concat()).err;
    assert!(summary(4.0).contains("--preset tracking") && !summary(0.0).contains("tracking"));
}

#[test]
fn a_bad_row_in_a_pipe_loses_none_before_it() {
    let desk = started();
    let ran = desk.feed("adapt few.csv - --state s", "x,y,side\n0,0,left\n2,0,left\noops,0,left\n");
    assert_eq!((ran.code, ran.out.lines().count()), (Some(1), 3), "{}", ran.err);
    desk.write("none.csv", "x,y,side\n");
    assert_eq!(desk.json("adapt few.csv none.csv --state s -o out")["rows_ever"], 2);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_answered_row_by_row_and_ctrl_c_saves() {
    let desk = started();
    let mut child = desk
        .command("adapt few.csv - --state s --quiet")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    writeln!(input, "x,y,side").unwrap();
    assert_eq!(answers.next().unwrap().unwrap(), "prediction,trust,admitted");
    for (row, class) in [("2,0,left", "dog"), ("0,2,left", "owl")] {
        writeln!(input, "{row}").unwrap();
        assert!(answers.next().unwrap().unwrap().starts_with(class));
    }
    let interrupt = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert!(child.wait().unwrap().success());
    desk.write("none.csv", "x,y,side\n");
    assert_eq!(desk.json("adapt few.csv none.csv --state s -o out")["rows_ever"], 2);
}
