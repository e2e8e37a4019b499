//! Feature reduction with fractions of features allowed, by the dual simplex method.
//!
//! The least Σ z with every lead at least 1 and each z within its range is a lower bound. Rounding
//! cannot make it a false one: the method only proposes weights for the leads, and
//! [`Simplex::certify`] derives a bound that holds for any weights at all.

use etalon_metrics::simd::{dispatch, dot, level};

use super::problem::{Problem, Score};

/// Smaller violations and pivots are taken for rounding noise.
const NOISE: f64 = 1e-7;
/// Rounding errors build up, so the method starts afresh after this many pivots.
const LIFETIME: usize = 20_000;
/// The most violated leads that one pass over all of them brings under watch.
const NEW_PER_PASS: usize = 8;

/// One inequality ⟨a, z⟩ ≥ b.
#[derive(Clone, Copy, PartialEq)]
enum Limit {
    Floor(usize),
    Ceiling(usize),
    Lead(usize),
}

pub(super) struct Simplex {
    n: usize,
    /// Each lead's parts, scaled so that the largest is 1.
    parts: Vec<f64>,
    /// What each lead must reach, on that scale.
    needs: Vec<f64>,
    /// The leads that have been violated. The others are looked at only when these all hold.
    watched: Vec<usize>,
    /// The n inequalities that hold with equality.
    basis: Vec<Limit>,
    /// For each of those, how z moves when it alone is loosened by 1.
    edges: Vec<f64>,
    /// For each of those, its weight, which is at least 0.
    weights: Vec<f64>,
    pub(super) z: Vec<f64>,
    pivots: usize,
    pub(super) spent: u64,
}

/// A guaranteed bound on the size of any subset within the ranges.
pub(super) struct Certificate {
    pub(super) bound: f64,
    /// What taking each free feature adds to the bound; if negative, what leaving it out adds.
    pub(super) costs: Vec<f64>,
}

/// Whether each feature is taken, left out or still free.
pub(super) type Choices = [Option<bool>];

impl Simplex {
    pub(super) fn new<T: Score>(problem: &Problem<T>) -> Self {
        let (n, mut parts, mut needs) = (problem.n_features, Vec::new(), Vec::new());
        for lead in 0..problem.n_leads() {
            let row = (0..n).map(|feature| problem.column(feature)[lead].to_f64());
            let largest = row.clone().fold(1.0, |most, part| part.abs().max(most));
            parts.extend(row.map(|part| part / largest));
            needs.push(1.0 / largest);
        }
        let (watched, basis, edges, weights, z) = Default::default();
        Self { n, parts, needs, watched, basis, edges, weights, z, pivots: LIFETIME, spent: 0 }
    }

    fn restart(&mut self) {
        self.basis = (0..self.n).map(Limit::Floor).collect();
        self.edges = (0..self.n * self.n).map(|at| f64::from(at % (self.n + 1) == 0)).collect();
        // Slightly unequal costs keep the method from circling among equal solutions.
        self.weights = (0..self.n).map(|j| 1.0 + 1e-5 * (j as f64 * 0.618).fract()).collect();
        self.watched.clear();
        self.pivots = 0;
    }

    /// Pivots until z is optimal or its sum is above `enough`, for a limited number of steps.
    pub(super) fn solve(&mut self, choices: &Choices, enough: f64) -> Certificate {
        if self.pivots >= LIFETIME {
            self.restart();
        }
        dispatch!(level(), _ => {
            self.z = vec![0.0; self.n];
            for (&limit, edge) in self.basis.iter().zip(self.edges.chunks(self.n)) {
                let need = self.need(limit, choices);
                add_multiple(&mut self.z, need, edge);
            }
            for _ in 0..20 * self.n {
                if self.z.iter().sum::<f64>() > enough + 0.01 {
                    break;
                }
                let Some((shortfall, limit)) = self.most_violated(choices) else { break };
                if let Some(weights) = self.pivot(limit, shortfall, choices) {
                    return self.certify(&weights, choices);
                }
            }
            let weights = Vec::from_iter(self.basis.iter().copied().zip(self.weights.clone()));
            self.certify(&weights, choices)
        })
    }

    #[inline(always)]
    fn row(&self, lead: usize) -> &[f64] {
        &self.parts[lead * self.n..][..self.n]
    }

    #[inline(always)]
    fn need(&self, limit: Limit, choices: &Choices) -> f64 {
        match limit {
            Limit::Floor(feature) => f64::from(choices[feature] == Some(true)),
            Limit::Ceiling(feature) => -f64::from(choices[feature] != Some(false)),
            Limit::Lead(lead) => self.needs[lead],
        }
    }

    /// ⟨a, vector⟩.
    #[inline(always)]
    fn apply(&self, limit: Limit, vector: &[f64]) -> f64 {
        match limit {
            Limit::Floor(feature) => vector[feature],
            Limit::Ceiling(feature) => -vector[feature],
            Limit::Lead(lead) => dot(self.row(lead), vector),
        }
    }

