//! Showing the training rows that speak for an answer and against it.

use etalon_bounds::{Estimate, Stability, StabilityModel};
use etalon_core::{Error as CoreError, Labels, OwnedSamples, Samples, Table};
use etalon_metrics::{Index, Metric, Neighbour};
use etalon_table::Encoding;

use crate::{Error, Model, Result};

const N_ROWS: usize = 3;
const N_COLUMNS: usize = 3;

/// Labelled rows, ready to explain a model's answers.
///
/// Distances are those of a k-NN model, and Euclidean on the encoded features for any other. They
/// show where a row lies; they are not that model's own arithmetic.
#[derive(Debug)]
pub struct Explainer {
    encoding: Encoding,
    metric: Metric,
    x: OwnedSamples,
    /// For each class, its rows and their index.
    classes: Vec<(Vec<usize>, Option<Index<'static>>)>,
    stability: StabilityModel,
}

/// The evidence on one row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// For the class in question.
    pub own: Side,
    /// For its rival.
    pub rival: Side,
    /// From 0 to 1; below 1/2, another class's rows are nearer. An estimate.
    pub margin: f64,
    /// An estimate of the chance that the class keeps the vote of the nearest rows if the other
    /// classes' rows were drawn afresh.
    pub stability: f64,
}

/// One class's nearest rows.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Side {
    /// Up to three, nearest first, by their position in the explainer's table.
    pub rows: Vec<Neighbour>,
    /// Up to three columns that make the distance to the nearest, each with its share of it.
    pub columns: Vec<(String, f64)>,
}

impl Explainer {
    /// Takes labelled rows, usually those that the model was fitted on.
    ///
    /// # Errors
    /// If the table or the labels do not suit the model.
    pub fn new(model: &Model, table: &Table, labels: &Labels) -> Result<Self> {
        let build = || {
            let (x, (metric, k)) = (model.encoding.transform(table)?, model.neighbourhood());
            CoreError::check_count("classes", model.classes.len(), labels.n_classes())?;
            let stability = Stability::new().metric(metric.clone()).tail(Estimate::Kde);
            let stability =
                stability.k(k.unwrap_or(1).min(labels.n_rows())).fit(x.view(), labels)?;
            let index = |rows: Vec<usize>| {
                let index =
                    (!rows.is_empty()).then(|| Index::owning(x.view().select(&rows), &metric));
                Ok((rows, index.transpose()?))
            };
            let classes =
                labels.rows_by_class().into_iter().map(index).collect::<Result<_, CoreError>>()?;
            Ok(Self { encoding: model.encoding.clone(), metric, x, classes, stability })
        };
        build().map_err(|error| Error::encoded(error, &model.encoding))
    }

    /// Explains each row of `table` as a member of its class in `own`, against its class in `rivals`.
    ///
    /// # Errors
    /// If the table does not suit the model, or there is not one known class of each kind per row.
    pub fn explain(
        &self,
        table: &Table,
        own: &[usize],
        rivals: &[usize],
    ) -> Result<Vec<Explanation>> {
        let explain = || {
            let x = self.encoding.transform(table)?;
            let sides = self.sides(x.view(), own, None)?.into_iter().zip(self.sides(
                x.view(),
                rivals,
                None,
            )?);
            let explained =
                sides.zip(self.stability.assess(x.view(), own)?).map(|((own, rival), firm)| {
                    Explanation { own, rival, margin: firm.margin, stability: firm.stability() }
                });
            Ok(explained.collect())
        };
        explain().map_err(|error| Error::encoded(error, &self.encoding))
    }

    /// For some of its own `rows`, the nearest other rows of the class that `classes` gives each.
    ///
    /// # Errors
    /// Unless the rows exist, and there is one known class for each.
    pub fn nearest_others(&self, rows: &[usize], classes: &[usize]) -> Result<Vec<Side>> {
        let x = self.x.view();
        if let Some(row) = rows.iter().find(|&&row| row >= x.n_rows()) {
            return Err(
                CoreError::parameter("a row", format_args!("below {}", x.n_rows()), row).into()
            );
        }
        Ok(self.sides(x.select(rows).view(), classes, Some(rows))?)
    }

    fn sides(
        &self,
        x: Samples<'_>,
        classes: &[usize],
        own_rows: Option<&[usize]>,
    ) -> Result<Vec<Side>, CoreError> {
        let classes = Labels::new(classes, self.classes.len())?;
        CoreError::check_count("classes to explain", x.n_rows(), classes.n_rows())?;
        let (mut sides, sources) = (vec![Side::default(); x.n_rows()], self.encoding.sources());
        let (mut query_scratch, mut row_scratch) = (Vec::new(), Vec::new());
        for (queries, (members, index)) in classes.rows_by_class().iter().zip(&self.classes) {
            let Some(index) = index else { continue };
            let found = index.nearest(x.select(queries).view(), (N_ROWS + 1).min(members.len()))?;
            for (&query, found) in queries.iter().zip(found.rows()) {
                let found = found.iter().map(|near| Neighbour { row: members[near.row], ..*near });
                let others = found.filter(|near| own_rows.is_none_or(|own| own[query] != near.row));
                let rows = Vec::from_iter(others.take(N_ROWS));
                let Some(nearest) = rows.first() else { continue };
                let pair = (
                    x.row(query, &mut query_scratch),
                    self.x.view().row(nearest.row, &mut row_scratch),
                );
                sides[query] = Side { columns: self.columns(pair, &sources)?, rows };
            }
        }
        Ok(sides)
    }

    fn columns(
        &self,
        (a, b): (&[f64], &[f64]),
        sources: &[&str],
    ) -> Result<Vec<(String, f64)>, CoreError> {
        // A metric that does not factorise is shown by the Euclidean differences.
        let parts = self.metric.factorise(a, b).or_else(|_| Metric::Euclidean.factorise(a, b))?;
        let features = Vec::from_iter(sources.iter().zip(&parts.contributions));
        let share = |run: &[(&&str, &f64)]| {
            (run[0].0.to_string(), run.iter().map(|f| f.1).sum::<f64>() / parts.distance)
        };
        let mut columns =
            Vec::from_iter(features.chunk_by(|a, b| a.0 == b.0).map(share).filter(|c| c.1 > 0.0));
        columns.sort_by(|a, b| b.1.total_cmp(&a.1));
        columns.truncate(N_COLUMNS);
        Ok(columns)
    }
}
