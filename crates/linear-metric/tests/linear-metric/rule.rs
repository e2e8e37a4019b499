//! Fitting, deciding and leaving out.

use etalon_core::seeded_rng;
use etalon_linear_metric::*;
use etalon_metrics::simd::for_each_level;
use rand::RngExt;

use crate::brute::{Case, GENERAL, RULES, Shape, cases, close, cube, pack};

#[test]
fn decisions_margins_and_hyperplanes_follow_the_distances() {
    for (case, rule) in cases(300, GENERAL).zip(RULES.into_iter().cycle().flat_map(|r| [r, r])) {
        let (etalons, queries) = (case.etalons(rule), [cube(case.n()), case.rows.clone()].concat());
        let decisions = etalons.model().decide(&pack(&queries)).unwrap();
        let plane = etalons.model().hyperplane(1, 0).unwrap();
        for (x, decision) in queries.iter().zip(decisions) {
            assert_eq!(decision, case.decide(rule, x), "{case:?}");
            let product: i128 = plane.weights.iter().zip(x).map(|(w, &x)| w * x as i128).sum();
            let distances = case.distances(rule, x);
            assert_eq!(product > plane.threshold, distances[1] < distances[0] - 1e-9);
        }
        for (margin, (x, class)) in etalons.margins().into_iter().zip(case.labelled()) {
            assert!(close(margin, case.margin(rule, x, class)));
        }
    }
}

#[test]
fn wide_and_long_tables_sum_and_score_exactly_at_every_vector_width() {
    let wide = cases(6, Shape { features: 200, rows: 700, ..GENERAL });
    let long = Case::parse(&["110 ".repeat(30_000), "0?1 011 ".repeat(5_001)].join("|"));
    let all = Vec::from_iter(wide.chain([long]));
    for_each_level(|_| {
        for case in &all {
            let (mut sums, counts) =
                (vec![vec![0; case.n()]; case.labels.n_classes()], case.labels.counts());
            for (x, class) in case.labelled() {
                sums[class].iter_mut().zip(x).for_each(|(sum, x)| *sum += x);
            }
            let etalons = case.plain();
            assert_eq!(etalons.model().sums(), sums);
            let scores = etalons.model().score_bits(&case.bits).unwrap();
            for (x, scores) in case.rows.iter().zip(scores.rows()) {
                for ((sums, &count), &score) in sums.iter().zip(&counts).zip(scores) {
                    let product: i64 = sums.iter().zip(x).map(|(sum, x)| sum * x).sum();
                    assert_eq!(score, product as f64 / count as f64);
                }
            }
        }
    })
    .unwrap();
}

#[test]
fn leaving_out_equals_refitting() {
    for (case, rule) in cases(200, GENERAL).flat_map(|case| RULES.map(|rule| (case.clone(), rule)))
    {
        let (method, n_rows) = (LinearMetric::new().rule(rule), case.rows.len());
        let halves = Groups::new(&Vec::from_iter((0..n_rows).map(|row| row % 2)));
        for groups in [None, Some(&halves)] {
            let held_out = method.leave_one_out(&case.bits, &case.labels, groups).unwrap();
            let mut errors = 0;
            for (row, (x, class)) in case.labelled().enumerate() {
                let stays = |other: &usize| {
                    if groups.is_some() { other % 2 != row % 2 } else { *other != row }
                };
                let rest = case.select(&Vec::from_iter((0..n_rows).filter(stays)));
                let model = method.fit_bits(&rest.bits, &rest.labels).unwrap();
                let scores = model.score_bits(&case.bits.select(&[row])).unwrap();
                assert_eq!(held_out.scores.row(row), scores.values());
                assert_eq!(held_out.decisions[row], rest.decide(rule, x));
                errors += usize::from(!rest.recognises(rule, x, class));
            }
            assert_eq!(held_out.errors, errors);
        }
    }
}

