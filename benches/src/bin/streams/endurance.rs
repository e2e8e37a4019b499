//! Whether time per row and memory stay flat on a very long stream.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use etalon_adaptive::{Adaptive, Method, Preset, Stream};
use etalon_benches::data::Library;
use etalon_core::seeded_rng;
use rand::RngExt;

use crate::trial::Trial;

/// The windows, that of true labels included, are full after this many rows.
const WARM_UP: usize = 100_000;
/// One row in this many comes with its label.
const LABEL_EVERY: usize = 10;
const BATCH: usize = 200;
const TIMED_BATCHES: usize = 101;

/// Rows of a data set, drawn at random and jittered so that none repeats.
struct Source {
    trial: Trial,
    seed: u64,
}

impl Source {
    /// Feeds the same batch of rows to each stream, and returns the seconds per row of each.
    fn feed<const N: usize>(&mut self, streams: [&mut Stream; N]) -> Result<Vec<f64>> {
        self.seed += 1;
        let (mut rng, mut scratch) = (seeded_rng(self.seed), Vec::new());
        let (x, classes) = (self.trial.stream.x.view(), self.trial.stream.labels.ids());
        let batch = Vec::from_iter((0..BATCH).map(|_| {
            let at = rng.random_range(0..x.n_rows());
            let row = x.row(at, &mut scratch).iter().map(|v| v + rng.random_range(-0.1..0.1));
            (Vec::from_iter(row), classes[at])
        }));
        let time = |stream: &mut Stream| {
            let start = Instant::now();
            for (i, (row, class)) in batch.iter().enumerate() {
                if i % LABEL_EVERY == 0 { stream.learn(row, *class) } else { stream.observe(row) }?;
            }
            Ok(start.elapsed().as_secs_f64() / BATCH as f64)
        };
        streams.into_iter().map(time).collect()
    }
}

pub(crate) fn run(
    library: &Library,
    methods: &[Method],
    n_rows: usize,
) -> Result<Vec<(String, bool)>> {
    ensure!(n_rows > WARM_UP, "the check takes more than {WARM_UP} rows");
    let mut source = Source { trial: Trial::draw(&library.load("wine")?, 5, 0), seed: 0 };
    let mut claims = Vec::new();
    println!("After {WARM_UP} rows / after {n_rows}.\n");
    println!("| method, preset | microseconds per row | rows stored | resident KiB |");
    println!("|---|---|---|---|");
    for &method in methods {
        for preset in [Preset::Safe, Preset::Tracking] {
            // A small window of true labels keeps the check short.
            let adaptive = Adaptive::new().method(method).preset(preset).label_window(20);
            let labelled = &source.trial.labelled;
            let mut old = adaptive.fit(labelled.x.view(), &labelled.labels)?;
            (0..WARM_UP / BATCH).try_for_each(|_| source.feed([&mut old]).map(drop))?;
            let (mut young, kib_before) = (old.clone(), resident_kib()?);
            (WARM_UP..n_rows).step_by(BATCH).try_for_each(|_| source.feed([&mut old]).map(drop))?;
            let kib = [kib_before, resident_kib()?];
            let stored = [&young, &old].map(|stream| stream.memory().entries().len());
            let [early, late] = time_in_turns(&mut source, &mut young, &mut old)?;
            println!(
                "| {method:?}, {preset:?} | {early:.2} / {late:.2} | {} / {} | {} / {} |",
                stored[0], stored[1], kib[0], kib[1]
            );
            // A leak of one bit per row would exceed this margin within three million rows.
            let flat = late < 1.25 * early && stored[1] <= stored[0] && kib[1] < kib[0] + 256;
            claims.push((format!("{method:?}, {preset:?} is flat"), flat));
        }
    }
    Ok(claims)
}

/// Median microseconds per row. Taking turns cancels changes in the machine's own speed.
fn time_in_turns(source: &mut Source, young: &mut Stream, old: &mut Stream) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..TIMED_BATCHES {
        let seconds = source.feed([&mut *young, &mut *old])?;
        times.iter_mut().zip(seconds).for_each(|(times, seconds)| times.push(seconds * 1e6));
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(TIMED_BATCHES / 2, f64::total_cmp).1))
}

fn resident_kib() -> Result<usize> {
    etalon_benches::kibibytes(std::process::id(), "VmRSS").context("measuring memory takes Linux")
}
