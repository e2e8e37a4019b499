use etalon_confidence::{
    Basis, Calibration, ClassWeights, CrossFit, Error, Labels, Progress, Promises, Scores,
};
use etalon_core::{Folds, seeded_rng};
use rand::RngExt;

use crate::laws::{assert_near, evaluate, groups_of, in_turn, noisy_scores};

#[test]
fn choosing_and_blending_noise_gives_chance() {
    const DRAWS: u64 = 60;
    let labels = in_turn(200, 2);
    let mut means = [0.0; 3];
    for draw in 0..DRAWS {
        let noise = Vec::from_iter((0..50).map(|at| noisy_scores(&labels, 0.0, 50 * draw + at)));
        let cross_fit = CrossFit::new().seed(draw);
        let chosen = cross_fit.choose_among(50, |at| Ok(noise[at].clone()), &labels, None).unwrap();
        let blended = cross_fit.blend(&noise[..8], &labels, None).unwrap();
        let all = [&noise[chosen.choice], &chosen.probabilities, &blended.probabilities];
        for (mean, scores) in means.iter_mut().zip(all) {
            *mean += labels.count_errors(&scores.best()).unwrap() as f64 / (200 * DRAWS) as f64;
        }
    }
    assert!(means[0] < 0.44, "the winner's own error is optimistic: {means:?}");
    assert_near(means[1], 0.5, 0.02);
    assert_near(means[2], 0.5, 0.02);
}

#[test]
fn equals_refitting_without_each_fold_of_groups() {
    let (labels, groups) = (in_turn(600, 3), groups_of([20; 30]));
    let scores = noisy_scores(&labels, 1.5, 1);
    let fitted = CrossFit::new().folds(3).seed(4).calibrate(&scores, &labels, Some(&groups));
    let fitted = fitted.unwrap();
    assert_eq!(fitted.calibration, Calibration::fit(&scores, &labels).unwrap());
    for fold in Folds::new(&labels, Some(&groups), 3, 4).unwrap().iter() {
        let own = Calibration::fit(&scores.select(&fold.train), &labels.select(&fold.train));
        let expected = own.unwrap().probabilities(&scores.select(&fold.held_out)).unwrap();
        let found = fitted.probabilities.select(&fold.held_out);
        found.values().iter().zip(expected.values()).for_each(|(a, b)| assert_near(*a, *b, 4e-3));
    }
}

#[test]
fn asks_only_for_the_scores_of_winners() {
    let labels = in_turn(500, 3);
    let candidates = [0.5, 3.0, 1.0].map(|lead| noisy_scores(&labels, lead, 1));
    let best = candidates.each_ref().map(Scores::best);
    let mistakes = (0..500).flat_map(|row| best.each_ref().map(|b| b[row] != labels.ids()[row]));
    let mut asked = Vec::new();
    let scores = |at: usize| {
        asked.push(at);
        Ok(candidates[at].clone())
    };
    let fitted = CrossFit::new().choose(&Vec::from_iter(mistakes), scores, &labels, None).unwrap();
    assert_eq!((fitted.choice, asked), (1, vec![1]));
    assert!(evaluate(&fitted.probabilities, &labels).error.rate() < 0.06);
}

#[test]
fn class_weights_change_the_choice() {
    // The first candidate misses all 10 rare rows, the second 20 of the 90 common ones.
    let labels = Labels::new(Vec::from_iter((0..100).map(|row| usize::from(row < 10))), 2).unwrap();
    let mistakes = Vec::from_iter((0..100).flat_map(|row| [row < 10, row >= 80]));
    let choices = [ClassWeights::Equal, ClassWeights::Balanced].map(|weights| {
        let scores = |_| Ok(noisy_scores(&labels, 1.0, 1));
        let cross_fit = CrossFit::new().class_weights(weights);
        cross_fit.choose(&mistakes, scores, &labels, None).unwrap().choice
    });
    assert_eq!(choices, [0, 1]);
}

