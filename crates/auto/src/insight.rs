//! Pictures of a labelled table as a model sees it, each from a sample of bounded size.

use etalon_core::{Error as CoreError, Labels, OwnedSamples, Scores, Table, sample_rows};
use etalon_density::{Bandwidth, ClassShape, Grid, Multiscale, ShapeMaps, Univariate};
use etalon_metrics::{CompleteCrossValidation, Index};

use crate::{Error, Model, Result};

/// Few enough to be quick, and enough for a picture.
const SAMPLE: usize = 3000;
/// The multiplications that weighing the columns may take.
const WEIGHING_WORK: usize = 100_000_000_000;

/// Labelled rows in a model's encoding. All that it gives is an estimate, meant for a person's eyes.
#[derive(Debug)]
pub struct Insight<'a> {
    model: &'a Model,
    /// The sample's rows in the table that was given.
    rows: Vec<usize>,
    table: Table,
    x: OwnedSamples,
    labels: Labels,
}

/// The densities of a row's distance to the nearest other row, on one grid.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DistanceLaws {
    /// To a row of its own class.
    pub own: Grid,
    /// To a row of any other class.
    pub foreign: Grid,
}

/// How the decision between two classes at one row varies with the bandwidths.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CloseCall {
    /// The row, counting from 0. It has the first class, and is left out of the densities.
    pub row: usize,
    /// The maps, for spherical windows.
    pub maps: ShapeMaps,
}

impl<'a> Insight<'a> {
    /// Takes a seeded sample of the rows.
    ///
    /// # Errors
    /// If the table does not suit the model or the labels.
    pub fn new(model: &'a Model, table: &Table, labels: &Labels, seed: u64) -> Result<Self> {
        CoreError::check_count("labels", table.n_rows(), labels.n_rows())?;
        let rows = sample_rows(table.n_rows(), SAMPLE, seed);
        let (table, labels) = (table.select(&rows), labels.select(&rows));
        let x = model.encoding.transform(&table);
        let x = x.map_err(|error| Error::encoded(error, &model.encoding))?;
        Ok(Self { model, rows, table, x, labels })
    }

    /// The error of the nearest-neighbour rule at growing numbers of training rows, each the mean
    /// over all training sets of that size. It is empty if there are under 20 rows.
    ///
    /// # Errors
    /// If a distance overflows.
    pub fn learning_curve(&self) -> Result<Vec<(usize, f64)>> {
        let n_rows = self.rows.len();
        if n_rows < 20 {
            return Ok(Vec::new());
        }
        let validation = CompleteCrossValidation::new().smallest_training(n_rows / 10);
        let curve = validation.run(self.x.view(), &self.labels)?;
        let sizes = (2..=20).map(|twentieths| (n_rows * twentieths / 20).min(n_rows - 1));
        sizes.map(|size| Ok((size, curve.error(size)?))).collect()
    }

    /// `None` unless there are two classes, and the distances vary.
    ///
    /// # Errors
    /// If a distance overflows.
    pub fn distance_laws(&self) -> Result<Option<DistanceLaws>> {
        let (x, metric) = (self.x.view(), self.model.neighbourhood().0);
        let (mut own, mut foreign) = (Vec::new(), Vec::new());
        for (class, members) in self.labels.rows_by_class().iter().enumerate() {
            let others = (0..x.n_rows()).filter(|&row| self.labels.ids()[row] != class);
            let (members, others) = (x.select(members), x.select(&Vec::from_iter(others)));
            if members.view().n_rows() > 1 && others.view().n_rows() > 0 {
                let found = Index::owning(others, &metric)?.nearest(members.view(), 1)?;
                foreign.extend(found.rows().map(|nearest| nearest[0].distance));
                let found = Index::owning(members, &metric)?.nearest_held_out(1, None)?;
                own.extend(found.rows().map(|nearest| nearest[0].distance));
            }
        }
        // The farthest few would squeeze all others into a corner.
        let mut all = [&own[..], &foreign].concat();
        all.sort_by(f64::total_cmp);
        let end = all.get(all.len() * 49 / 50).map_or(0.0, |far| 1.2 * far);
        let law = |distances: &[f64]| {
            let smooth = Univariate::gaussian(distances, Bandwidth::Fixed(end / 50.0));
            smooth.and_then(|smooth| smooth.grid(0.0, end, 120)).ok()
        };
        Ok(law(&own).zip(law(&foreign)).map(|(own, foreign)| DistanceLaws { own, foreign }))
    }

