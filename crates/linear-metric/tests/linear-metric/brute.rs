//! Small tables, and the definitions applied to them directly.

use etalon_core::seeded_rng;
use etalon_linear_metric::{BitRows, Etalons, Labels, Ratio, Rule};
use rand::RngExt;

pub(crate) const RULES: [Rule; 2] = [Rule::Plain, Rule::Centred];

/// Answers as +1, −1 and 0.
pub(crate) type Row = Vec<i64>;

#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub(crate) rows: Vec<Row>,
    pub(crate) bits: BitRows<'static>,
    pub(crate) labels: Labels,
}

/// The largest sizes of random cases, and their shares of flipped and of missing answers.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) features: usize,
    pub(crate) classes: usize,
    pub(crate) rows: usize,
    pub(crate) noise: f64,
    pub(crate) missing: f64,
}

pub(crate) const GENERAL: Shape =
    Shape { features: 7, classes: 3, rows: 3, noise: 0.4, missing: 0.15 };
pub(crate) const COMPLETE_PAIR: Shape = Shape { classes: 2, missing: 0.0, ..GENERAL };

/// Noisy copies of one row per class. Half the cases are complete.
pub(crate) fn cases(count: u64, shape: Shape) -> impl Iterator<Item = Case> {
    (0..count).map(move |seed| {
        let mut rng = seeded_rng(seed);
        let (n, n_classes) =
            (rng.random_range(1..=shape.features), rng.random_range(2..=shape.classes));
        let (noise, missing) =
            (shape.noise * rng.random::<f64>(), shape.missing * (seed % 2) as f64);
        let (mut rows, mut ids) = (Vec::new(), Vec::new());
        for class in 0..n_classes {
            let original = Vec::from_iter((0..n).map(|_| if rng.random() { 1 } else { -1 }));
            for _ in 0..rng.random_range(1..=shape.rows) {
                let at = rng.random_range(0..=rows.len());
                let copy = original.iter().map(|&x| match rng.random_bool(missing) {
                    true => 0,
                    false if rng.random_bool(noise) => -x,
                    false => x,
                });
                rows.insert(at, copy.collect());
                ids.insert(at, class);
            }
        }
        Case::new(rows, Labels::new(ids, n_classes).unwrap())
    })
}

pub(crate) fn pack(rows: &[Row]) -> BitRows<'static> {
    let text = |row: &Row| String::from_iter(row.iter().map(|x| ['0', '?', '1'][(x + 1) as usize]));
    BitRows::parse(&Vec::from_iter(rows.iter().map(text)).join(" ")).unwrap()
}

/// All complete rows of `n` answers.
pub(crate) fn cube(n: usize) -> Vec<Row> {
    (0..1 << n).map(|mask| flipped(&vec![-1; n], mask)).collect()
}

pub(crate) fn flipped(row: &Row, mask: usize) -> Row {
    row.iter().enumerate().map(|(j, x)| if mask >> j & 1 == 1 { -x } else { *x }).collect()
}

pub(crate) fn members(mask: usize) -> Vec<usize> {
    (0..usize::BITS as usize).filter(|at| mask >> at & 1 == 1).collect()
}

/// The Hamming distance, in which a missing answer costs a half.
pub(crate) fn distance(x: &Row, y: &Row) -> f64 {
    let cost = |(a, b): (&i64, &i64)| if a * b == 0 { 0.5 } else { f64::from(a != b) };
    x.iter().zip(y).map(cost).sum()
}

pub(crate) fn close(exact: Ratio, value: f64) -> bool {
    (exact.to_f64() - value).abs() < 1e-9
}

impl Case {
    pub(crate) fn new(rows: Vec<Row>, labels: Labels) -> Self {
        Self { bits: pack(&rows), rows, labels }
    }

