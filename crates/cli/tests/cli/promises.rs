use crate::{Desk, blobs, column, number};

fn calibrated() -> Desk {
    let desk = Desk::with_blobs();
    desk.write("calibrate.csv", blobs(1500, 3, 0.0));
    desk.ok("fit train.csv --method ridge --calibrate calibrate.csv -o m");
    desk
}

#[test]
fn promises_hold_and_predict_agrees_with_evaluate() {
    let desk = calibrated();
    desk.write("future.csv", blobs(6000, 4, 0.0));
    let evaluation = desk.json("evaluate m future.csv --max-error 0.03 --coverage 97%");
    assert_eq!((&evaluation["promises"], &evaluation["shifted"]), (&"exact".into(), &false.into()));
    assert!(number(&evaluation["error"]) > 0.03 && number(&evaluation["answered_error"]) <= 0.03);
    assert!(
        number(&evaluation["answered"]) > 0.6 && number(&evaluation["coverage"]) > 0.96,
        "{evaluation}"
    );

    let ran = desk.ok("predict m future.csv --max-error 0.03 --coverage 97%");
    let answered = column(&ran.out, "prediction").into_iter().filter(|class| !class.is_empty());
    assert_eq!(evaluation["answered_rows"], answered.count());
    let sizes: usize = column(&ran.out, "set").iter().map(|set| set.split('|').count()).sum();
    assert_eq!(evaluation["mean_set_size"], sizes as f64 / 6000.0);
    assert!(ran.err.contains("no shift") && ran.err.contains("exact"), "{}", ran.err);
}

#[test]
fn a_shifted_batch_gets_no_promise_unless_allowed() {
    let desk = calibrated();
    desk.write("moved.csv", blobs(200, 4, 3.0));
    let ran = desk.ok("predict m moved.csv --max-error 0.05 --coverage 0.9 --quiet");
    assert!(column(&ran.out, "prediction").iter().all(|class| class.is_empty()));
    assert!(column(&ran.out, "set").iter().all(|set| *set == "cat|dog|owl"));
    assert!(ran.err.contains("has shifted") && ran.err.contains("--allow-shift"), "{}", ran.err);
    assert_eq!(desk.json("evaluate m moved.csv --max-error 0.05")["answered"], 0.0);
    assert!(
        number(&desk.json("evaluate m moved.csv --max-error 0.2 --allow-shift")["answered"]) > 0.5
    );
}

#[test]
fn a_small_batch_abstains_on_a_novel_row() {
    let ran = calibrated().feed("predict m - --max-error 0.2", "x,y,side\n2.1,0,left\n40,0,left\n");
    assert_eq!(column(&ran.out, "prediction"), ["dog", ""]);
    let typicality =
        Vec::from_iter(column(&ran.out, "typicality").iter().map(|p| p.parse::<f64>().unwrap()));
    assert!(typicality[0] > 0.05 && typicality[1] == 1.0 / 401.0, "{typicality:?}");
}

#[test]
fn too_few_rows_say_how_many_it_takes() {
    let desk = Desk::with_blobs();
    desk.write("eight.csv", blobs(8, 3, 0.0));
    desk.ok("fit train.csv --method knn --calibrate eight.csv -o m");
    let ran = desk.ok("predict m test.csv --coverage 0.9 --max-error 0.01");
    assert!(
        ran.err.contains("takes 9 held-out") && ran.err.contains("299 held-out"),
        "{}",
        ran.err
    );
    assert!(
        desk.refusal("fit train.csv --method knn --calibrate train.csv")
            .contains("in the training file too")
    );
}

#[test]
fn vowel_needs_its_speakers() {
    let desk = Desk::new();
    ["vowel-speakers.train.csv.gz", "vowel.test.csv.gz"]
        .into_iter()
        .for_each(|name| desk.fetch(name));
    let fit = "fit vowel-speakers.train.csv.gz --method knn --test vowel.test.csv.gz";
    assert!(desk.refusal(fit).contains("--case keep"));
    let by_row = desk.json(&format!("{fit} --case keep --ignore speaker"));
    assert!(number(&by_row["held_out_error"]) < 0.03 && by_row["test"]["shifted"] == true);
    assert!(
        number(&desk.json(&format!("{fit} --case keep --group speaker"))["held_out_error"]) > 0.3
    );
}
