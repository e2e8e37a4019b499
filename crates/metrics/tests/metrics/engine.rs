use std::ops::Range;

use etalon_metrics::engine::{Batch, Engine};
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{decay, dispatch, exp, exp_each, for_each_level, level, ln};
use etalon_metrics::*;

use crate::{assert_close, samples, textbook, uniform};

fn values(engine: &Engine, batch: &Batch, columns: Range<usize>) -> Vec<Vec<f32>> {
    let mut rows = vec![Vec::new(); batch.n_rows()];
    engine.blocks(batch, columns.clone(), |block| {
        for (query, values) in block.rows() {
            assert_eq!(block.columns().start, columns.start + rows[query].len());
            rows[query].extend(values);
        }
    });
    rows
}

#[test]
fn values_match_the_textbook_at_every_level() {
    let check = |_: &str| {
        for (width, p) in
            [(3, 2.0), (70, 2.0), (9, 1.0), (9, 3.0), (9, 11.0), (9, 1.5), (9, f64::INFINITY)]
        {
            let rows: Vec<f64> = uniform(300 * width, 1).iter().map(|v| 1e6 + 50.0 * v).collect();
            let engine = Engine::new(samples(&rows, width), &Metric::minkowski(p)).unwrap();
            let batch = engine.batch(samples(&rows[..29 * width], width)).unwrap();
            for (query, found) in rows.chunks(width).zip(values(&engine, &batch, 5..290)) {
                for (row, value) in rows.chunks(width).skip(5).zip(found) {
                    assert_close(engine.distance(value), textbook(query, row, p), 1e-5);
                }
            }
        }
    };
    for_each_level(check).unwrap();
}

#[test]
fn near_pairs_keep_their_precision() {
    let mut rows = uniform(64 * 50, 2);
    for j in 0..50 {
        rows[50 + j] = rows[j] + 1e-3;
    }
    let engine = Engine::new(samples(&rows, 50), &Metric::Euclidean).unwrap();
    let found = &values(&engine, &engine.batch_of(&[0]), 0..2)[0];
    assert_eq!(found[0], 0.0);
    assert_close(engine.distance(found[1]), 1e-3 * 50_f64.sqrt(), 1e-4);
}

#[test]
fn a_value_depends_on_neither_the_batch_nor_the_selection() {
    let rows = uniform(100 * 40, 3);
    let check = |_: &str| {
        let engine = Engine::new(samples(&rows, 40), &Metric::Euclidean).unwrap();
        let all = values(&engine, &engine.batch(samples(&rows, 40)).unwrap(), 0..100);
        let some = engine.select(&[99, 7, 40]);
        for n_queries in 1..=13 {
            let batch = engine.batch_of(&Vec::from_iter(0..n_queries));
            for (found, all) in values(&some, &batch, 0..3).iter().zip(&all) {
                assert_eq!(found, &[all[99], all[7], all[40]]);
            }
        }
    };
    for_each_level(check).unwrap();
}

/// Checks each query against the textbook, and that it has the same bits alone as among the others.
fn assert_euclidean(rows: &[f64], queries: &[f64], width: usize, tolerance: f64) {
    let check = |_: &str| {
        let engine = Engine::new(samples(rows, width), &Metric::Euclidean).unwrap();
        let of = |queries| {
            values(&engine, &engine.batch(samples(queries, width)).unwrap(), 0..engine.n_rows())
        };
        for (query, found) in queries.chunks(width).zip(of(queries)) {
            assert_eq!(of(query)[0], found);
            for (row, value) in rows.chunks(width).zip(found) {
                assert_close(engine.distance(value), textbook(query, row, 2.0), tolerance);
            }
        }
    };
    for_each_level(check).unwrap();
}

#[test]
fn queries_of_mostly_zeros_have_the_values_of_any_other() {
    let (width, mut rows) = (61, uniform(90 * 61, 5));
    // The dense rows make their tiles dense, while the others are sparse alone.
    for (at, value) in rows.iter_mut().enumerate().filter(|(at, _)| at / width % 30 > 8) {
        *value = if at / width == 9 { 0.0 } else { (*value - 0.9).max(0.0) };
    }
    assert_euclidean(&rows, &rows[..47 * width], width, 1e-5);
    let whole = Vec::from_iter(rows.iter().map(|value| (value * 200.0).round()));
    assert_euclidean(&whole, &whole[..47 * width], width, 2e-7);
}

#[test]
fn pixels_are_exact_and_other_queries_still_meet_them() {
    for width in [40, 75] {
        let rows =
            Vec::from_iter(uniform(70 * width, 6).iter().map(|u| (u * 255.0).round() / 255.0));
        assert_euclidean(&rows, &rows[..25 * width], width, 2e-7);
        let mut queries = rows[..37 * width].to_vec();
        queries[3 * width] += 0.001;
        queries[6 * width - 1] = 1e9;
        queries[7 * width] += 65_536.0 / 255.0;
        queries[12 * width..24 * width].iter_mut().for_each(|value| *value *= 0.77);
        assert_euclidean(&rows, &queries, width, 1e-4);
    }
}

