//! Binarising, the pipeline and its report.

use etalon_core::{Folds, seeded_rng};
use etalon_linear_metric::*;
use rand::RngExt;

use crate::brute::{Case, GENERAL, RULES, Shape, cases};

const NAN: f64 = f64::NAN;

/// Cells are parted by spaces, and `?` is missing. Levels are numbered as they come.
fn words(cells: &str) -> Column {
    let mut levels: Vec<String> = Vec::new();
    let codes = Vec::from_iter(cells.split(' ').map(|cell| {
        if cell != "?" && !levels.iter().any(|level| level == cell) {
            levels.push(cell.into());
        }
        levels.iter().position(|level| level == cell).map(|code| code as u32)
    }));
    Column::Categorical { levels, codes }
}

fn table<const N: usize>(columns: [(&str, Column); N]) -> Table {
    Table::new(columns.map(|(name, column)| (name.into(), column))).unwrap()
}

fn numeric(columns: impl Iterator<Item = Vec<f64>>) -> Table {
    Table::new(columns.enumerate().map(|(j, v)| (format!("x{j}"), Column::Numeric(v)))).unwrap()
}

fn table_of(case: &Case) -> Table {
    let cell = |x: i64| if x == 0 { NAN } else { x as f64 };
    numeric((0..case.n()).map(|j| case.rows.iter().map(|row| cell(row[j])).collect()))
}

fn patients() -> (Table, Labels) {
    let columns = [
        ("fever", Column::Numeric(vec![36.5, 37.0, NAN, 38.0, 39.5, 40.0])),
        ("ward", words("a a a a ? a")),
        ("cough", words("yes no no yes ? yes")),
        ("rash", words("red none none blue red red")),
    ];
    (table(columns), Labels::new([0, 0, 0, 1, 1, 1], 2).unwrap())
}

fn questions(binariser: &Binariser) -> Vec<String> {
    binariser.questions().iter().map(ToString::to_string).collect()
}

