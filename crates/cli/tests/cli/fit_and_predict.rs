use crate::{Desk, column, number};

#[test]
fn letter_by_knn_errs_at_most_five_percent() {
    let desk = Desk::new();
    ["letter.train.csv.gz", "letter.test.csv.gz"].into_iter().for_each(|name| desk.fetch(name));
    let fit = desk.json("fit letter.train.csv.gz --method knn --test letter.test.csv.gz");
    assert!(number(&fit["test"]["error"]) <= 0.05, "{fit}");
    assert!((number(&fit["held_out_error"]) - number(&fit["test"]["error"])).abs() < 0.01);
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 2, "nothing is saved without -o");
}

#[test]
fn every_method_saves_a_model_that_answers_as_it_did() {
    let desk = Desk::with_blobs();
    for method in ["auto", "knn", "svm", "ridge", "density", "linear-metric"] {
        let fit = desk.json(&format!("fit train.csv --method {method} --test test.csv -o m"));
        let evaluation = desk.json("evaluate m test.csv");
        assert_eq!(evaluation, fit["test"], "{method}");
        assert!(number(&evaluation["error"]) < 0.15, "{method}: {evaluation}");
        assert_eq!(desk.json("info m")["held_out_error"], fit["held_out_error"]);

        let (predicted, truth) = (desk.ok("predict m test.csv").out, desk.read("test.csv"));
        let pairs = column(&predicted, "prediction").into_iter().zip(column(&truth, "animal"));
        assert_eq!(evaluation["errors"], pairs.filter(|(a, b)| a != b).count(), "{method}");
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let desk = Desk::with_blobs();
    desk.ok("fit train.csv --threads 1 -o one");
    desk.ok("fit train.csv --threads 3 -o three");
    assert!(std::fs::read(desk.path("one")).unwrap() == std::fs::read(desk.path("three")).unwrap());
}

#[test]
fn predict_reads_columns_by_name_and_keeps_what_it_is_told() {
    let desk = Desk::with_blobs();
    desk.ok("fit train.csv --method knn -o m");
    let plain = desk.feed("predict m - --probabilities", "x,y,side\n2,0,left\n0,2,right\n").out;
    assert!(
        plain.starts_with("prediction,confidence,typicality,p_cat,p_dog,p_owl\ndog,"),
        "{plain}"
    );
    let other = "id;SIDE;Y;x\n=1+1;Left;0;2,0\n7;right;2;0\n8;middle;;0\n";
    let crate::Ran { out: kept, err, .. } =
        desk.feed("predict m - --probabilities --keep id -q", other);
    assert!(err.contains("column \"side\": \"middle\" was not in the training data"), "{err}");
    assert_eq!(column(&kept, "p_dog")[..2], column(&plain, "p_dog"));
    assert_eq!(column(&kept, "id"), ["'=1+1", "7", "8"]);
    assert_eq!(desk.feed("predict m -", "x,y,side\n").out, "prediction,confidence,typicality\n");
}

#[test]
fn the_summary_says_what_was_read_chosen_and_confused() {
    let desk = Desk::with_blobs();
    let summary =
        desk.ok("fit train.csv --method knn --k 3 --metric manhattan --ignore side -o m").out;
    for part in [
        "400 rows, 3 classes",
        "2 numeric",
        "k = 3, Manhattan",
        "95% interval",
        "taken for",
        "400 training rows",
    ] {
        assert!(summary.contains(part), "{part} is not in\n{summary}");
    }
    let model = std::fs::read(desk.path("m")).unwrap();
    assert!(!model.windows(5).any(|bytes| bytes == b"right"), "the model holds an ignored column");
}

#[test]
fn misleading_columns_are_named() {
    let desk = Desk::new();
    let row = |i: usize| {
        format!("{i},k{i},1,{},{},{}\n", i * 37 % 101, i % 2 * 10 + i % 3, ["a", "b"][i % 2])
    };
    desk.write(
        "t.csv",
        String::from("id,code,one,noise,copy,class\n") + &String::from_iter((0..80).map(row)),
    );
    let notes = desk.ok("fit t.csv --method knn").err;
    for part in [
        "\"id\" is left out",
        "\"code\" is left out",
        "\"one\" is left out",
        "\"copy\" all but equals",
    ] {
        assert!(notes.contains(part), "{part} is not in\n{notes}");
    }
    assert!(!notes.contains("noise"));
}

#[test]
fn a_class_that_training_lacked_counts_as_errors() {
    let desk = Desk::with_blobs();
    desk.ok("fit train.csv --method knn -o m");
    desk.write("new.csv", "x,y,side,animal\n2,0,left,dog\n0,2,left,owl\n0,0,left,yak\n0,0,left,\n");
    let evaluation = desk.json("evaluate m new.csv");
    assert_eq!((&evaluation["rows"], &evaluation["errors"]), (&3.into(), &1.into()));
}