#[test]
fn rows_that_only_look_like_steps_are_not_rounded() {
    let (width, n_rows) = (30, 100);
    let whole = Vec::from_iter(uniform(n_rows * width, 7).iter().map(|u| (u * 9.0).round()));
    let mut one_between = whole.clone();
    one_between[2 * width - 1] += 0.3;
    let too_long =
        Vec::from_iter(whole.iter().enumerate().map(|(at, v)| v * 2000.0 + (at % 7) as f64));
    let mut two_scales = uniform(n_rows * width, 8);
    two_scales.iter_mut().step_by(width).for_each(|value| *value = value.round() * 1e6);
    for rows in [one_between, too_long, two_scales] {
        assert_euclidean(&rows, &rows[..5 * width], width, 1e-5);
    }
}

#[test]
fn a_selection_keeps_runs_and_single_rows_in_its_order() {
    let rows = uniform(150 * 3, 9);
    let engine = Engine::new(samples(&rows, 3), &Metric::Manhattan).unwrap();
    let (batch, picked) =
        (engine.batch_of(&[4]), Vec::from_iter((20..75).chain([3, 3, 149]).chain(90..140)));
    let all = &values(&engine, &batch, 0..150)[0];
    let expected = Vec::from_iter(picked.iter().map(|&row| all[row]));
    assert_eq!(values(&engine.select(&picked), &batch, 0..picked.len())[0], expected);
}

#[test]
fn bits_are_counted_exactly() {
    let rows = Vec::from_iter(uniform(50 * 70, 4).iter().map(|u| u.round()));
    let check = |_: &str| {
        let engine = Engine::new(samples(&rows, 70), &Metric::Hamming).unwrap();
        let found = values(&engine, &engine.batch(samples(&rows, 70)).unwrap(), 0..50).concat();
        let pairs = rows.chunks(70).flat_map(|a| rows.chunks(70).map(move |b| textbook(a, b, 1.0)));
        assert!(found.into_iter().map(f64::from).eq(pairs));
    };
    for_each_level(check).unwrap();
}

#[test]
fn products_are_not_centred() {
    let engine = Engine::products(samples(&[10.0, 20.0, 30.0, 50.0], 2)).unwrap();
    let found = &values(&engine, &engine.batch_of(&[0]), 0..2)[0];
    let products = found.iter().map(|&value| f64::from(value) * engine.scale().powi(2));
    assert_eq!(Vec::from_iter(products), [500.0, 1300.0]);
}

#[inline(always)]
fn exp_and_ln<S: Simd>(simd: S, x: f32) -> (f32, f32) {
    let x = S::f32s::splat(simd, x);
    (exp::<S>(x)[0], ln::<S>(x)[0])
}

#[test]
fn vector_exp_and_ln_match_std() {
    let check = |_: &str| {
        let both = |x| dispatch!(level(), simd => exp_and_ln(simd, x));
        for x in (-87_000..88_000).step_by(7).map(|i| i as f32 / 1000.0) {
            assert_close(both(x).0.into(), f64::from(x).exp(), 3e-7);
            assert_close(both(x.exp()).1.into(), f64::from(x.exp()).ln(), 3e-7);
        }
        assert_eq!([0.0, -87.5, -1e30, f32::NEG_INFINITY].map(|x| both(x).0), [1.0, 0.0, 0.0, 0.0]);
    };
    for_each_level(check).unwrap();
}

#[inline(always)]
fn first_decay<S: Simd>(simd: S, x: f32) -> f32 {
    decay::<S>(S::f32s::splat(simd, x), -0.5)[0]
}

#[test]
fn vector_decay_matches_std() {
    let check = |_: &str| {
        let of = |x| dispatch!(level(), simd => first_decay(simd, x));
        for x in (0..250_000).step_by(13).map(|i| i as f32 / 1000.0) {
            assert_close(of(x).into(), (f64::from(x) / -2.0).exp2(), 3e-7);
        }
        assert_eq!([0.0, 252.0, 1e30, f32::INFINITY].map(of), [1.0, 0.0, 0.0, 0.0]);
    };
    for_each_level(check).unwrap();
}

#[test]
fn double_exp_matches_std() {
    let check = |_: &str| {
        let powers = Vec::from_iter((0..70_001).map(|i| f64::from(i) * -0.010_11));
        let mut values = powers.clone();
        exp_each(&mut values);
        powers.iter().zip(values).for_each(|(x, found)| assert_close(found / x.exp(), 1.0, 5e-16));
        let mut edges = [0.0, -709.0, -1e300, f64::NEG_INFINITY, -0.0];
        exp_each(&mut edges);
        assert_eq!(edges, [1.0, 0.0, 0.0, 0.0, 1.0]);
    };
    for_each_level(check).unwrap();
}
