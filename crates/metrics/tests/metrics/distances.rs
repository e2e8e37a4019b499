use std::sync::Arc;

use etalon_metrics::simd::for_each_level;
use etalon_metrics::*;
use nalgebra::{DMatrix, DVector};

use crate::{assert_close, samples, textbook, uniform};

#[test]
fn matrices_match_the_textbook_with_the_same_bits_at_every_level() {
    for (width, p) in
        [(1, 2.0), (19, 2.0), (8, 1.0), (11, 3.0), (5, 7.0), (9, 0.5), (17, f64::INFINITY)]
    {
        let (a, b) = (uniform(21 * width, 1), uniform(400 * width, 2));
        let compute = || pairwise(samples(&a, width), samples(&b, width), &Metric::minkowski(p));
        let matrix = compute().unwrap();
        let pairs = a.chunks(width).flat_map(|a| b.chunks(width).map(move |b| (a, b)));
        for ((a, b), &found) in pairs.zip(&matrix) {
            assert_close(found, textbook(a, b, p), 1e-14);
        }
        for_each_level(|level| assert!(compute().unwrap() == matrix, "{level}")).unwrap();
        let (x, y, metric) = (samples(&a, width), samples(&b, width), Metric::minkowski(p));
        let rows = map_distances(x, y, &metric, &Progress::new(), |_, row| row.to_vec());
        assert_eq!(rows.unwrap().concat(), matrix);
    }
}

#[test]
fn powers_neither_overflow_nor_underflow() {
    let from_origin = |p, row: [f64; 2]| Metric::minkowski(p).distance(&[0.0, 0.0], &row).unwrap();
    assert_close(from_origin(3.0, [3.0, 4.0]), 4.497_941_4, 1e-7);
    assert_close(from_origin(500.0, [300.0, 400.0]), 400.0, 1e-12);
    assert_close(from_origin(500.0, [5.0, 5.0]), 5.006_936, 1e-7);
    assert_close(from_origin(500.0, [0.0003, 0.0004]), 0.0004, 1e-12);
    assert_close(from_origin(2.0, [3e300, 4e300]), 5e300, 1e-15);
    assert_close(from_origin(2.0, [3e-300, 4e-300]), 5e-300, 1e-15);
}

#[test]
fn weights_multiply_the_powers() {
    let weighted = |p| Metric::Minkowski { p, weights: Some(vec![4.0, 0.0, 1.0]) };
    assert_eq!(weighted(2.0).distance(&[0.0; 3], &[2.0, 99.0, 3.0]), Ok(5.0));
    assert_eq!(weighted(f64::INFINITY).distance(&[0.0; 3], &[2.0, 99.0, 3.0]), Ok(3.0));
    assert!(weighted(2.0).distance(&[0.0], &[1.0]).is_err());
    assert!(weighted(0.0).distance(&[0.0; 3], &[1.0; 3]).is_err());
}

#[test]
fn hamming_counts_and_takes_only_bits() {
    let (a, b) = ([1.0, 0.0, 1.0, 1.0, 0.0], [0.0, 0.0, 1.0, 1.0, 1.0]);
    assert_eq!(Metric::Hamming.distance(&a, &b), Ok(2.0));
    let mut queries = vec![0.0; 500];
    queries[321] = 0.5;
    let index = Index::new(samples(&[0.0, 1.0], 1), &Metric::Hamming).unwrap();
    let error = index.nearest(samples(&queries, 1), 1).unwrap_err().to_string();
    assert_eq!(error, "row 321, column 0: the Hamming distance takes 0 or 1, not 0.5");
}

#[test]
fn cosine_ignores_length_and_places_zeros() {
    let cosine = |a: [f64; 2], b: [f64; 2]| Metric::Cosine.distance(&a, &b).unwrap();
    assert_close(cosine([1e300, 0.0], [3e-300, 4e-300]), 0.4, 1e-15);
    assert_eq!(cosine([1.0, 3.0], [7.0, 21.0]), 0.0);
    assert_close(cosine([0.0, 0.0], [3.0, 4.0]), 1.0, 1e-15);
    assert_eq!(cosine([0.0, 0.0], [0.0, 0.0]), 0.0);
}

