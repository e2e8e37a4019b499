use etalon_confidence::{Abstention, Basis, ErrorEstimate, Groups, Promises};
use etalon_core::seeded_rng;
use rand::RngExt;

use crate::laws::{binary, groups_of};

const RATE: f64 = 0.05;
const DRAWS: u64 = 1000;

/// The chance of a mistake at each doubt. Doubt is uniform on [0, 1); confidence is 1 - doubt / 2.
type Law = fn(f64) -> f64;

const LAWS: [(&str, Law); 5] = [
    ("rising", |doubt| 0.5 * doubt.powi(3)),
    ("slowly rising", |doubt| 0.02 + 0.08 * doubt),
    ("just too high", |_| RATE + 1e-4),
    ("clean, then a cliff", |doubt| if doubt < 0.6 { 0.0 } else { 0.5 }),
    ("overconfident", |doubt| if doubt < 0.05 { 0.2 } else { 0.3 * doubt.powi(4) }),
];

/// Rows of (confidence, whether it is right).
fn draw(law: Law, n_rows: usize, seed: u64) -> Vec<(f64, bool)> {
    let pairs = seeded_rng(seed).random_iter::<[f64; 2]>().take(n_rows);
    pairs.map(|[doubt, luck]| (1.0 - doubt / 2.0, luck >= law(doubt))).collect()
}

fn rule(rows: &[(f64, bool)], groups: Option<&Groups>, rate: f64) -> Abstention {
    let (probabilities, labels) = binary(rows.iter().copied());
    Promises::fit(&probabilities, &labels, groups, Basis::Exact).unwrap().abstention(rate).unwrap()
}

/// Whether the law's error among all rows that the rule would answer is too high.
fn breaks_promise(rule: &Abstention, law: Law) -> bool {
    let doubts = (0..2000).map(|at| (f64::from(at) + 0.5) / 2000.0);
    let errors = Vec::from_iter(doubts.filter(|doubt| rule.answers(1.0 - doubt / 2.0)).map(law));
    errors.iter().sum::<f64>() > RATE * errors.len() as f64
}

/// The rows that Bonferroni's correction over 20 shares answers, by summing binomial terms.
fn bonferroni(rows: &[(f64, bool)]) -> usize {
    let mut sorted = rows.to_vec();
    sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let answered = |share: usize| {
        let least = sorted[(share * rows.len()).div_ceil(20) - 1].0;
        sorted.partition_point(|row| row.0 >= least)
    };
    let passes = |&n: &usize| {
        let (mut term, mut tail) = ((1.0 - RATE).powi(n as i32), 0.0);
        for k in 0..=sorted[..n].iter().filter(|row| !row.1).count() {
            tail += term;
            term *= (n - k) as f64 / (k + 1) as f64 * RATE / (1.0 - RATE);
        }
        tail <= 0.05 / 20.0
    };
    (1..=20).map(answered).filter(passes).max().unwrap_or(0)
}

fn answered(rule: &Abstention, rows: &[(f64, bool)]) -> usize {
    let predicted = rule.predict(&binary(rows.iter().copied()).0).unwrap();
    let count = predicted.iter().flatten().count();
    assert_eq!(rule.estimated_share(), count as f64 / rows.len() as f64);
    count
}

#[test]
fn the_promise_holds_and_more_is_answered_than_by_bonferroni() {
    for (name, law) in LAWS {
        for n_rows in [200, 2000] {
            let (mut broken, mut ours, mut theirs) = (0, 0, 0);
            for rows in (0..DRAWS).map(|seed| draw(law, n_rows, seed)) {
                let rule = rule(&rows, None, RATE);
                broken += u64::from(breaks_promise(&rule, law));
                let counts = (answered(&rule, &rows), bonferroni(&rows));
                assert!(counts.0 >= counts.1, "{name}: {counts:?}");
                (ours, theirs) = (ours + counts.0, theirs + counts.1);
            }
            let [ours, theirs] =
                [ours, theirs].map(|sum| sum as f64 / (DRAWS as f64 * n_rows as f64));
            println!(
                "{name}, {n_rows} rows: {broken} broken; answers {ours:.3} against {theirs:.3}"
            );
            assert!(broken <= DRAWS / 20 && ours > theirs, "{name}");
        }
    }
}

#[test]
fn bonferroni_never_wins_with_ties_or_odd_sizes() {
    for seed in 0..1000 {
        let mut rows = draw(LAWS[seed % 5].1, 1 + seed, seed as u64);
        let levels = [4.0, 10.0, 300.0][seed % 3];
        rows.iter_mut().for_each(|row| row.0 = (row.0 * levels).ceil() / levels);
        assert!(answered(&rule(&rows, None, RATE), &rows) >= bonferroni(&rows), "{seed}");
    }
}

#[test]
fn groups_keep_the_promise_that_rows_would_break() {
    for sizes in [vec![10; 300], [1, 2, 5, 30].repeat(150)] {
        let groups = groups_of(sizes.iter().copied());
        let (law, mut broken, mut share) = (LAWS[0].1, [0, 0], 0.0);
        for seed in 0..400 {
            let sources = draw(law, sizes.len(), seed);
            let copies = Vec::from_iter(groups.ids().iter().map(|&group| sources[group]));
            let rules = [None, Some(&groups)].map(|groups| rule(&copies, groups, RATE));
            assert_eq!(rules.each_ref().map(Abstention::is_guaranteed), [true, false]);
            (0..2).for_each(|at| broken[at] += usize::from(breaks_promise(&rules[at], law)));
            share += rules[1].estimated_share() / 400.0;
        }
        println!(
            "{} groups: broken by rows, by groups {broken:?}; answers {share:.3}",
            sizes.len()
        );
        assert!(broken[0] > 40 && broken[1] <= 20 && share > 0.15, "{broken:?} {share}");
    }
}

#[test]
fn says_what_it_would_take() {
    let clean = |n_rows| rule(&draw(|_| 0.0, n_rows, 1), None, 0.01);
    assert_eq!((clean(298).threshold(), clean(298).rows_needed()), (None, 299));
    assert_eq!((clean(299).threshold(), clean(299).attainable_error()), (Some(0.0), None));

    let tied = Vec::from_iter((0..1000).map(|row| (0.9, row >= 100)));
    let attainable = rule(&tied, None, RATE).attainable_error().unwrap();
    assert!(attainable > ErrorEstimate::from_counts(100, 1000).unwrap().upper_limit());
    assert_eq!(rule(&tied, None, attainable).estimated_share(), 1.0);
}
