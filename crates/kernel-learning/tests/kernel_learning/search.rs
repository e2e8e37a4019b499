//! Searches against plain cross-validation.

use etalon_core::Folds;
use etalon_kernel_learning::{Classifier, Grid, Groups, Learner, Svm};

use crate::*;

#[test]
fn every_candidate_scores_as_a_plain_refit_does() {
    // With many features, the distances are shared among the widths.
    for width in [2, 100] {
        let (values, classes) = bands(150, width, 3, 1);
        let (x, groups) =
            (samples(&values, width), Groups::new(&Vec::from_iter((0..150).map(|row| row % 11))));
        let svm = Svm::new()
            .tolerance(1e-6)
            .multiclass(etalon_kernel_learning::Multiclass::OneAgainstRest)
            .seed(3);
        let search = svm
            .search(x, &classes, Some(&groups), &Grid::new().c([30.0, 2.0]).gamma([0.01, 0.05]))
            .unwrap();
        for (at, candidate) in search.candidates().iter().enumerate() {
            let (scores, plain) =
                (search.scores(at).unwrap(), svm.clone().c(candidate.c).gamma(candidate.gamma));
            for fold in Folds::new(&classes, Some(&groups), 5, 3).unwrap().iter() {
                let model =
                    plain.fit(x.select(&fold.train).view(), &classes.select(&fold.train)).unwrap();
                let expected = model.scores(x.select(&fold.held_out).view()).unwrap();
                assert_near(scores.select(&fold.held_out).values(), expected.values(), 2e-3);
            }
            let wrong =
                Vec::from_iter(scores.best().iter().zip(classes.ids()).map(|(a, b)| a != b));
            assert_eq!(Vec::from_iter(search.mistakes()[at..].iter().copied().step_by(4)), wrong);
            assert!(candidate.error >= search.candidates()[search.best()].error);
        }
    }
}

#[test]
fn what_the_user_fixes_is_not_searched() {
    let (values, classes) = bands(80, 2, 2, 2);
    let points = |svm: Svm| {
        svm.search(samples(&values, 2), &classes, None, &Grid::new()).unwrap().candidates().to_vec()
    };
    assert_eq!(points(Svm::new()).len(), 25);
    assert_eq!(Vec::from_iter(points(Svm::new().c(3.0)).iter().map(|point| point.c)), [3.0; 5]);
    assert_eq!(
        Vec::from_iter(points(Svm::new().gamma(2.0)).iter().map(|point| point.gamma)),
        [2.0; 5]
    );
    assert_eq!(points(Svm::new().kernel(Kernel::Linear).lambda(0.125))[0].c, 0.05);
}

#[test]
fn a_search_on_a_sample_still_fits_and_scores_all_rows() {
    let (values, classes) = bands(600, 2, 3, 3);
    let (x, svm) = (samples(&values, 2), Svm::new().probability(true));
    let run = |threads| {
        on_threads(threads, || svm.search(x, &classes, None, &Grid::new().max_rows(200)).unwrap())
    };
    let search = run(1);
    assert_eq!(
        (search.rows().len(), search.mistakes().len(), search.scores(0).unwrap().n_rows()),
        (200, 5000, 200)
    );
    let best = search.candidates()[search.best()];
    let winner = svm.clone().c(best.c).gamma(best.gamma);
    assert_eq!(search.held_out(), &winner.held_out(x, &classes, None).unwrap());
    assert_eq!(
        search.model().scores(x).unwrap(),
        winner.fit(x, &classes).unwrap().scores(x).unwrap()
    );
    assert_eq!(search.mistakes(), run(3).mistakes());
    assert_refused(search.scores(25), "below 25");
}

#[test]
fn groups_keep_copies_of_a_row_from_vouching_for_it() {
    let (values, noise) = (uniform(400, 4).repeat(2), uniform(100, 5).repeat(2));
    let classes = labels(&Vec::from_iter(noise.iter().map(|&value| usize::from(value > 0.0))));
    let groups = Groups::new(&Vec::from_iter((0..200).map(|row| row % 100)));
    let errors = |groups| {
        let scores = Svm::new().c(100.0).gamma(20.0).probability(true).held_out(
            samples(&values, 4),
            &classes,
            groups,
        );
        classes.count_errors(&scores.unwrap().best()).unwrap()
    };
    assert!(errors(None) < 45 && errors(Some(&groups)) > 75);
}