    #[inline(always)]
    fn most_violated(&mut self, choices: &Choices) -> Option<(f64, Limit)> {
        let mut worst = (NOISE, None);
        let ranges =
            (0..self.n).flat_map(|feature| [Limit::Floor(feature), Limit::Ceiling(feature)]);
        for limit in ranges.chain(self.watched.iter().map(|&lead| Limit::Lead(lead))) {
            let shortfall = self.need(limit, choices) - self.apply(limit, &self.z);
            if shortfall > worst.0 {
                worst = (shortfall, Some(limit));
            }
        }
        self.spent += self.product_work(self.watched.len());
        if let (shortfall, Some(limit)) = worst {
            return Some((shortfall, limit));
        }
        let mut violated = Vec::new();
        for (lead, need) in self.needs.iter().enumerate() {
            let shortfall = need - dot(self.row(lead), &self.z);
            if shortfall > NOISE {
                violated.push((shortfall, lead));
            }
        }
        self.spent += self.product_work(self.needs.len());
        violated.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.watched.extend(violated.iter().take(NEW_PER_PASS).map(|(_, lead)| lead));
        violated.first().map(|&(shortfall, lead)| (shortfall, Limit::Lead(lead)))
    }

    /// Brings `limit` into the basis. If nothing can satisfy it, returns weights that show so.
    #[inline(always)]
    fn pivot(
        &mut self,
        limit: Limit,
        shortfall: f64,
        choices: &Choices,
    ) -> Option<Vec<(Limit, f64)>> {
        let (n, mut slopes) = (self.n, Vec::with_capacity(self.n));
        for edge in self.edges.chunks(n) {
            slopes.push(self.apply(limit, edge));
        }
        self.spent += self.product_work(2 * n);
        self.pivots += 1;
        // A settled feature sits at both ends of its range, so its weight may change sign.
        let settled =
            |limit| matches!(limit, Limit::Floor(j) | Limit::Ceiling(j) if choices[j].is_some());
        let ratio = |at: &usize| self.weights[*at] / slopes[*at];
        let blocking = (0..n).filter(|&at| slopes[at] > NOISE && !settled(self.basis[at]));
        let Some(leaving) = blocking.min_by(|a, b| ratio(a).total_cmp(&ratio(b))) else {
            let step = 2.0 * n as f64 / shortfall;
            let moved = (0..n).map(|at| (self.basis[at], self.weights[at] - step * slopes[at]));
            return Some(moved.chain([(limit, step)]).collect());
        };
        let step = ratio(&leaving);
        let edge =
            Vec::from_iter(self.edges[leaving * n..][..n].iter().map(|e| e / slopes[leaving]));
        add_multiple(&mut self.z, shortfall, &edge);
        for (at, other) in self.edges.chunks_mut(n).enumerate() {
            add_multiple(other, -slopes[at], &edge);
            self.weights[at] -= step * slopes[at];
            if self.weights[at] < 0.0 && settled(self.basis[at]) {
                self.basis[at] = self.basis[at].opposite();
                self.weights[at] *= -1.0;
                other.iter_mut().for_each(|entry| *entry *= -1.0);
            }
            self.weights[at] = self.weights[at].max(0.0);
        }
        self.edges[leaving * n..][..n].copy_from_slice(&edge);
        (self.basis[leaving], self.weights[leaving]) = (limit, step);
        None
    }

    /// For weights y ≥ 0 and a subset z that keeps every row, Σ z ≥ Σ z − Σ y (⟨a, z⟩ − b). The right
    /// side is linear in z, so its least value within the ranges is at hand.
    #[inline(always)]
    fn certify(&mut self, weights: &[(Limit, f64)], choices: &Choices) -> Certificate {
        let (mut costs, mut bound, mut total) = (vec![1.0; self.n], 0.0, 1.0);
        for &(limit, weight) in weights {
            if let Limit::Lead(lead) = limit
                && (0.0..1e100).contains(&weight)
            {
                add_multiple(&mut costs, -weight, self.row(lead));
                (bound, total) = (bound + weight * self.needs[lead], total + weight);
            }
        }
        for (cost, choice) in costs.iter().zip(choices) {
            bound += if choice.unwrap_or(*cost < 0.0) { *cost } else { 0.0 };
        }
        self.spent += self.product_work(2 * self.n);
        // There are n + 1 sums of up to n + 2 terms, whose magnitudes add up to at most `total`.
        let rounding = 4.0 * (self.n as f64 + 4.0).powi(2) * f64::EPSILON * total;
        Certificate { bound: bound - rounding, costs }
    }

    fn product_work(&self, rows: usize) -> u64 {
        (100 + 2 * self.n + rows * (4 + self.n / 12)) as u64
    }
}

impl Limit {
    fn opposite(self) -> Self {
        match self {
            Self::Floor(feature) => Self::Ceiling(feature),
            Self::Ceiling(feature) => Self::Floor(feature),
            lead => lead,
        }
    }
}

#[inline(always)]
fn add_multiple(sum: &mut [f64], factor: f64, vector: &[f64]) {
    if factor != 0.0 {
        for (sum, entry) in sum.iter_mut().zip(vector) {
            *sum += factor * entry;
        }
    }
}
