//! Flips in queries and etalons, against trying them all.

use etalon_linear_metric::*;

use crate::brute::{COMPLETE_PAIR, Case, GENERAL, RULES, Shape, cases, close, flipped, near};

#[test]
fn flip_radii_are_exact() {
    let mut unbreakable = 0;
    for (case, rule) in cases(400, GENERAL).flat_map(|case| RULES.map(|rule| (case.clone(), rule)))
    {
        let radii = case.etalons(rule).flip_radii();
        for (&radius, (x, class)) in radii.iter().zip(case.labelled()) {
            let breaks = |mask: &usize| !case.recognises(rule, &flipped(x, *mask), class);
            let expected = match (0..1 << case.n()).filter(breaks).map(usize::count_ones).min() {
                None => FlipRadius::Unbreakable,
                Some(0) => FlipRadius::Unrecognised,
                Some(flips) => FlipRadius::Flips(flips as usize - 1),
            };
            assert_eq!(radius, expected, "{case:?}");
            unbreakable += usize::from(radius == FlipRadius::Unbreakable);
        }
        let least = radii.iter().filter(|&&radius| radius != FlipRadius::Unrecognised).min();
        let found = case.etalons(rule).tolerance();
        assert_eq!(found.is_some(), least.is_some());
        if let (Some(found), Some(&FlipRadius::Flips(least))) = (found, least) {
            assert!(found.query_flips_by_margin <= least && found.query_flips == least);
        }
    }
    assert!(unbreakable > 0);
}

#[test]
fn tolerated_flips_in_etalons_and_in_both_are_harmless() {
    let tables = ["1111111 | 0000000", "1111111 1111110 | 0000000", "111111? | 0000000 0000000"];
    let three = Case::parse("111100000 | 000011110 | 100010001");
    let small = cases(150, Shape { classes: 2, rows: 2, noise: 0.1, ..GENERAL });
    let mut tried = [[0; 2]; 2];
    for case in small.chain(tables.map(Case::parse)).chain([three]) {
        for (rule, tried) in RULES.into_iter().zip(&mut tried) {
            let Some(found) = case.etalons(rule).tolerance() else { continue };
            let claims = [(found.etalon_flips, 0), (found.flips_in_both, found.flips_in_both)];
            for ((in_etalons, in_query), tried) in claims.into_iter().zip(tried) {
                // Trying two flips in more than two rows takes too long.
                let in_etalons = in_etalons.min(if case.rows.len() > 2 { 1 } else { 2 });
                *tried += usize::from(in_etalons > 0);
                for damaged in case.damaged(in_etalons) {
                    for (x, class) in case.labelled().filter(|(x, c)| case.recognises(rule, x, *c))
                    {
                        assert!(near(x, in_query).all(|x| damaged.recognises(rule, &x, class)));
                    }
                }
            }
        }
    }
    assert!(tried.as_flattened().iter().all(|&count| count > 0), "{tried:?}");
}

#[test]
fn worst_margins_are_attained_and_bounded() {
    for case in cases(60, Shape { features: 4, rows: 2, ..COMPLETE_PAIR }) {
        let (etalons, margins) = (case.plain(), case.plain().margins());
        let weight = etalons.tolerance().map_or(1.0, |found| found.largest_weight.to_f64());
        for flips in 0..=if case.rows.len() > 3 { 1 } else { 2 } {
            let (worst, tables) = (etalons.worst_margins(flips).unwrap(), case.damaged(flips));
            for (row, (x, class)) in case.labelled().enumerate() {
                let least = |x: &Vec<i64>| {
                    tables
                        .iter()
                        .map(|t| t.margin(Rule::Plain, x, class))
                        .fold(f64::INFINITY, f64::min)
                };
                assert!(close(worst[row], least(x)));
                let bound = margins[row].to_f64() - 2.0 * weight - 2.0 * flips as f64;
                assert!(near(x, 1).all(|x| least(&x) >= bound - 1e-9));
            }
        }
    }
}

#[test]
fn bounds_on_misrecognised_rows_are_attained() {
    let all = cases(120, Shape { features: 4, rows: 2, ..COMPLETE_PAIR });
    let weak = Vec::from_iter(all.filter(|case| case.is_weak(Rule::Plain)));
    assert!(weak.len() > 40);
    for case in weak {
        let (n, n_answers) = (case.n(), case.n() * case.rows.len());
        let breaks = Vec::from_iter(case.labelled().map(|(x, class)| {
            Vec::from_iter(
                (0..1 << n).map(|mask| !case.recognises(Rule::Plain, &flipped(x, mask), class)),
            )
        }));
        let (mut fewest, mut most) = (vec![usize::MAX; n_answers + 1], vec![0; n_answers + 1]);
        for mask in 0..1_usize << n_answers {
            let broken = (0..breaks.len())
                .filter(|row| breaks[*row][(mask >> (row * n)) % (1 << n)])
                .count();
            let flips = mask.count_ones() as usize;
            (fewest[flips], most[flips]) = (fewest[flips].min(broken), most[flips].max(broken));
        }
        let to_break = case.plain().tolerance().unwrap().query_flips_by_margin + 1;
        for flips in 0..=n_answers {
            let upper = *most[..=flips].iter().max().unwrap();
            assert_eq!(case.plain().misrecognised_bounds(flips).unwrap(), fewest[flips]..=upper);
            assert!(upper <= flips / to_break);
        }
        assert!(case.plain().misrecognised_bounds(n_answers + 1).is_err());
    }
}

#[test]
fn results_for_two_complete_classes_refuse_others() {
    for text in ["1? | 00", "11 | 00 | 10"] {
        let case = Case::parse(text);
        assert!(
            case.plain().worst_margins(1).is_err() && case.plain().misrecognised_bounds(1).is_err()
        );
    }
    assert!(Case::parse("11 | 00").etalons(Rule::Centred).sufficient_conditions().is_err());
    assert!(Case::parse("10 | 11 00").plain().misrecognised_bounds(1).is_err());
}