#[test]
fn columns_become_questions_that_apply_to_another_file() {
    let (train, labels) = patients();
    let binariser = Binariser::fit(&train, &labels, Cut::Split).unwrap();
    let expected = ["fever > 37", "cough = yes", "rash = blue", "rash = none", "rash = red"];
    assert_eq!(questions(&binariser), expected);
    let other = table([
        ("rash", words("green blue ?")),
        ("extra", words("p q r")),
        ("cough", words("no maybe yes")),
        ("fever", words("37 37.1 ?")),
    ]);
    assert_eq!(binariser.transform(&other), BitRows::parse("00??? 1?100 ?1???"));

    let error = |table: Table| binariser.transform(&table).unwrap_err().to_string();
    assert_eq!(error(table([("Fever", words("1"))])), r#"there is no column named "fever""#);
    assert!(error(table([("fever", words("high"))])).contains(r#"holds "high""#));
}

#[test]
fn categories_that_look_like_numbers_match_a_numeric_column() {
    let labels = Labels::new([0, 0, 1], 2).unwrap();
    let binariser = Binariser::fit(&table([("doors", words("2 04 more"))]), &labels, Cut::Split);
    let other = table([("doors", Column::Numeric(vec![4.0, 2.0, 3.0, NAN]))]);
    assert_eq!(binariser.unwrap().transform(&other), BitRows::parse("100 010 ??? ???"));
}

#[test]
fn a_column_of_row_names_gives_no_question() {
    let labels = Labels::new(Vec::from_iter((0..30).map(|row| row % 2)), 2).unwrap();
    let names = |distinct| {
        words(&Vec::from_iter((0..30).map(|row| format!("p{}", row % distinct))).join(" "))
    };
    let train = table([("id", names(30)), ("town", names(25))]);
    assert_eq!(Binariser::fit(&train, &labels, Cut::Split).unwrap().columns(), ["town"]);
}

fn threshold(values: &[f64], ids: &[usize], cut: Cut) -> Option<f64> {
    let (column, labels) = (numeric([values.to_vec()].into_iter()), Labels::new(ids, 3).unwrap());
    let Test::Above(threshold) = Binariser::fit(&column, &labels, cut).ok()?.questions()[0].test
    else {
        panic!()
    };
    Some(threshold)
}

#[test]
fn the_split_spreads_the_class_means_most() {
    for seed in 0..300 {
        let mut rng = seeded_rng(seed);
        let ids =
            Vec::from_iter((0..9).map(|row| if row < 3 { row } else { rng.random_range(0..3) }));
        let values =
            Vec::from_iter((0..9).map(|_| [NAN, 0.0, 1.0, 2.0, 3.0, 4.0][rng.random_range(0..6)]));
        let spread = |t: f64| {
            let means = [0, 1, 2].map(|class| {
                let own =
                    Vec::from_iter((0..9).filter(|&row| ids[row] == class).map(|row| values[row]));
                own.iter().map(|&v| i64::from(v > t) - i64::from(v <= t)).sum::<i64>() * 2520
                    / own.len() as i64
            });
            means.iter().max().unwrap() - means.iter().min().unwrap()
        };
        let usable = |t: &f64| values.contains(t) && values.iter().any(|v| v > t);
        let best = [3.0, 2.0, 1.0, 0.0].into_iter().filter(usable).max_by_key(|&t| spread(t));
        assert_eq!(threshold(&values, &ids, Cut::Split), best);
    }
}

#[test]
fn mean_and_median_cuts_survive_extreme_values() {
    let ids = [0, 0, 1, 1];
    assert_eq!(threshold(&[1.0, 2.0, 3.0, 10.0], &ids, Cut::Mean), Some(4.0));
    assert_eq!(threshold(&[1.0, 2.0, 3.0, 10.0], &ids, Cut::Median), Some(2.0));
    assert_eq!(threshold(&[0.0, 1.0, 1.0, 1.0], &ids, Cut::Median), Some(0.0));
    let huge = threshold(&[1e308, 1.2e308, 1.4e308, 1.6e308], &ids, Cut::Mean).unwrap();
    assert!((huge / 1.3e308 - 1.0).abs() < 1e-12);
    assert_eq!(threshold(&[1e-300, 2e-300, 3e-300, 4e-300], &ids, Cut::Split), Some(2e-300));
    assert_eq!(threshold(&[0.0, -0.0, NAN, 0.0], &ids, Cut::Split), None);
}

#[test]
fn the_report_speaks_in_the_users_columns() {
    let (train, labels) = patients();
    let report = Pipeline::new().reduce(Reducer::new()).report(&train, &labels, None).unwrap();
    assert_eq!((report.n_candidates, report.reduction.unwrap().gap()), (5, 0));
    assert_eq!(report.separability.unrecognised, [0]);
    assert_eq!(questions(report.model.binariser()), ["rash = none"]);
    assert_eq!(report.final_separability.unrecognised, [0]);
    assert_eq!(report.scorecard.questions, report.model.binariser().questions());
    assert_eq!(report.scorecard.points, [[0], [-1]]);
    let kept = report.model.binariser().columns().into_iter();
    let narrow = Table::new(kept.map(|name| (name.into(), train.column(name).unwrap().clone())));
    assert_eq!(report.model.decide(&narrow.unwrap()).unwrap(), [1, 0, 0, 1, 1, 1].map(Some));
}

#[test]
fn reported_rows_count_in_the_given_table_after_forming() {
    let case = Case::parse("000 111 110 | 000 001 100");
    let report =
        Pipeline::new().form(Strength::Weak).report(&table_of(&case), &case.labels, None).unwrap();
    assert_eq!((report.dropped_rows, report.separability.unrecognised), (vec![0], vec![0]));
    assert_eq!(report.flip_radii[0], FlipRadius::Unrecognised);
    let Witness { row, own, foreign, .. } = report.final_separability.witness.unwrap();
    assert!([[2, 1, 5], [5, 4, 2]].contains(&[row, own, foreign]));
}

#[test]
fn a_scorecard_applied_by_hand_decides_as_the_model() {
    let all = cases(80, Shape { features: 12, rows: 25, ..GENERAL }).filter(|case| case.n() > 2);
    for (case, rule) in all.zip(RULES.into_iter().cycle().flat_map(|rule| [rule, rule])) {
        let table = table_of(&case);
        let report = Pipeline::new().rule(rule).report(&table, &case.labels, None).unwrap();
        let (card, answers) =
            (&report.scorecard, report.model.binariser().transform(&table).unwrap());
        assert!(card.points.iter().flatten().all(|points| points.abs() < 2_000));
        for (row, decision) in report.model.decide(&table).unwrap().into_iter().enumerate() {
            let totals =
                Vec::from_iter(card.points.iter().zip(&card.start).map(|(points, start)| {
                    let sign = |j| answers.get(row, j).map_or(0, |yes| if yes { 1 } else { -1 });
                    start
                        + points.iter().enumerate().map(|(j, points)| points * sign(j)).sum::<i64>()
                }));
            let beats_all =
                |best: usize| (0..totals.len()).all(|c| c == best || totals[c] < totals[best]);
            assert!(decision.is_none_or(beats_all));
        }
    }
}

#[test]
fn held_out_scores_refit_everything_and_keep_groups_whole() {
    let mut rng = seeded_rng(3);
    let noise = numeric((0..200).map(|_| (0..60).map(|_| rng.random()).collect()));
    let labels = Labels::new(Vec::from_iter((0..60).map(|row| row % 2)), 2).unwrap();
    let groups = Groups::new(&Vec::from_iter((0..60).map(|row| row / 4)));
    let pipeline = Pipeline::new().reduce(Reducer::new().work(100_000)).folds(3).seed(9);
    let report = pipeline.report(&noise, &labels, Some(&groups)).unwrap();
    let held_out = report.held_out.unwrap();
    assert!(report.final_separability.weakly_separable() && held_out.estimated_error() > 0.3);
    for fold in Folds::new(&labels, Some(&groups), 3, 9).unwrap().iter() {
        let model = pipeline.fit(&noise.select(&fold.train), &labels.select(&fold.train)).unwrap();
        let scores = model.scores(&noise.select(&fold.held_out)).unwrap();
        assert_eq!(held_out.scores.select(&fold.held_out), scores);
    }
}

#[test]
fn the_centred_rule_is_chosen_only_where_it_is_better() {
    let choose = |classes: [&str; 2]| {
        let case = Case::parse(&classes.map(|rows| rows.repeat(10)).join("|"));
        let (rule, held_out) =
            Pipeline::new().best_rule(&table_of(&case), &case.labels, None).unwrap();
        (rule, held_out.errors)
    };
    // Every row is mostly no, so the plain rule sees all of them as the emptier class.
    assert_eq!(choose(["00000 ", "11000 01100 00110 00011 10001 "]), (Rule::Centred, 0));
    assert_eq!(choose(["00000 ", "11111 "]), (Rule::Plain, 0));
}

#[test]
fn degenerate_tables_get_a_report_or_a_clear_error() {
    let pipeline = Pipeline::new().reduce(Reducer::new());
    let run = |text: &str| {
        let case = Case::parse(text);
        pipeline.report(&table_of(&case), &case.labels, None)
    };
    let parity = run("00 11 | 01 10").unwrap();
    assert_eq!(parity.separability.unrecognised, [0, 1, 2, 3]);
    assert!(parity.reduction.is_none() && parity.tolerance.is_none());
    assert_eq!(run("10 | 01").unwrap().held_out.unwrap().decisions, [None, None]);
    assert!(run("11 11 | 11").unwrap_err().to_string().starts_with("every column is constant"));
    assert!(run("10 01 |").unwrap_err().to_string().contains("at least 2 classes"));
    let constant = Case::parse("11 11 | 11");
    assert!(pipeline.held_out(&table_of(&constant), &constant.labels, None).is_err());
}

#[cfg(feature = "serde")]
#[test]
fn the_saved_form_is_stable_and_checked() {
    const SAVED: &str = concat!(
        r#"{"binariser":{"columns":[{"name":"fever","kind":{"Numeric":{"threshold":37.0}}},"#,
        r#"{"name":"cough","kind":{"Categorical":{"categories":["no","yes"],"asked":[1]}}}]},"#,
        r#""classifier":{"rule":"Plain","counts":[3,3],"sums":[[-2,-1],[3,2]]}}"#
    );
    let (all, labels) = patients();
    let train = table(["fever", "cough"].map(|name| (name, all.column(name).unwrap().clone())));
    let model = Pipeline::new().fit(&train, &labels).unwrap();
    assert_eq!(serde_json::to_string(&model).unwrap(), SAVED);
    let load = |text: &str| serde_json::from_str::<TableModel>(text);
    assert_eq!(load(SAVED).unwrap().scores(&all), model.scores(&all));
    for (from, to) in [("[1]", "[2]"), ("[1]", "[0,1]"), ("[1]", "[]"), (r#""no""#, r#""z""#)] {
        assert!(load(&SAVED.replace(from, to)).is_err());
    }
}
