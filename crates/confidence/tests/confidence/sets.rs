use etalon_confidence::{Basis, Groups, Labels, Promises, Scores};
use etalon_core::seeded_rng;
use rand::RngExt;

use crate::laws::{assert_near, binary, groups_of, in_turn, noisy_scores, softmax};

/// From the probabilities of the true class, which is always the first.
fn promises(of_truth: &[f64], groups: Option<&Groups>) -> Promises {
    let (probabilities, labels) = binary(of_truth.iter().map(|&p| (p, true)));
    Promises::fit(&probabilities, &labels, groups, Basis::Exact).unwrap()
}

fn cut(promises: &Promises, coverage: f64) -> f64 {
    promises.sets(coverage).unwrap().least_probabilities()[0].unwrap_or(0.0)
}

const TENTHS: [f64; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

#[test]
fn ranks_survive_rounding() {
    for (miss, threshold) in [(0.2, 0.8), (0.1, 0.9), (0.7, 0.3)] {
        assert_near(1.0 - cut(&promises(&TENTHS, None), 1.0 - miss), threshold, 1e-11);
    }
}

#[test]
fn too_few_rows_give_every_class() {
    let rule = promises(&TENTHS[..8], None).sets(0.9).unwrap();
    assert_eq!((rule.is_vacuous(), rule.rows_needed()), (true, 9));
    assert_eq!(rule.predict(&binary([(1.0, true)]).0).unwrap().row(0), [true, true]);
}

#[test]
fn sets_hold_the_prediction_and_classes_without_rows() {
    let (promises, new) = (promises(&TENTHS, None), binary([(0.6, true), (1.0, true)]).0);
    let mut sets = promises.sets(0.1).unwrap().predict(&new).unwrap();
    assert_eq!(Vec::from_iter(sets.classes(0)), [0]);
    sets.fill(0);
    assert_eq!(sets.mean_size(), 1.5);
    assert_eq!(promises.sets_per_class(0.1).unwrap().predict(&new).unwrap().mean_size(), 2.0);
}

#[test]
fn thinning_errs_a_little_on_the_safe_side() {
    let n = 200_000;
    let promises = promises(&Vec::from_iter((1..n).map(|i| f64::from(i) / f64::from(n))), None);
    for miss in [1e-5, 1e-3, 0.05, 0.5, 0.99] {
        let found = cut(&promises, 1.0 - miss);
        assert!(found <= miss && found >= 0.998 * miss, "{found} for {miss}");
    }
}

#[test]
fn coverage_is_as_chosen_overall_and_per_class() {
    let ids = (0..400).map(|row| if row % 10 == 0 { 2 } else { row % 2 });
    let labels = Labels::new(Vec::from_iter(ids), 3).unwrap();
    let rare = Vec::from_iter((0..400).step_by(10));
    // A poor model: overconfident, and biased against the rare class.
    let draw = |seed| {
        let mut values = noisy_scores(&labels, 1.0, seed).values().to_vec();
        values.iter_mut().skip(2).step_by(3).for_each(|score| *score -= 1.0);
        softmax(&Scores::from_rows(values, 3).unwrap(), 3.0)
    };
    let mut means = [0.0; 3];
    for seed in 0..400 {
        let promises = Promises::fit(&draw(seed), &labels, None, Basis::Exact).unwrap();
        let (new, overall) = (draw(seed + 1000), promises.sets(0.9).unwrap());
        means[0] += overall.predict(&new).unwrap().coverage(&labels).unwrap() / 400.0;
        for (at, rule) in [(1, overall), (2, promises.sets_per_class(0.9).unwrap())] {
            let sets = rule.predict(&new.select(&rare)).unwrap();
            means[at] += sets.coverage(&labels.select(&rare)).unwrap() / 400.0;
        }
    }
    println!("coverage overall, of the rare class, and of it per class: {means:.3?}");
    assert_near(means[0], 0.9, 0.004);
    assert!(means[1] < 0.8);
    assert_near(means[2], 37.0 / 41.0, 0.01);
}

#[test]
fn a_new_group_is_covered() {
    // Rows copy their group's uniform probability, so a cut at c misses a share c of new groups.
    let groups = groups_of([1, 3, 40].repeat(8));
    let mut misses = [0.0; 2];
    for seed in 0..2000 {
        let sources = Vec::from_iter(seeded_rng(seed).random_iter::<f64>().take(24));
        let rows = Vec::from_iter(groups.ids().iter().map(|&group| sources[group]));
        for (miss, groups) in misses.iter_mut().zip([None, Some(&groups)]) {
            *miss += cut(&promises(&rows, groups), 0.9) / 2000.0;
        }
    }
    assert!(misses[0] > 0.1, "{misses:?}");
    assert_near(misses[1], 2.0 / 25.0, 0.004);
}

#[test]
fn bad_input_is_refused() {
    let promises = promises(&TENTHS, None);
    for bad in [0.0, 1.0, 95.0, f64::NAN] {
        assert!(promises.sets(bad).is_err() && promises.abstention(bad).is_err());
    }
    let labels = in_turn(5, 3);
    let (raw, three) =
        (noisy_scores(&labels, 1.0, 1), softmax(&noisy_scores(&labels, 1.0, 1), 1.0));
    assert!(promises.sets(0.5).unwrap().predict(&three).is_err());
    assert!(promises.abstention(0.5).unwrap().predict(&three).is_err());
    assert!(Promises::fit(&raw, &labels, None, Basis::Exact).is_err());
    assert!(Promises::fit(&three, &labels, Some(&groups_of([4])), Basis::Exact).is_err());
}
