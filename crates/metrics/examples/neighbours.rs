//! Finds the nearest of a few points under several metrics.

use etalon_metrics::{Index, Metric, Result, Samples, Whitening};

fn main() -> Result<()> {
    let rows = Samples::from_rows(&[3.0, 0.0, 2.0, 2.0, 9.0, 9.5, 0.5, 2.7], 2)?;
    let query = Samples::from_rows(&[0.1, 0.1], 2)?;
    for (name, metric) in [
        ("Euclidean", Metric::Euclidean),
        ("Manhattan", Metric::Manhattan),
        ("p = 3", Metric::minkowski(3.0)),
        ("cosine", Metric::Cosine),
        ("Mahalanobis", Metric::Mahalanobis(Whitening::fit(rows)?)),
    ] {
        let nearest = Index::new(rows, &metric)?.nearest(query, 1)?.row(0)[0];
        println!("{name}: row {} at {:.3}", nearest.row, nearest.distance);
    }
    Ok(())
}
