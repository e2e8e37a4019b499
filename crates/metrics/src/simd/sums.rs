//! Long sums in an order that vectorises.

/// A long sum runs in this many parts side by side, whatever the width of a vector.
const SUMS: usize = 8;

/// The dot product, with the same bits at every level.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
    let mut sums = [0.0; SUMS];
    for (a, b) in a_runs.iter().zip(b_runs) {
        for (sum, (a, b)) in sums.iter_mut().zip(a.iter().zip(b)) {
            *sum += a * b;
        }
    }
    total(sums) + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The sum of each value's `term`, with the same bits at every level.
#[inline(always)]
pub fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let ((runs, rest), mut sums) = (values.as_chunks::<SUMS>(), [0.0; SUMS]);
    for run in runs {
        for (sum, &value) in sums.iter_mut().zip(run) {
            *sum += term(value);
        }
    }
    total(sums) + rest.iter().map(|&value| term(value)).sum::<f64>()
}

/// In pairs, so that few additions wait for one another.
#[inline(always)]
fn total([a, b, c, d, e, f, g, h]: [f64; SUMS]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