    /// Classes are parted by `|`.
    pub(crate) fn parse(text: &str) -> Self {
        let (mut rows, mut ids) = (Vec::new(), Vec::new());
        for (class, part) in text.split('|').enumerate() {
            for row in part.split_whitespace() {
                rows.push(row.chars().map(|c| "0?1".find(c).unwrap() as i64 - 1).collect());
                ids.push(class);
            }
        }
        Self::new(rows, Labels::new(ids, text.split('|').count()).unwrap())
    }

    pub(crate) fn etalons(&self, rule: Rule) -> Etalons<'_> {
        Etalons::new(&self.bits, &self.labels, rule).unwrap()
    }

    pub(crate) fn plain(&self) -> Etalons<'_> {
        self.etalons(Rule::Plain)
    }

    pub(crate) fn n(&self) -> usize {
        self.rows[0].len()
    }

    pub(crate) fn labelled(&self) -> impl Iterator<Item = (&Row, usize)> + Clone {
        self.rows.iter().zip(self.labels.ids().iter().copied())
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self::new(
            rows.iter().map(|&row| self.rows[row].clone()).collect(),
            self.labels.select(rows),
        )
    }

    /// The mean Hamming distance to each class, or a quarter of the squared distance to its mean.
    pub(crate) fn distances(&self, rule: Rule, x: &Row) -> Vec<f64> {
        Vec::from_iter(self.labels.rows_by_class().iter().map(|own| {
            let mean = |of: &dyn Fn(&Row) -> f64| {
                own.iter().map(|&row| of(&self.rows[row])).sum::<f64>() / own.len() as f64
            };
            let square = |j: usize| (x[j] as f64 - mean(&|row| row[j] as f64)).powi(2) / 4.0;
            match rule {
                _ if own.is_empty() => f64::INFINITY,
                Rule::Plain => mean(&|row| distance(x, row)),
                Rule::Centred => (0..x.len()).map(square).sum(),
            }
        }))
    }

    pub(crate) fn margin(&self, rule: Rule, x: &Row, class: usize) -> f64 {
        let mut distances = self.distances(rule, x);
        let own = distances.remove(class);
        distances.into_iter().fold(f64::INFINITY, f64::min) - own
    }

    pub(crate) fn recognises(&self, rule: Rule, x: &Row, class: usize) -> bool {
        self.margin(rule, x, class) > 1e-9
    }

    pub(crate) fn decide(&self, rule: Rule, x: &Row) -> Option<usize> {
        (0..self.labels.n_classes()).find(|&class| self.recognises(rule, x, class))
    }

    pub(crate) fn is_weak(&self, rule: Rule) -> bool {
        self.labelled().all(|(x, class)| self.recognises(rule, x, class))
    }

    /// By all triples of rows.
    pub(crate) fn is_strong(&self) -> bool {
        self.labelled().all(|(x, class)| {
            let to = |own: bool| {
                let rows = self.labelled().filter(move |(_, other)| (*other == class) == own);
                rows.map(|(row, _)| distance(x, row))
            };
            to(true).fold(0.0, f64::max) < to(false).fold(f64::INFINITY, f64::min)
        })
    }

    /// Every table with at most `flips` flips in each row.
    pub(crate) fn damaged(&self, flips: usize) -> Vec<Self> {
        let mut tables = vec![Vec::new()];
        for row in &self.rows {
            let longer = |table: &Vec<Row>| {
                Vec::from_iter(near(row, flips).map(|row| [table.clone(), vec![row]].concat()))
            };
            tables = tables.iter().flat_map(longer).collect();
        }
        tables.into_iter().map(|rows| Self::new(rows, self.labels.clone())).collect()
    }
}

/// Every copy of `row` with at most `flips` flips.
pub(crate) fn near(row: &Row, flips: usize) -> impl Iterator<Item = Row> {
    let masks = (0..1_usize << row.len()).filter(move |mask| mask.count_ones() as usize <= flips);
    masks.map(|mask| flipped(row, mask))
}
