//! Which variables to work on next.

use super::state::{Extremes, State};

/// The most variables in a working set: its matrix takes 4 MiB.
pub(super) const LARGEST_SET: usize = 1024;

/// Multiplying positions by this spreads equal candidates evenly over the rows.
const SCATTER: u32 = 0x9E37_79B1;
const UNSCATTER: u32 = 0x0E8B_2F51;
const _: () = assert!(SCATTER.wrapping_mul(UNSCATTER) == 1);

/// The variables that are in play: free ones, and those at a bound that leave it or nearly do.
#[derive(Default)]
pub(super) struct Candidates {
    free: Vec<usize>,
    /// Sort keys: the larger, the more eager to move.
    rising: Vec<u64>,
    falling: Vec<u64>,
    slack: f64,
}

#[inline(always)]
fn key(at: usize, eagerness: f64) -> u64 {
    u64::from((eagerness as f32).to_bits()) << 32 | u64::from((at as u32).wrapping_mul(SCATTER))
}

fn position(key: u64) -> usize {
    (key as u32).wrapping_mul(UNSCATTER) as usize
}

/// The slopes beyond which a variable is in play, and the scale of its eagerness.
fn thresholds(state: &State, extremes: Extremes, slack: f64) -> (f64, f64, f64) {
    let Extremes { up, down } =
        if state.intercept { extremes } else { Extremes { up: 0.0, down: 0.0 } };
    (down - slack, up + slack, state.violation(extremes).recip())
}

impl Candidates {
    /// Finds them, counting those within `slack` of leaving their bound.
    pub(super) fn find(&mut self, state: &State, extremes: Extremes, slack: f64) {
        let (floor, ceiling, scale) = thresholds(state, extremes, slack);
        let n = state.slopes.len();
        self.slack = slack;
        self.free.resize(n, 0);
        self.rising.resize(n, 0);
        self.falling.resize(n, 0);
        // Which list a variable joins is unpredictable, so each is written and then kept or not.
        let (mut n_free, mut n_rising, mut n_falling) = (0, 0, 0);
        for (at, (gradient, slopes)) in state.gradient.iter().zip(&state.slopes).enumerate() {
            let (rise, fall) = (gradient + slopes.up - floor, ceiling - (gradient + slopes.down));
            if rise <= 0.0 && fall <= 0.0 {
                continue;
            }
            let free = slopes.up == slopes.down;
            self.free[n_free] = at;
            self.rising[n_rising] = key(at, rise * scale);
            self.falling[n_falling] = key(at, fall * scale);
            n_free += usize::from(free);
            n_rising += usize::from(!free & (rise > 0.0));
            n_falling += usize::from(!free & (fall > 0.0));
        }
        self.free.truncate(n_free);
        self.rising.truncate(n_rising);
        self.falling.truncate(n_falling);
    }

    pub(super) fn len(&self) -> usize {
        self.free.len() + self.rising.len() + self.falling.len()
    }

    /// Whether the free variables alone nearly fill a working set.
    pub(super) fn crowded(&self) -> bool {
        self.free.len() > LARGEST_SET * 3 / 4
    }

    /// All of them, ascending.
    pub(super) fn all(&self) -> Vec<usize> {
        let bound = self.rising.iter().chain(&self.falling).map(|&key| position(key));
        ascending(bound.chain(self.free.iter().copied()).collect())
    }

    /// The next working set, ascending: the free variables and the most eager others. If the free
    /// ones are too many, the most eager of all, and some free ones of the `last` set.
    pub(super) fn working_set(
        &mut self,
        state: &State,
        extremes: Extremes,
        last: &[usize],
    ) -> Vec<usize> {
        let (mut set, room) = if self.crowded() {
            let (floor, ceiling, scale) = thresholds(state, extremes, self.slack);
            for &at in &self.free {
                let slope = state.gradient[at] + state.slopes[at].up;
                self.rising.push(key(at, ((slope - floor) * scale).max(0.0)));
                self.falling.push(key(at, ((ceiling - slope) * scale).max(0.0)));
            }
            let still_free = |at: &usize| state.slopes[*at].up == state.slopes[*at].down;
            let mut kept = Vec::from_iter(last.iter().copied().filter(still_free));
            // Another part of them each time.
            let turn = last.iter().fold(0_usize, |sum, at| sum.wrapping_add(*at));
            kept.sort_by_key(|&at| (at.wrapping_add(turn) as u32).wrapping_mul(SCATTER));
            kept.truncate(LARGEST_SET / 4);
            let room = LARGEST_SET - kept.len();
            (kept, room)
        } else {
            (self.free.clone(), LARGEST_SET - self.free.len())
        };
        let n_rising =
            self.rising.len().min((room / 2).max(room.saturating_sub(self.falling.len())));
        for (keys, count) in [(&mut self.rising, n_rising), (&mut self.falling, room - n_rising)] {
            if count < keys.len() {
                keys.select_nth_unstable_by(count, |a, b| b.cmp(a));
            }
            set.extend(keys.iter().take(count).map(|&key| position(key)));
        }
        ascending(set)
    }
}

fn ascending(mut set: Vec<usize>) -> Vec<usize> {
    set.sort_unstable();
    set.dedup();
    set
}
