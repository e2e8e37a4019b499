use etalon_confidence::{Blend, Calibration, ClassWeights, Labels, Scores};

use crate::laws::{assert_near, evaluate, in_turn, map, noisy_scores, softmax};

fn calibrated(scores: &Scores, labels: &Labels) -> Scores {
    Calibration::fit(scores, labels).unwrap().probabilities(scores).unwrap()
}

fn one_in_ten(n_rows: usize) -> Labels {
    Labels::new(Vec::from_iter((0..n_rows).map(|row| usize::from(row % 10 == 0))), 2).unwrap()
}

#[test]
fn recovers_the_true_probabilities_at_any_scale() {
    for (n_classes, lead) in [(2, 1.5), (26, 3.0), (200, 4.0)] {
        let labels = in_turn(4000, n_classes);
        let (scores, new) = (noisy_scores(&labels, lead, 1), noisy_scores(&labels, lead, 2));
        let best = evaluate(&softmax(&new, lead), &labels).log_loss;
        for scale in [1e-300, 1.0, 1e300] {
            let scaled = |scores| map(scores, |score| (score + 50.0) * scale);
            let calibration = Calibration::fit(&scaled(&scores), &labels).unwrap();
            let found = evaluate(&calibration.probabilities(&scaled(&new)).unwrap(), &labels);
            assert_near(found.log_loss, best, 0.03 * best);
        }
    }
}

#[test]
fn one_wild_mistake_does_not_flatten_the_rest() {
    let labels = in_turn(2000, 4);
    let clean = noisy_scores(&labels, 3.0, 1);
    let mut values = clean.values().to_vec();
    values[..2].copy_from_slice(&[-f64::MAX, f64::MAX]);
    let calibration = Calibration::fit(&Scores::from_rows(values, 4).unwrap(), &labels).unwrap();
    let found = evaluate(&calibration.probabilities(&clean).unwrap(), &labels).log_loss;
    assert!(found < 1.25 * evaluate(&softmax(&clean, 3.0), &labels).log_loss, "{found}");
}

#[test]
fn small_clean_samples_are_confident_but_not_certain() {
    // One right and one wrong imagined row make this Laplace's rule of succession.
    for n_rows in [2, 10, 100] {
        let labels = in_turn(n_rows, 2);
        let votes = Scores::from_rows([1.0, 0.0, 0.0, 1.0].repeat(n_rows / 2), 2).unwrap();
        let expected = (n_rows + 1) as f64 / (n_rows + 2) as f64;
        assert_near(calibrated(&votes, &labels).row(0)[0], expected, 2e-3);
    }
    for n_classes in [3, 100] {
        let labels = in_turn(5 * n_classes, n_classes);
        let probabilities = calibrated(&noisy_scores(&labels, 20.0, 1), &labels);
        assert!(probabilities.rows().zip(labels.ids()).all(|(p, &id)| p[id] > 0.8 && p[id] < 1.0));
    }
}

#[test]
fn useless_and_backward_scores_give_the_class_frequencies() {
    let labels = one_in_ten(1000);
    let backward = noisy_scores(&labels, -3.0, 1);
    assert!(!Calibration::fit(&backward, &labels).unwrap().uses_scores());
    for scores in [map(&backward, |_| 7.0), backward] {
        calibrated(&scores, &labels).rows().for_each(|p| assert_near(p[1], 0.1, 2e-3));
    }
}

#[test]
fn balanced_weights_are_not_undone_by_the_offsets() {
    let labels = one_in_ten(5000);
    let scores = noisy_scores(&labels, 1.0, 1);
    let recall_of_rare = |weights| {
        let calibration = Calibration::fit_weighted(&scores, &labels, &weights).unwrap();
        evaluate(&calibration.probabilities(&scores).unwrap(), &labels).classes[1].recall().unwrap()
    };
    // The normal law at 1/sqrt(2).
    assert_near(recall_of_rare(ClassWeights::Balanced), 0.76, 0.04);
    assert_near(recall_of_rare(ClassWeights::Given(vec![1e300, 9e300])), 0.76, 0.04);
    assert!(recall_of_rare(ClassWeights::Equal) < 0.3);
}

#[test]
fn odd_shapes_get_an_answer_or_an_error() {
    let one_class = in_turn(3, 1);
    assert_eq!(calibrated(&noisy_scores(&one_class, 1.0, 1), &one_class).values(), [1.0; 3]);

    let gap = Labels::new([0, 2].repeat(50), 3).unwrap();
    let scores = noisy_scores(&gap, 1.0, 1);
    assert!(!calibrated(&scores, &gap).best().contains(&1));
    let only_absent = ClassWeights::Given(vec![0.0, 1.0, 0.0]);
    assert!(Calibration::fit_weighted(&scores, &gap, &only_absent).is_err());

    assert!(Calibration::fit(&scores, &in_turn(99, 3)).is_err());
    assert!(Calibration::fit(&scores, &in_turn(100, 2)).is_err());
    assert!(Calibration::fit(&scores.select(&[]), &gap.select(&[])).is_err());
    let calibration = Calibration::fit(&scores, &gap).unwrap();
    assert!(calibration.probabilities(&noisy_scores(&one_class, 1.0, 1)).is_err());
    assert_eq!(calibration.probabilities(&scores.select(&[])).unwrap().n_rows(), 0);
}

#[test]
fn a_blend_multiplies_independent_evidence_and_drops_the_rest() {
    let labels = in_turn(6000, 3);
    let (strong, weak) = (noisy_scores(&labels, 2.0, 1), noisy_scores(&labels, 1.0, 2));
    let plus = |a: &Scores, factor: f64, b: &Scores| {
        let sums = a.values().iter().zip(b.values()).map(|(a, b)| a + factor * b);
        Scores::from_rows(sums.collect(), 3).unwrap()
    };
    let blurred_copy = plus(&strong, 1.0, &noisy_scores(&labels, 0.0, 3));
    let offered = [blurred_copy, strong.clone(), noisy_scores(&labels, -1.0, 4), weak.clone()];
    let blend = Blend::fit(&offered, &labels).unwrap();
    assert_eq!(Vec::from_iter(blend.members().iter().map(|member| member.index)), [1, 3]);
    blend.members().iter().for_each(|member| assert_near(member.weight, 1.0, 0.15));

    let best = evaluate(&softmax(&plus(&strong, 0.5, &weak), 2.0), &labels).log_loss;
    let found = evaluate(&blend.probabilities(&[strong, weak]).unwrap(), &labels).log_loss;
    assert_near(found, best, 0.01 * best);
    assert!(blend.probabilities(&offered).is_err());
    assert!(Blend::fit(&[], &labels).is_err());
}

#[test]
fn copies_share_one_weight() {
    let labels = in_turn(500, 3);
    let blend = Blend::fit(&vec![noisy_scores(&labels, 2.0, 1); 4], &labels).unwrap();
    assert_eq!(blend.members().len(), 4);
    blend.members().iter().for_each(|member| assert_near(member.weight, 0.25, 0.01));
}

#[test]
fn bits_depend_on_neither_threads_nor_batch() {
    let labels = in_turn(9000, 12);
    let scores = [noisy_scores(&labels, 2.0, 1), noisy_scores(&labels, 1.0, 2)];
    let [alone, together] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Blend::fit(&scores, &labels).unwrap())
    });
    assert_eq!(alone, together);
    let single = alone.probabilities(&scores.each_ref().map(|all| all.select(&[5000]))).unwrap();
    assert_eq!(single.row(0), alone.probabilities(&scores).unwrap().row(5000));
}
