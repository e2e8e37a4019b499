use etalon_confidence::{Groups, Novelty, Samples, Verdict};
use etalon_core::seeded_rng;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::laws::{assert_near, groups_of};

type Point = [f64; 2];

fn cloud(n_rows: usize, spread: f64, seed: u64) -> Vec<Point> {
    let mut rng = seeded_rng(seed);
    (0..n_rows).map(|_| [(); 2].map(|()| spread * rng.sample::<f64, _>(StandardNormal))).collect()
}

fn nearest<'a>(from: &Point, others: impl Iterator<Item = &'a Point>) -> f64 {
    others.map(|to| (from[0] - to[0]).powi(2) + (from[1] - to[1]).powi(2)).fold(f64::MAX, f64::min)
}

fn verdict(training: &[Point], groups: Option<&Groups>, batch: &[Point]) -> Verdict {
    let kept =
        Novelty::reference_rows(Samples::from_rows(training.as_flattened(), 2).unwrap(), 300, 0);
    let source = |row: usize| groups.map_or(row, |groups| groups.ids()[row]);
    let held_out = Vec::from_iter(kept.iter().map(|&row| {
        let others = kept.iter().filter(|&&other| source(other) != source(row));
        nearest(&training[row], others.map(|&other| &training[other]))
    }));
    let novelty = Novelty::fit(&held_out, groups.map(|all| all.select(&kept)).as_ref()).unwrap();
    let distances = batch.iter().map(|new| nearest(new, kept.iter().map(|&row| &training[row])));
    novelty.shift(&Vec::from_iter(distances)).unwrap().verdict
}

fn one_to(count: u32) -> Vec<f64> {
    (1..=count).map(f64::from).collect()
}

#[test]
fn a_worked_example() {
    let novelty = Novelty::fit(&[3.0, 0.0, 1.0, 2.0, 2.0], None).unwrap();
    assert_eq!(novelty.p_values(&[0.0, 2.0, 2.5, f64::INFINITY]).unwrap(), [1.0, 0.8, 0.4, 0.2]);
    let shift = novelty.shift(&[2.0, 9.0]).unwrap();
    assert_eq!((shift.auc, shift.novel_rows, shift.verdict), (0.75, 1, Verdict::TooSmall));
    assert_eq!([3.0, 9.0].map(|distance| shift.withholds(distance)), [false, true]);
    // z = 0.25 / sqrt(5 / 48)
    assert_near(shift.p_value, 0.219289, 1e-6);

    let mut in_parts = novelty.shift_test();
    [[2.0], [9.0]].iter().for_each(|part| in_parts.add(part).unwrap());
    assert_eq!(in_parts.finish(), shift);
    assert_eq!(novelty.shift(&[]).unwrap().verdict, Verdict::TooSmall);

    let grouped = Novelty::fit(&one_to(40), Some(&groups_of([10; 4]))).unwrap();
    assert_eq!(grouped.p_values(&[99.0]).unwrap(), [0.2]);
}

#[test]
fn a_shift_must_be_material_and_a_novel_minority_gets_no_promise() {
    let novelty = Novelty::fit(&one_to(10_000), None).unwrap();
    let slight = Vec::from_iter(one_to(9_500).iter().map(|distance| distance + 500.0));
    let shift = novelty.shift(&slight).unwrap();
    assert!(shift.p_value < 1e-3 && shift.verdict == Verdict::Unshifted);

    let shift = novelty.shift(&[one_to(10_000), vec![1e6; 50]].concat()).unwrap();
    assert_eq!(shift.verdict, Verdict::PartlyNovel);
    assert_eq!([5000.0, 1e6].map(|distance| shift.withholds(distance)), [false, true]);
    assert!(novelty.shift(&[1e6; 5]).unwrap().withholds(0.0));
}

#[test]
fn false_alarms_are_rare_even_with_duplicates_and_shifts_are_found() {
    for (n_rows, copies) in [(60, 1), (100, 3)] {
        let alarms = |spread| {
            let batch = |seed| cloud(200, spread, seed + 1000);
            let judge =
                |seed| verdict(&cloud(n_rows, 1.0, seed).repeat(copies), None, &batch(seed));
            (0..500).filter(|&seed| judge(seed) == Verdict::Shifted).count()
        };
        let counts = [1.0, 3.0].map(alarms);
        println!("{n_rows} rows, {copies} of each: false and true alarms {counts:?}");
        assert!(counts[0] <= 5 && counts[1] >= 490, "{counts:?}");
    }
}

#[test]
fn new_groups_are_a_shift_only_when_groups_are_ignored() {
    let speakers = |count: usize, seed| {
        let (centres, noise) = (cloud(count, 1.0, seed), cloud(10 * count, 0.01, seed + 5000));
        let rows = noise.iter().enumerate();
        Vec::from_iter(rows.map(|(row, noise)| [0, 1].map(|j| centres[row / 10][j] + noise[j])))
    };
    let groups = groups_of([10; 30]);
    let alarms = [None, Some(&groups)].map(|groups| {
        let judge = |seed| verdict(&speakers(30, seed), groups, &speakers(10, seed + 1000));
        (0..300).filter(|&seed| judge(seed) == Verdict::Shifted).count()
    });
    assert!(alarms[0] == 300 && alarms[1] <= 3, "{alarms:?}");
}

#[test]
fn reference_rows_are_distinct_and_bounded() {
    let x = Samples::from_rows(&[0.0, 1.0, -0.0, 2.0, 1.0], 1).unwrap();
    assert_eq!([2, 9].map(|count| Novelty::reference_rows(x, count, 0).len()), [2, 3]);
}

#[test]
fn bad_distances_are_refused() {
    for bad in [&[][..], &[0.0, 0.0], &[1.0, -1.0], &[1.0, f64::NAN]] {
        assert!(Novelty::fit(bad, None).is_err());
    }
    assert!(Novelty::fit(&[1.0], Some(&groups_of([2]))).is_err());
    let novelty = Novelty::fit(&[1.0], None).unwrap();
    assert!(novelty.p_values(&[f64::NAN]).is_err() && novelty.shift(&[-1.0]).is_err());
}
