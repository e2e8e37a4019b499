//! The chance that a row wins its vote, when the k-th voter is given and the nearer ones are drawn.

/// Who wins a tied vote.
#[derive(Clone, Copy)]
pub(super) enum Ties {
    LowestClass,
    Won,
    Lost,
}

/// Counts draws as coefficients of polynomials, whose powers are votes.
pub(super) struct Odds {
    k: usize,
    ties: Ties,
    /// The classes other than the row's own among the nearer neighbours, and their rows.
    rivals: Vec<(u32, usize)>,
    product: Vec<f64>,
    factor: Vec<f64>,
}

/// The ways to draw 0, 1, ... of `n` rows, times `unit` for each row drawn.
fn ways(n: usize, unit: f64) -> impl Iterator<Item = f64> {
    (0..=n).scan(1.0, move |next, drawn| {
        let ways = *next;
        *next *= unit * (n - drawn) as f64 / (drawn + 1) as f64;
        Some(ways)
    })
}

impl Odds {
    pub(super) fn new(k: usize, ties: Ties) -> Self {
        Self { k, ties, rivals: Vec::new(), product: Vec::new(), factor: Vec::new() }
    }

    /// Writes the chance for each rank from k on, given the `classes` of the row's neighbours.
    pub(super) fn write_wins(&mut self, own: u32, classes: &[u32], wins: &mut [f64]) {
        self.rivals.clear();
        let mut n_own = 0;
        for (n_nearer, (&last, win)) in classes.iter().zip(wins).enumerate() {
            if n_nearer + 1 >= self.k {
                *win = self.win(own, last, n_own, n_nearer);
            }
            match self.rivals.iter_mut().find(|rival| rival.0 == last) {
                _ if last == own => n_own += 1,
                Some(rival) => rival.1 += 1,
                None => self.rivals.push((last, 1)),
            }
        }
    }

    fn win(&mut self, own: u32, last: u32, n_own: usize, n_nearer: usize) -> f64 {
        let (n_drawn, n_foreign) = (self.k - 1, n_nearer - n_own);
        if 2 * (n_foreign.min(n_drawn) + usize::from(last != own)) < self.k {
            return 1.0;
        }
        // Every complete draw has the same number of these factors; they keep the counts in range.
        let unit = n_drawn as f64 / n_nearer.max(1) as f64;
        let mut won = 0.0;
        for (own_drawn, own_ways) in ways(n_own, unit).enumerate().take(self.k) {
            let (votes, left) = (own_drawn + usize::from(last == own), n_drawn - own_drawn);
            if 2 * votes > self.k {
                won += own_ways * ways(n_foreign, unit).nth(left).unwrap_or(0.0);
            } else if votes > 0 && left <= n_foreign {
                won += own_ways * self.ways_to_lose(own, last, votes, left, unit);
            }
        }
        won / ways(n_nearer, unit).nth(n_drawn).unwrap_or(1.0)
    }

    /// The ways to draw `left` rivals so that each class of them loses to `votes`.
    fn ways_to_lose(&mut self, own: u32, last: u32, votes: usize, left: usize, unit: f64) -> f64 {
        let ties = self.ties;
        let most_drawn = |class: u32| {
            let wins_ties = match ties {
                Ties::LowestClass => class < own,
                Ties::Won => false,
                Ties::Lost => true,
            };
            votes.checked_sub(usize::from(wins_ties) + usize::from(class == last))
        };
        if last != own && most_drawn(last).is_none() {
            return 0.0;
        }
        self.product.clear();
        self.product.resize(left + 1, 0.0);
        self.product[0] = 1.0;
        for &(class, n_rows) in &self.rivals {
            self.factor.clear();
            self.factor.extend(ways(n_rows, unit).take(most_drawn(class).unwrap_or(0) + 1));
            for power in (1..=left).rev() {
                let terms = self.product[..=power].iter().rev().zip(&self.factor);
                self.product[power] = terms.map(|(a, b)| a * b).sum();
            }
        }
        self.product[left]
    }
}
