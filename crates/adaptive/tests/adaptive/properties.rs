//! What holds after any sequence of operations.

use etalon_adaptive::{Classifier, Learner, Origin, SupportSets, Window};
use etalon_metrics::simd::for_each_level;

use super::reference::Reference;
use super::*;

#[test]
fn incremental_equals_refit() {
    let windows = [Window::AdmittedPerFitted(2), Window::AllRows(6), Window::Unbounded];
    let shapes = [(1, true), (3, true), (3, false), (8, false), (19, false)];
    for_each_level(|_| {
        for method in Method::ALL {
            for (preset, window) in PRESETS.into_iter().zip(windows) {
                for (seed, (n_features, whole)) in (0..).zip(shapes) {
                    let mut source = Source::new(n_features, whole, seed);
                    let adaptive = using(method).preset(preset).window(window).label_window(4);
                    let mut stream = source.fit(&adaptive, 4);
                    let reference = Reference::new(&stream);
                    for step in 0..200 {
                        source.operate(&mut stream);
                        reference.assert_agrees(&stream, &source.row(step % 3));
                    }
                }
            }
        }
    })
    .unwrap();
}

#[test]
fn rounding_does_not_build_up_in_bayes() {
    let mut source = Source::new(10, false, 1);
    let mut stream = source.fit(&Adaptive::new().preset(Preset::Tracking), 5);
    let reference = Reference::new(&stream);
    for step in 0..300_000 {
        assert!(stream.observe(&source.row(step % 3)).is_ok());
    }
    assert!(stream.counts().admitted > 290_000);
    reference.assert_agrees(&stream, &source.row(0));
}

#[test]
fn a_huge_row_leaves_no_trace_once_it_is_retracted() {
    for method in Method::ALL {
        for size in [1e3, 1e6, 1e9, 1e50] {
            let mut source = Source::new(9, false, 2);
            let mut stream = source.fit(&using(method), 5);
            let reference = Reference::new(&stream);
            let id = stream.learn(&[size; 9], 1).unwrap().id;
            assert!(stream.observe(&source.row(1)).is_ok());
            assert_eq!(stream.retract(id), Ok(true));
            reference.assert_agrees(&stream, &source.row(1));
        }
    }
}

#[test]
fn the_presets_bound_memory() {
    let held = |stream: &Stream, origin| {
        stream.memory().entries().iter().filter(|entry| entry.origin == origin).count()
    };
    let [safe, tracking, paper] = PRESETS.map(|preset| {
        let mut source = Source::new(6, false, 3);
        let mut stream = source.fit(&Adaptive::new().preset(preset), 4);
        for step in 0..3000 {
            stream.observe(&source.row(step % 3)).unwrap();
            stream.learn(&source.row(step % 3), step % 3).unwrap();
        }
        let [fitted, labelled] = [Origin::Fitted, Origin::Labelled].map(|of| held(&stream, of));
        [fitted, labelled, held(&stream, Origin::Admitted), stream.counts().admitted as usize]
    });
    assert_eq!(safe[..3], [12, 3 * 500, 10 * 12]);
    assert_eq!((tracking[0], tracking[1] + tracking[2]), (0, 3 * 50));
    assert_eq!(paper[..3], [12, 3000, paper[3]]);
}

#[test]
fn the_closed_form_equals_listing_every_subset() {
    let members = |mask: u32| Vec::from_iter((0..7).filter(|j| mask >> j & 1 == 1));
    for size in 1..=7 {
        let sets = (0..128).map(members).filter(|set| set.len() == size).collect();
        let answers = [SupportSets::AllOfSize(size), SupportSets::Listed(sets)].map(|sets| {
            let thresholds = [0.0, 1.0, 2.0, 1.0, 3.0, 2.0, 1.0];
            let adaptive = using(Method::Estimates).thresholds(thresholds).support_sets(sets);
            let mut source = Source::new(7, true, 4);
            let stream = source.fit(&adaptive, 10);
            Vec::from_iter((0..30).flat_map(|i| stream.classify(&source.row(i)).unwrap().scores))
        });
        assert_close(&answers[0], &answers[1], 1e-12);
    }
}

#[test]
fn a_batch_is_scored_row_by_row() {
    let mut source = Source::new(11, false, 5);
    let values = Vec::from_iter((0..90).flat_map(|i| source.row(i % 3)));
    let x = Samples::from_rows(&values, 11).unwrap();
    let labels = Labels::new(Vec::from_iter((0..90).map(|i| i % 3)), 3).unwrap();
    for method in Method::ALL {
        let stream = source.fit(&using(method), 5);
        let singly = values.chunks(11).flat_map(|row| stream.classify(row).unwrap().scores);
        assert_eq!(stream.scores(x).unwrap().values(), Vec::from_iter(singly));
        let held_out = using(method).held_out(x, &labels, None).unwrap();
        assert!(labels.count_errors(&held_out.best()).unwrap() <= 3, "{method:?}");
    }
}
