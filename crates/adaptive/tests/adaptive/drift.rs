//! Following drift, and noticing it.

use std::f64::consts::PI;

use super::*;

const N_ROWS: usize = 1500;

/// Streams two normal classes that turn about the origin by `angle(share of the stream)`, and
/// returns the stream and its error rate.
fn turn(adaptive: &Adaptive, labels: usize, seed: u64, angle: fn(f64) -> f64) -> (Stream, f64) {
    let mut rng = seeded_rng(seed);
    let mut row = |class: usize, angle: f64| {
        let centre = [angle.cos(), angle.sin()].map(|value| value * [2.0, -2.0][class]);
        centre.map(|value| value + 0.8 * rng.sample::<f64, _>(StandardNormal))
    };
    let classes = Vec::from_iter((0..2 * labels).map(|i| i % 2));
    let values = Vec::from_iter(classes.iter().flat_map(|&class| row(class, 0.0)));
    let mut stream = fit(adaptive, &values, &classes);
    let wrong = |&i: &usize| {
        let row = row(i % 2, angle(i as f64 / N_ROWS as f64));
        stream.observe(&row).unwrap().answer.class != i % 2
    };
    let errors = (0..N_ROWS).filter(wrong).count();
    (stream, errors as f64 / N_ROWS as f64)
}

#[test]
fn tracking_follows_rotating_classes_and_safe_does_not() {
    for method in Method::ALL {
        let error = |preset| {
            let run = |seed| turn(&using(method).preset(preset), 5, seed, |t| PI * t).1;
            (0..5).map(run).sum::<f64>() / 5.0
        };
        assert!(error(Preset::Tracking) < 0.02, "{method:?}: {}", error(Preset::Tracking));
        assert!(error(Preset::Safe) > 0.15, "{method:?}: {}", error(Preset::Safe));
    }
}

#[test]
fn rotation_is_noticed_and_rest_is_not() {
    for (labels, least) in [(2, 80), (5, 97), (20, 97), (300, 100)] {
        let n_noticed = |angle| {
            let at = |seed| turn(&Adaptive::new(), labels, seed, angle).0.moved_away_at();
            (0..100).filter_map(at).count()
        };
        assert_eq!(n_noticed(|_| 0.0), 0, "{labels} labels");
        let n_noticed = n_noticed(|t| PI * t);
        assert!(n_noticed >= least, "{labels} labels: {n_noticed}");
    }
}

#[test]
fn a_stream_that_starts_elsewhere_is_noticed_at_once() {
    for labels in [2, 5, 100] {
        let mut source = Source::new(4, false, 9);
        let mut stream = source.fit(&Adaptive::new(), labels);
        for i in 0..400 {
            let row = Vec::from_iter(source.row(i).iter().map(|value| value + 10.0));
            stream.observe(&row).unwrap();
        }
        assert_eq!(stream.moved_away_at(), Some(84));
    }
}

#[test]
fn repeated_labelled_rows_raise_no_alarm() {
    let mut source = Source::new(4, false, 10);
    let values = Vec::from_iter((0..30).flat_map(|i| source.row(i))).repeat(3);
    let mut stream = fit(&Adaptive::new(), &values, &Vec::from_iter((0..90).map(|i| i % 3)));
    for i in 0..3000 {
        stream.observe(&source.row(i / 7)).unwrap();
    }
    assert_eq!(stream.moved_away_at(), None);
}