    /// The row of the `first` class that `probabilities` find hardest to tell from the `second`.
    /// `None` if the sample has under five rows of either, or over 1,000 features.
    ///
    /// # Errors
    /// If the probabilities are not those of the table's rows and classes.
    pub fn close_call(
        &self,
        probabilities: &Scores,
        first: usize,
        second: usize,
    ) -> Result<Option<CloseCall>> {
        CoreError::check_count("classes", self.labels.n_classes(), probabilities.n_classes())?;
        if self.rows.last().is_some_and(|&last| last >= probabilities.n_rows()) {
            return Err(Error::data("there are fewer probabilities than rows"));
        }
        let by_class = self.labels.rows_by_class();
        let narrow = self.x.view().n_features() <= 1000;
        let enough = |class: usize| by_class.get(class).filter(|rows| narrow && rows.len() >= 5);
        let (Some(own), Some(rivals)) = (enough(first), enough(second)) else { return Ok(None) };
        let lead = |&at: &usize| {
            let p = probabilities.row(self.rows[at]);
            (p[first] / p[second]).ln().abs()
        };
        let mut rows = own.clone();
        rows.sort_by(|a, b| lead(a).total_cmp(&lead(b)));
        let (closest, n_own) = (rows.remove(0), rows.len());
        rows.extend(rivals);
        let sides = Vec::from_iter((0..rows.len()).map(|at| usize::from(at >= n_own)));
        let (x, densities) = (self.x.view(), Multiscale::new().shapes([ClassShape::Spherical]));
        let densities = densities.fit(x.select(&rows).view(), &Labels::new(sides, 2)?)?;
        // Rows that are all equal have no maps.
        let maps = densities.maps(x.row(closest, &mut Vec::new()), 0, 1).ok();
        let maps = maps.and_then(|maps| maps.shapes.into_iter().next());
        Ok(maps.map(|maps| CloseCall { row: self.rows[closest], maps }))
    }

    /// Each column with how much of a row's probability moves, on average, when its cell is taken
    /// from another row; the largest first. It is empty if the model is too large to try them all.
    ///
    /// # Errors
    /// If a number overflows.
    pub fn column_weights(&self) -> Result<Vec<(String, f64)>> {
        let Model { encoding, .. } = self.model;
        let per_row = self.model.n_rows_held() * (encoding.n_features() + 30);
        let affordable = WEIGHING_WORK / (per_row * encoding.columns().len());
        if affordable < 30 {
            return Ok(Vec::new());
        }
        let rows = sample_rows(self.rows.len(), affordable.min(500), 0);
        let table = self.table.select(&rows).with_columns(encoding.columns())?;
        let mut donors = Vec::from_iter(0..rows.len());
        rand::seq::SliceRandom::shuffle(&mut donors[..], &mut etalon_core::seeded_rng(0));
        let (donors, before) = (table.select(&donors), self.model.table_probabilities(&table)?);
        let weigh = |(swapped, name): (usize, &String)| -> Result<(String, f64)> {
            let columns = table.names().iter().enumerate().map(|(at, name)| {
                (name.clone(), if at == swapped { &donors } else { &table }.columns()[at].clone())
            });
            let after = self.model.table_probabilities(&Table::new(columns)?)?;
            let moved = before.values().iter().zip(after.values()).map(|(a, b)| (a - b).abs());
            Ok((name.clone(), moved.sum::<f64>() / (2 * rows.len()) as f64))
        };
        let mut weights =
            table.names().iter().enumerate().map(weigh).collect::<Result<Vec<_>>>()?;
        weights.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(weights)
    }
}