#[test]
fn real_rows_score_as_packed_ones_and_are_clamped() {
    for (case, rule) in cases(60, GENERAL).zip(RULES.into_iter().cycle().flat_map(|r| [r, r])) {
        let values = Vec::from_iter(case.rows.concat().iter().map(|&x| (x + 1) as f32 / 2.0));
        let x = Samples::from_rows(&values, case.n()).unwrap();
        let model = LinearMetric::new().rule(rule).fit(x, &case.labels).unwrap();
        let scores = model.score_bits(&case.bits).unwrap();
        assert_eq!(
            (model.scores(x).unwrap(), model.predict(x).unwrap()),
            (scores.clone(), scores.best())
        );
        let huge = Vec::from_iter(case.rows.concat().iter().map(|&x| 0.5 + x as f64 * 1e300));
        assert_eq!(model.scores(Samples::from_rows(&huge, case.n()).unwrap()).unwrap(), scores);
    }
    let words: Vec<u64> = seeded_rng(0).random_iter().take(600).collect();
    let packed = Samples::from_bits(&words, 128).unwrap();
    let labels = Labels::new(Vec::from_iter((0..300).map(|row| row % 3)), 3).unwrap();
    let model = LinearMetric::new().fit(packed, &labels).unwrap();
    let values = packed.values(&mut Vec::new()).to_vec();
    let real = Samples::from_rows(&values, 128).unwrap();
    assert_eq!(model.predict(packed).unwrap(), model.predict(real).unwrap());
    assert_eq!(model.scores(packed).unwrap(), model.scores(real).unwrap());
}

#[test]
fn an_empty_class_never_wins_and_a_single_class_always_does() {
    for rule in RULES {
        let case = Case::parse("| 111 111 |");
        let model = LinearMetric::new().rule(rule).fit_bits(&case.bits, &case.labels).unwrap();
        let queries = pack(&cube(3));
        assert_eq!(model.decide(&queries).unwrap(), [Some(1); 8]);
        assert_eq!(model.score_bits(&queries).unwrap().best(), [1; 8]);
        assert_eq!(model.hyperplane(0, 1), None);
        assert!(Etalons::new(&case.bits, &case.labels, rule).is_err());

        let gapped = Case::parse("| 111 110 | | 000");
        assert!(gapped.etalons(rule).separability().unwrap().strongly_separable());
        assert_eq!(Reducer::new().reduce(&gapped.etalons(rule)).unwrap().features, [0]);
        assert_eq!(gapped.etalons(rule).separable_subset(Strength::Strong).unwrap(), [0, 1, 2]);
    }
}

#[test]
fn bad_input_names_its_cause() {
    let case = Case::parse("11 | 00");
    let fit =
        |values: &[f64]| LinearMetric::new().fit(Samples::from_rows(values, 2)?, &case.labels);
    let message = |error: Error| error.to_string();
    assert!(message(fit(&[0.0, 1.0, 2.0, 0.0]).unwrap_err()).starts_with("row 1, column 0"));
    assert_eq!(message(fit(&[]).unwrap_err()), "there are no training rows");
    assert_eq!(message(fit(&[0.0, 1.0]).unwrap_err()), "expected 1 labels, but found 2");
    let narrow = case.plain().model().decide(&BitRows::parse("1").unwrap());
    assert_eq!(message(narrow.unwrap_err()), "expected 2 features, but found 1");
    assert!(["", "10 1", "1x"].iter().all(|text| BitRows::parse(text).is_err()));
    assert!(case.bits.select_features(&[]).is_err() && case.bits.select_features(&[2]).is_err());
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_model_is_checked_and_exact_for_huge_classes() {
    let load = |counts: &str, sums: &str| {
        let text = format!(r#"{{"rule":"Centred","counts":{counts},"sums":{sums}}}"#);
        serde_json::from_str::<LinearMetricModel>(&text)
    };
    // The means differ by 4e-17, which f64 cannot see.
    let model = load("[200000001,200000003]", "[[100000001],[100000002]]").unwrap();
    assert_eq!(model.decide(&BitRows::parse("1 0").unwrap()).unwrap(), [Some(0), Some(1)]);
    assert_eq!(model.predict(Samples::from_rows(&[1.0, 0.0], 1).unwrap()).unwrap(), [0, 1]);
    for (counts, sums) in [
        ("[]", "[]"),
        ("[1,1]", "[[1]]"),
        ("[1,1]", "[[1],[2]]"),
        ("[1,1]", "[[1],[1,1]]"),
        ("[0]", "[[0]]"),
        ("[1]", "[[]]"),
        ("[18446744073709551615,1]", "[[1],[1]]"),
    ] {
        assert!(load(counts, sums).is_err(), "{counts} {sums}");
    }
}
