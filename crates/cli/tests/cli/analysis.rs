use crate::{Desk, blobs, column, number};

#[test]
fn audit_ranks_planted_labels_first() {
    let desk = Desk::new();
    // The unlabelled row must not move the numbers of those after it.
    desk.write(
        "t.csv",
        blobs(150, 1, 0.0) + "0,0,left,\n3,0,left,owl\n0,3,left,dog\n0,3,left,owl\n",
    );
    let listing = desk.ok("audit t.csv --method ridge").out;
    assert!(listing.starts_with("row,label,suggested,score,"));
    let first = |name| column(&listing, name).into_iter().take(2);
    let mut worst =
        Vec::from_iter(first("row").zip(first("suggested")).zip(first("identical_rows")));
    worst.sort_unstable();
    assert_eq!(worst, [(("152", "dog"), ""), (("153", "owl"), "154")]);
    assert!(
        column(&listing, "score").iter().map(|score| score.parse::<f64>().unwrap()).is_sorted()
    );
    assert_eq!(
        desk.json("audit t.csv --method ridge")["conflicts"],
        serde_json::json!([[153, 154]])
    );
}

#[test]
fn explain_shows_the_rows_and_columns_on_both_sides() {
    let desk = Desk::new();
    let rows = "x,y,class\n0,0,a\n1,0,a\n0,1,a\n1,1,a\n9,0,b\n10,0,b\n9,1,b\n10,1,b\n";
    desk.write("t.csv", rows);
    desk.ok("fit t.csv --method knn --k 1 --scale none -o m");
    let explained = desk.feed("predict m - --explain t.csv", "x,y\n1,-2\n").out;
    let cell = |name| column(&explained, name)[0];
    assert_eq!(
        ["nearest_rows", "nearest_distance", "nearest_columns"].map(cell),
        ["2|1|4", "2.0", "y 100%"]
    );
    assert_eq!(["rival", "rival_rows", "rival_columns"].map(cell), ["b", "5|7|6", "x 94%|y 6%"]);
    let (own, far) = (5.0 + 5_f64.sqrt(), 68_f64.sqrt() + 73_f64.sqrt() + 85_f64.sqrt());
    assert!((cell("margin").parse::<f64>().unwrap() - far / (far + own)).abs() < 1e-4);
    assert_eq!(cell("stability"), "1.0");
}

#[test]
fn separate_prints_the_rule_in_the_users_words() {
    let desk = Desk::new();
    desk.write("t.csv", "fever,cough,ill\n39,yes,flu\n40,no,flu\n38.5,yes,flu\n36,no,well\n37,yes,well\n36.5,no,well\n");
    let report = desk.json("separate t.csv");
    assert_eq!(report["features"], serde_json::json!(["fever"]));
    assert_eq!(
        (&report["weakly_separable"], &report["strongly_separable"]),
        (&true.into(), &false.into())
    );
    assert_eq!(report["lower_bound"], 1);
    let text = desk.ok("separate t.csv").out;
    assert!(text.contains("-1  fever > 37") && text.contains("above 0 is well"), "{text}");
}

#[test]
fn separate_proves_four_votes_enough() {
    let desk = Desk::new();
    desk.fetch("votes.train.csv.gz");
    let report = desk.json("separate votes.train.csv.gz");
    assert_eq!(
        (report["features"].as_array().unwrap().len(), &report["lower_bound"]),
        (4, &4.into())
    );
    assert_eq!(report["unrecognised_rows"].as_array().unwrap().len(), 36);
    assert!(number(&report["held_out_error"]) < 0.15);
}

#[test]
fn linear_metric_picks_the_centred_rule_on_dna() {
    let desk = Desk::new();
    ["dna.train.csv.gz", "dna.test.csv.gz"].into_iter().for_each(|name| desk.fetch(name));
    let fit = desk.json("fit dna.train.csv.gz --method linear-metric --test dna.test.csv.gz");
    assert!(fit["methods"][0]["method"].as_str().unwrap().starts_with("centred"));
    assert!(number(&fit["test"]["errors"]) <= 140.0, "{fit}");
}
