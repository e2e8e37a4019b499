//! The pages of `fit`, `audit` and `evaluate`.

use anyhow::Result;
use etalon::auto::{Fit, Insight, Model};
use etalon::confidence::{Audit, Evaluation};
use etalon::table::Sheet;
use etalon::{Labels, Scores};

use super::{Body, Figure, Page, Section, chart, tables};
use crate::commands::evaluate::Measured;
use crate::input::{Labelled, Training};
use crate::summary::Summary;
use crate::wording::{self, count, percent};

/// Probabilities for labelled rows that the model had not seen.
struct Judged<'a> {
    sheet: &'a Sheet,
    classes: &'a [String],
    labels: &'a Labels,
    probabilities: &'a Scores,
    evaluation: &'a Evaluation,
    insight: Insight<'a>,
}

pub(crate) fn fit(
    training: &Training,
    fit: &Fit,
    test: Option<&Measured>,
    summary: &Summary,
    seed: u64,
) -> Result<Page> {
    let (mut page, judged) =
        (Page::new("fit", training.sheet.file(), summary), Judged::held_out(training, fit, seed)?);
    page.verdict.push(format!("Expect {} on new rows like these.", judged.headline()));
    page.verdict.push(judged.against_guessing() + &answers(&fit.model)?);
    page.verdict.extend(test.filter(|test| test.shift.is_shifted()).map(|test| {
        let error = percent(test.evaluation.error.rate());
        format!("The test file is not like these rows. Its error is {error}, and no promise holds for it.")
    }));
    page.summary
        .lines
        .extend(training.data.notes.iter().chain(&fit.notes).map(|note| ("Note", note.clone())));
    page.sections.extend(judged.results()?);
    page.sections.extend(tables::candidates(fit));
    // The curve takes rows as independent, which those of one group are not.
    if training.data.groups.is_none() {
        page.sections.extend(judged.learning_curve()?);
    }
    page.sections.extend(judged.geometry()?);
    page.sections.extend(tables::suspects(&Audit::new(&fit.held_out, judged.labels)?, training));
    Ok(page)
}

pub(crate) fn audit(
    training: &Training,
    fit: &Fit,
    audit: &Audit,
    summary: &Summary,
    seed: u64,
) -> Result<Page> {
    let (mut page, judged) = (
        Page::new("audit", training.sheet.file(), summary),
        Judged::held_out(training, fit, seed)?,
    );
    let n_plain = audit.disputed().filter(|suspect| suspect.label_probability < 0.05).count();
    let (rows, n_disputed) = (count(judged.labels.n_rows(), "row"), audit.disputed().count());
    page.verdict
        .push(format!("The label looks wrong in {} of {rows}.", wording::number(n_disputed)));
    page.verdict.push(format!(
        "In {} it has under a 5% chance of being right. The model errs too, so check a row before \
         you change it.",
        count(n_plain, "row")
    ));
    page.sections.extend(tables::suspects(audit, training));
    page.sections.extend(judged.results()?);
    page.sections.extend(judged.geometry()?);
    Ok(page)
}

pub(crate) fn evaluate(
    model: &Model,
    data: &Labelled,
    measured: &Measured,
    seed: u64,
) -> Result<Page> {
    let Labelled { sheet, table, classes, labels, .. } = data;
    let Measured { probabilities, evaluation, shift, summary } = measured;
    let insight = Insight::new(model, table, labels, seed)?;
    let judged = Judged { sheet, classes, labels, probabilities, evaluation, insight };
    let mut page = Page::new("evaluate", sheet.file(), summary);
    page.verdict.push(format!("The model has {} on these rows.", judged.headline()));
    let expected = percent(model.held_out_error().rate());
    page.verdict.push(judged.against_guessing() + &match shift.is_shifted() {
        true => format!(" These rows lie away from the training data, so neither the {expected} expected in training nor any promise holds for them."),
        false => format!(" In training, {expected} was expected."),
    });
    page.sections.extend(judged.results()?);
    page.sections.extend(judged.geometry()?);
    Ok(page)
}

/// The first of the usual error rates that lies below the model's own and that it can promise.
fn answers(model: &Model) -> Result<String> {
    let error = model.held_out_error().rate();
    for rate in [0.001, 0.01, 0.02, 0.05, 0.1, 0.2].into_iter().filter(|&rate| rate < error) {
        let share = model.promises().abstention(rate)?.estimated_share();
        if share >= 0.5 {
            let basis = wording::basis(model.promises().basis());
            let (share, rate) = (percent(share), wording::chosen(rate));
            return Ok(format!(
                " If it answers only the surest {share} of rows, then with 95% confidence at most {rate} of its answers are wrong ({basis})."
            ));
        }
    }
    Ok(String::new())
}

impl<'a> Judged<'a> {
    fn held_out(Training { sheet, data }: &'a Training, fit: &'a Fit, seed: u64) -> Result<Self> {
        let (classes, labels) = (&data.classes, &data.labels);
        let insight = Insight::new(&fit.model, &data.features, labels, seed)?;
        let (probabilities, evaluation) = (&fit.held_out, &fit.evaluation);
        Ok(Self { sheet, classes, labels, probabilities, evaluation, insight })
    }