#[test]
fn mahalanobis_matches_the_inverse_covariance() {
    let root = DMatrix::from_vec(11, 11, uniform(121, 3));
    let covariance = &root * root.transpose() + DMatrix::identity(11, 11);
    let whitening = Whitening::from_covariance(&[5.0; 11], &covariance).unwrap();
    assert_close(whitening.log_determinant(), covariance.determinant().ln(), 1e-12);
    let (a, b) = (uniform(11, 4), uniform(11, 5));
    let gap = DVector::from_vec(a.clone()) - DVector::from_vec(b.clone());
    let expected = gap.dot(&(covariance.try_inverse().unwrap() * &gap)).sqrt();
    assert_close(Metric::Mahalanobis(whitening).distance(&a, &b).unwrap(), expected, 1e-12);
    assert!(Whitening::from_covariance(&[0.0; 2], &DMatrix::repeat(2, 2, 1.0)).is_err());
}

#[test]
fn fitted_whitening_decorrelates_and_shrinks_a_singular_covariance() {
    let mixed = |row: &[f64]| [row[0] * 1e6, (row[0] + row[1]) * 1e-6];
    let values: Vec<f64> = uniform(20_000, 6).chunks(2).flat_map(mixed).collect();
    let white = Whitening::fit(samples(&values, 2)).unwrap().transform(samples(&values, 2));
    let covariance = Scatter::new(white.unwrap().view()).unwrap().matrix / 10_000.0;
    assert!((covariance - DMatrix::identity(2, 2)).amax() < 2e-3);

    let mut wide = uniform(3 * 10, 7);
    wide.iter_mut().step_by(10).for_each(|constant| *constant = 1.0);
    let metric = Metric::Mahalanobis(Whitening::fit(samples(&wide, 10)).unwrap());
    assert!((1.0..10.0).contains(&metric.distance(&wide[..10], &wide[10..20]).unwrap()));
}

/// The gap in the first feature, times a factor.
#[derive(Debug)]
pub(crate) struct FirstFeature(pub(crate) f64);

impl Distance for FirstFeature {
    fn distances(&self, query: &[f64], rows: &[f64], out: &mut [f64]) {
        for (row, out) in rows.chunks(query.len()).zip(out) {
            *out = (row[0] - query[0]).abs() * self.0;
        }
    }
}

#[test]
fn a_custom_distance_is_checked() {
    let custom = |factor| Metric::Custom(Arc::new(FirstFeature(factor)));
    assert_eq!(custom(2.0).distance(&[1.0, 9.0], &[4.0, 0.0]), Ok(6.0));
    for factor in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(custom(factor).distance(&[1.0], &[4.0]).is_err());
    }
}

#[test]
fn a_row_set_follows_its_changes() {
    let (mut set, mut plain) = (RowSet::new(11), Vec::new());
    for (step, row) in uniform(40 * 11, 8).chunks(11).enumerate() {
        let row = Vec::from_iter(row.iter().map(|v| v * if step == 20 { 1e300 } else { 1.0 }));
        set.push(&row).unwrap();
        plain.push(row.clone());
        if step % 3 == 2 {
            set.swap_remove(step / 4);
            plain.swap_remove(step / 4);
        }
        let check = |_: &str| {
            let (mut distances, mut matches) = (Vec::new(), Vec::new());
            set.distances(&row, &mut distances).unwrap();
            set.matches(&row, &[0.25; 11], &mut matches).unwrap();
            for (at, kept) in plain.iter().enumerate() {
                assert!(set.row(at).eq(kept.iter().copied()));
                assert_eq!(Ok(distances[at]), Metric::Euclidean.distance(&row, kept));
                let close = kept.iter().zip(&row).filter(|(a, b)| (*a - *b).abs() <= 0.25);
                assert_eq!(matches[at], close.count() as f64);
            }
        };
        for_each_level(check).unwrap();
    }
}
