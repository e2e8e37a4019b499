//! Timing us and our rivals in turns, and checking that the answers agree.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::peer::{Inputs, Peer};

const ROUNDS: usize = 5;
/// A turn repeats a short job for this many seconds.
const TURN: f64 = 0.06;
/// A runner takes no further turn once it has run for this many seconds.
const PATIENCE: f64 = 3.0;
/// Lets the last runner's threads stop spinning.
const PAUSE: Duration = Duration::from_millis(60);

/// Something that can be timed, and then asked what it found.
trait Runner {
    fn run(&mut self) -> Result<f64>;
    fn answer(&mut self) -> Result<Vec<f64>>;
}

impl Runner for Peer {
    fn run(&mut self) -> Result<f64> {
        Peer::run(self)
    }

    fn answer(&mut self) -> Result<Vec<f64>> {
        Peer::answer(self)
    }
}

struct Local<T, J, A> {
    job: J,
    answer: A,
    last: Option<T>,
}

impl<T, J: FnMut() -> Result<T>, A: Fn(T) -> Result<Vec<f64>>> Runner for Local<T, J, A> {
    fn run(&mut self) -> Result<f64> {
        self.last = None;
        let start = Instant::now();
        self.last = Some((self.job)()?);
        Ok(start.elapsed().as_secs_f64())
    }

    fn answer(&mut self) -> Result<Vec<f64>> {
        (self.answer)(self.last.take().context("nothing has run")?)
    }
}

/// One workload's runners. We are the first.
pub struct Race<'a> {
    runners: Vec<(String, Box<dyn Runner + 'a>)>,
}

/// A runner's median time.
#[derive(Debug, Serialize)]
pub struct Timing {
    /// Who ran.
    pub name: String,
    /// The median of its runs.
    pub seconds: f64,
    /// How many runs there were.
    pub runs: usize,
    /// For a rival, what comparing its answer with ours showed.
    pub agreement: String,
}

/// The result of a race.
#[derive(Debug, Serialize)]
pub struct Outcome {
    /// Our time.
    pub ours: Timing,
    /// The rivals' times, fastest first.
    pub rivals: Vec<Timing>,
    /// The fastest rival's time over ours.
    pub ratio: f64,
    /// Whether every rival's answer agreed with ours.
    pub agreed: bool,
}

impl<'a> Race<'a> {
    /// Times `job`. Untimed, `answer` turns its result into the numbers that are compared.
    pub fn new<T: 'a>(
        job: impl FnMut() -> Result<T> + 'a,
        answer: impl Fn(T) -> Result<Vec<f64>> + 'a,
    ) -> Self {
        Self { runners: Vec::new() }.rival("etalon", job, answer)
    }

    /// Adds a rival in Rust.
    pub fn rival<T: 'a>(
        mut self,
        name: &str,
        job: impl FnMut() -> Result<T> + 'a,
        answer: impl Fn(T) -> Result<Vec<f64>> + 'a,
    ) -> Self {
        self.runners.push((name.into(), Box::new(Local { job, answer, last: None })));
        self
    }

    /// Adds Python peers, each named `module.function`.
    pub fn peers(mut self, names: &[&str], inputs: &Inputs) -> Result<Self> {
        for &name in names {
            self.runners.push((name.into(), Box::new(Peer::start(name, inputs)?)));
        }
        Ok(self)
    }

    /// Runs the race. `agree(ours, theirs)` describes how near two answers are, or fails.
    pub fn run(mut self, agree: impl Fn(&[f64], &[f64]) -> Result<String>) -> Result<Outcome> {
        let mut times = vec![Vec::new(); self.runners.len()];
        for _ in 0..ROUNDS {
            for ((_, runner), times) in self.runners.iter_mut().zip(&mut times) {
                let before: f64 = times.iter().sum();
                if before < PATIENCE {
                    sleep(PAUSE);
                    while times.iter().sum::<f64>() < before + TURN {
                        times.push(runner.run()?);
                    }
                }
            }
        }
        let mut rivals =
            Vec::from_iter(self.runners.iter().zip(times).map(|((name, _), times)| {
                let (name, runs) = (name.clone(), times.len());
                Timing { name, seconds: median(times), runs, agreement: String::new() }
            }));
        let (ours, our_answer) = (rivals.remove(0), self.runners.remove(0).1.answer()?);
        let mut agreed = true;
        for ((_, runner), timing) in self.runners.iter_mut().zip(&mut rivals) {
            timing.agreement = agree(&our_answer, &runner.answer()?).unwrap_or_else(|error| {
                agreed = false;
                format!("DISAGREES: {error}")
            });
        }
        rivals.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let ratio = rivals.first().context("a race needs a rival")?.seconds / ours.seconds;
        Ok(Outcome { ours, rivals, ratio, agreed })
    }
}

impl std::fmt::Debug for Race<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.runners.iter().map(|(name, _)| name)).finish()
    }
}

/// Of an even count, the lower middle: a first run also pays for warming up.
fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}

/// Answers agree if each pair of numbers is within `tolerance` × max(1, |theirs|).
pub fn within(tolerance: f64) -> impl Fn(&[f64], &[f64]) -> Result<String> {
    move |ours, theirs| {
        ensure!(ours.len() == theirs.len(), "{} numbers against {}", ours.len(), theirs.len());
        let gaps = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs() / b.abs().max(1.0));
        let worst = gaps.max_by(f64::total_cmp).context("the answers are empty")?;
        ensure!(worst <= tolerance, "off by {worst:.1e}");
        Ok(format!("within {worst:.0e}"))
    }
}