#[test]
fn refuses_what_it_cannot_do() {
    let labels = in_turn(10, 2);
    let scores = noisy_scores(&labels, 1.0, 1);
    let (cross_fit, give) = (CrossFit::new(), |_| Ok(scores.clone()));
    assert!(cross_fit.choose(&[], give, &labels, None).is_err());
    assert!(cross_fit.choose(&[true; 15], give, &labels, None).is_err());
    assert!(cross_fit.calibrate(&scores, &labels, Some(&groups_of([10]))).is_err());
    assert!(cross_fit.calibrate(&scores.select(&[0]), &labels.select(&[0]), None).is_err());
    assert!(cross_fit.blend(&[scores.select(&[0, 1]), scores.clone()], &labels, None).is_err());
    let progress = Progress::new();
    progress.cancel();
    let cancelled = cross_fit.progress(progress).calibrate(&scores, &labels, None);
    assert_eq!(cancelled, Err(Error::Cancelled));
}

#[test]
fn promises_do_not_split_rows_with_equal_votes() {
    // Seven rows in ten are unanimous and err at 1%; the rest are not and err at 25%. Some of the
    // rest would fit within 5%, but the final calibration can only answer all of them or none.
    let (labels, mut broken_by_folds) = (in_turn(2000, 2), 0);
    for seed in 0..60 {
        let mut rng = seeded_rng(seed);
        let votes = labels.ids().iter().flat_map(|&id| {
            let (share, error) = if rng.random_bool(0.7) { (1.0, 0.01) } else { (0.6, 0.25) };
            if (id == 0) != rng.random_bool(error) {
                [share, 1.0 - share]
            } else {
                [1.0 - share, share]
            }
        });
        let votes = Scores::from_rows(votes.collect(), 2).unwrap();
        let fitted = CrossFit::new().calibrate(&votes, &labels, None).unwrap();
        let kinds = Scores::from_rows(vec![1.0, 0.0, 0.0, 1.0, 0.6, 0.4, 0.4, 0.6], 2).unwrap();
        let kinds = fitted.calibration.probabilities(&kinds).unwrap();
        // Answering one of the two doubtful kinds makes 5.2%.
        let answers = |promises: &Promises| promises.abstention(0.045).unwrap().predict(&kinds);
        assert_eq!(answers(&fitted.promises).unwrap(), [Some(0), Some(1), None, None]);
        let by_folds = Promises::fit(&fitted.probabilities, &labels, None, Basis::CrossValidated);
        broken_by_folds += usize::from(answers(&by_folds.unwrap()).unwrap()[2..] != [None, None]);
    }
    assert!(broken_by_folds > 10, "the folds' own confidence should show the danger");
}

#[test]
fn cross_validated_promises_hold_with_many_small_classes_and_a_choice() {
    const DRAWS: u64 = 40;
    let labels = in_turn(400, 80);
    let (new_labels, mut broken, mut coverage) = (in_turn(2400, 80), 0, 0.0);
    let new = noisy_scores(&new_labels, 3.5, 9999);
    for draw in 0..DRAWS {
        let scores = |at: usize| Ok(noisy_scores(&labels, 3.5, 5 * draw + at as u64));
        let fitted = CrossFit::new().choose_among(5, scores, &labels, None).unwrap();
        let probabilities = fitted.calibration.probabilities(&new).unwrap();
        let answers = fitted.promises.abstention(0.1).unwrap().predict(&probabilities).unwrap();
        let checked = answers.iter().zip(new_labels.ids());
        let wrong = checked.filter(|(answer, id)| answer.is_some_and(|class| class != **id));
        broken += usize::from(10 * wrong.count() > answers.iter().flatten().count());
        let sets = fitted.promises.sets(0.95).unwrap().predict(&probabilities).unwrap();
        coverage += sets.coverage(&new_labels).unwrap() / DRAWS as f64;
    }
    println!("80 classes: {broken} of {DRAWS} broken, coverage {coverage:.3}");
    assert!(broken <= 4 && coverage > 0.94, "{broken} {coverage}");
}