    fn headline(&self) -> String {
        let (error, (low, high)) = (self.evaluation.error.rate(), self.evaluation.error.interval());
        format!("{} wrong answers ({} to {})", percent(error), percent(low), percent(high))
    }

    fn against_guessing(&self) -> String {
        let commonest = self.labels.counts().into_iter().max().unwrap_or(0);
        let guessing = 1.0 - commonest as f64 / self.labels.n_rows() as f64;
        let doubt = match self.evaluation.error.interval().1 < guessing {
            true => "",
            false => ", so the model has not shown that it beats guessing",
        };
        format!("Always naming the commonest class would get {} wrong{doubt}.", percent(guessing))
    }

    /// What the probabilities get right and wrong.
    fn results(&self) -> Result<[Section; 3]> {
        let Evaluation { reliability, answered, .. } = self.evaluation;
        let outcomes = self.labels.ids().iter().copied().zip(self.probabilities.best());
        // A handful of rows would make the line jump by chance.
        let bins = reliability.iter().filter(|bin| bin.rows >= 10.min(self.labels.n_rows() / 10));
        let observed = ("observed", bins.map(|bin| (bin.confidence, bin.accuracy)).collect());
        let lines = [("ideal", vec![(0.0, 0.0), (1.0, 1.0)]), observed];
        let reliability = chart::lines(
            ("stated confidence", chart::percent),
            ("right answers", chart::percent),
            &lines,
        )?;
        let steps = [("", answered.iter().map(|step| (step.share, step.error)).collect())];
        let answered = chart::lines(
            ("rows answered, surest first", chart::percent),
            ("their error", chart::percent),
            &steps,
        )?;
        Ok([
            Section::new(
                "Reliability",
                "Confidence can be taken at its word where the two lines meet.",
                Body::figure(reliability),
            ),
            Section::new(
                "Error against answered share",
                "What is gained by leaving the least sure rows to a person.",
                Body::figure(answered),
            ),
            tables::confusions(outcomes, self.classes, self.classes.len()).wide(true),
        ])
    }

    fn learning_curve(&self) -> Result<Option<Section>> {
        let points = self.insight.learning_curve()?;
        if points.is_empty() {
            return Ok(None);
        }
        let line = [("", points.iter().map(|&(rows, error)| (rows as f64, error)).collect())];
        let svg = chart::lines(("training rows", chart::plain), ("error", chart::percent), &line)?;
        let caption = "The nearest-neighbour rule's error over all training sets of each size. \
                       While it still falls, more rows should help.";
        Ok(Some(Section::new("Learning curve", caption, Body::figure(svg))))
    }

    /// How the rows lie, and which columns part them.
    fn geometry(&self) -> Result<impl Iterator<Item = Section>> {
        let columns = tables::columns(&self.insight.column_weights()?);
        Ok([self.distance_laws()?, self.bandwidth_maps()?, columns].into_iter().flatten())
    }

    fn distance_laws(&self) -> Result<Option<Section>> {
        let Some(laws) = self.insight.distance_laws()? else { return Ok(None) };
        let lines = [("own class", laws.own), ("another class", laws.foreign)]
            .map(|(name, law)| (name, law.points.into_iter().zip(law.densities).collect()));
        let svg = chart::lines(
            ("distance to the nearest row", chart::plain),
            ("density", chart::plain),
            &lines,
        )?;
        let caption = "The less the two overlap, the easier the classes are to tell apart.";
        Ok(Some(Section::new("Own and foreign distances", caption, Body::figure(svg))))
    }

    fn bandwidth_maps(&self) -> Result<Option<Section>> {
        let Some(worst) = self.evaluation.confusions.first() else { return Ok(None) };
        let found = self.insight.close_call(self.probabilities, worst.actual, worst.predicted)?;
        let Some(call) = found else { return Ok(None) };
        let (maps, [first, second]) =
            (&call.maps, [worst.actual, worst.predicted].map(|class| &self.classes[class]));
        let least = maps.error.iter().copied().fold(1.0, f64::min);
        let figure = |caption: String, value: &dyn Fn(usize) -> f64| -> Result<Figure> {
            Ok(Figure { caption, svg: chart::map(maps.bandwidths.len(), value)? })
        };
        let figures = vec![
            figure(format!("Error of the pair: darkest at {}", percent(least)), &|at| {
                ((least + 0.01) / (maps.error[at] + 0.01)).powi(2)
            })?,
            figure("Posterior at this row".into(), &|at| 2.0 * maps.posterior[at] - 1.0)?,
            figure("Pi-value: how sure that is".into(), &|at| 2.0 * maps.pi_value[at] - 1.0)?,
        ];
        let caption = format!(
            "Row {} is a close call between {first} (blue) and {second} (orange). The window on {first} \
             widens upward, and that on {second} to the right. A decision holds across scales if it \
             keeps its colour wherever the first map is dark.",
            self.sheet.row_number(call.row)
        );
        Ok(Some(Section::new("Bandwidth maps", caption, Body::Figures(figures)).wide(true)))
    }
}
