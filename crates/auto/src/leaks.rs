//! Finding columns that give the label away, and rows that are not new.

use std::collections::HashMap;

use etalon_core::{Column, Labels, RowKey, Samples, Table, sample_rows, seeded_rng};
use rand::seq::SliceRandom;
use rayon::prelude::*;

const MOST_ROWS: usize = 2000;
/// With fewer changes of class by chance than this, a perfect column may be luck.
const FEWEST_CHANGES: f64 = 12.0;

/// The columns among `used` by which, when the rows are sorted, the class almost never changes.
pub(crate) fn giveaways<'a>(table: &Table, used: &'a [String], labels: &Labels) -> Vec<&'a str> {
    let mut rows = sample_rows(table.n_rows(), MOST_ROWS, 0);
    // The file's own order may be by class, which would pass for order among equal values.
    rows.shuffle(&mut seeded_rng(0));
    let (n, counts) = (rows.len() as f64, labels.select(&rows).counts());
    let by_chance = n - counts.iter().map(|&count| (count as f64).powi(2)).sum::<f64>() / n;
    let unavoidable = counts.iter().filter(|&&count| count > 0).count() - 1;
    let gives_away = |column: &Column| {
        let key = |row: usize| match column {
            Column::Numeric(values) => values[row],
            Column::Categorical { codes, .. } => codes[row].map_or(-1.0, f64::from),
        };
        let mut sorted = Vec::from_iter(rows.iter().map(|&row| (key(row), labels.ids()[row])));
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let changes = sorted.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
        (changes - unavoidable) as f64 <= 0.04 * by_chance
    };
    if by_chance < FEWEST_CHANGES + unavoidable as f64 {
        return Vec::new();
    }
    let found =
        table.columns().par_iter().zip(table.names()).filter(|(column, _)| gives_away(column));
    let found: Vec<&String> = found.map(|(_, name)| name).collect();
    used.iter().filter(|name| found.contains(name)).map(String::as_str).collect()
}

/// Whether the share of `other` that is found in `training` is clearly above what a fresh sample
/// would have: the share of training rows that have a copy among the rest.
pub(crate) fn repeats(training: Samples<'_>, other: Samples<'_>) -> bool {
    let mut copies = HashMap::new();
    keys(training).for_each(|row| *copies.entry(row).or_insert(0_usize) += 1);
    let (n_training, n_other) = (training.n_rows() as f64, other.n_rows() as f64);
    let expected = copies.values().filter(|&&count| count > 1).sum::<usize>() as f64 / n_training;
    let found = keys(other).filter(|row| copies.contains_key(row)).count() as f64 / n_other;
    let pooled = (expected * n_training + found * n_other) / (n_training + n_other);
    // Copies come at least in pairs, which halves what the training rows are worth.
    let noise = (pooled * (1.0 - pooled) * (2.0 / n_training + 1.0 / n_other)).sqrt();
    found - expected > (4.0 * noise).max(0.05)
}

fn keys(x: Samples<'_>) -> impl Iterator<Item = RowKey<'_>> {
    (0..x.n_rows()).map(move |row| RowKey::new(x, row))
}
