//! The crates' operations that are timed. A name ends with the rows that it takes in place of all.

use anyhow::Result;
use etalon_adaptive::{Adaptive, Method};
use etalon_benches::data::Split;
use etalon_benches::shapes::write_csv;
use etalon_bounds::{DensityRatio, Estimate, Normaliser, Stability};
use etalon_confidence::{Audit, Basis, CrossFit, Evaluation, Novelty, Promises, conflicting_rows};
use etalon_core::{Classifier, Folds, Groups, Labels, Learner, Samples, Standardiser};
use etalon_density::{
    Bandwidth, Kde, Multiscale, NadarayaWatson, Shape, Univariate, Window, ladder,
};
use etalon_kernel_learning::{Grid, Kernel, Loss, Ridge, Svm, Svr, libsvm};
use etalon_linear_metric::{
    BitRows, Etalons, LinearMetric, Pipeline, Potential, Potentials, Reducer, Rule, Strength,
};
use etalon_metrics::{CompleteCrossValidation, Index, Knn, Metric, Whitening, pairwise};
use etalon_table::{Dataset, Encoding, Format, Reader, Roles, Scale, Writer};

use crate::bench::{Bench, answers, first, targets, time, two_classes};

type Operation = fn(&Bench) -> Result<()>;

pub(crate) const OPERATIONS: &[(&str, Operation)] = &[
    // core and table
    ("Standardiser", |b| time(|| Ok(Standardiser::fit(b.x())?.transform(b.x())?))),
    ("Folds, with groups", |b| {
        let groups = Groups::new(&Vec::from_iter((0..b.labels().n_rows()).map(|row| row / 3)));
        time(|| Ok(Folds::new(b.labels(), Some(&groups), 5, 0)?.iter().count()))
    }),
    ("Reader, to a Dataset", |b| {
        let file = tempfile::NamedTempFile::new()?;
        write_csv(&b.all, file.path())?;
        time(|| {
            Ok(Reader::open(file.path(), &Format::default())?
                .read_all()?
                .dataset(&Roles::default())?)
        })
    }),
    ("Encoding", |b| {
        let data = Dataset::numbered(b.x(), b.labels())?;
        time(|| Ok(Encoding::fit(&data.features, Scale::Auto)?.0.transform(&data.features)?))
    }),
    ("Writer", |b| {
        time(|| {
            let (mut writer, mut scratch) = (Writer::new(std::io::sink()), Vec::new());
            for row in 0..b.x().n_rows() {
                b.x().row(row, &mut scratch).iter().try_for_each(|&value| writer.number(value))?;
                writer.end_row()?;
            }
            Ok(())
        })
    }),
    // metrics
    ("Pairwise matrix: few, some", |b| {
        time(|| Ok(pairwise(b.few.x.view(), b.some.x.view(), &Metric::Euclidean)?))
    }),
    ("Whitening", |b| time(|| Ok(Whitening::fit(b.x())?.transform(b.x())?))),
    ("Index, nearest by Manhattan", |b| {
        time(|| Ok(Index::new(b.x(), &Metric::Manhattan)?.nearest(b.test.x.view(), 5)?))
    }),
    ("Index, nearest by cosine", |b| {
        time(|| Ok(Index::new(b.x(), &Metric::Cosine)?.nearest(b.test.x.view(), 5)?))
    }),
    ("Index, within: few", |b| {
        time(|| Ok(Index::new(b.x(), &Metric::Euclidean)?.within(b.few.x.view(), 1.0)?))
    }),
    ("Index, nearest held out", |b| {
        time(|| Ok(Index::new(b.x(), &Metric::Euclidean)?.nearest_held_out(5, None)?))
    }),
    ("Knn, fit and predict", |b| {
        time(|| Ok(Knn::new().fit(b.x(), b.labels())?.predict(b.test.x.view())?))
    }),
    ("Knn, leave one out", |b| {
        time(|| Ok(Knn::new().leave_one_out(b.x(), b.labels(), None)?.scores(5)?))
    }),
    ("Knn, sampled leave one out", |b| {
        time(|| Ok(Knn::new().sampled_leave_one_out(b.x(), b.labels(), 1000, 0)?))
    }),
    ("Knn, shallow estimate: few", |b| {
        time(|| Ok(Knn::new().k(1).shallow_error_estimate(b.few.x.view(), &b.few.labels, 10, 0)?))
    }),
    ("CompleteCrossValidation", |b| {
        time(|| {
            Ok(CompleteCrossValidation::new().k(1).run(b.x(), b.labels())?.compactness_profile())
        })
    }),
    ("Metric, mean depth", |b| time(|| Ok(Metric::Euclidean.mean_depth(b.x(), 10_000, 0)?))),
    // confidence
    ("CrossFit, calibrate", |b| {
        let scores = b.probabilities(0)?;
        time(|| Ok(CrossFit::new().calibrate(&scores, b.labels(), None)?))
    }),
    ("CrossFit, blend", |b| {
        let scores = [b.probabilities(0)?, b.probabilities(1)?, b.probabilities(2)?];
        time(|| Ok(CrossFit::new().blend(&scores, b.labels(), None)?))
    }),
    ("Promises, abstention and sets", |b| {
        let scores = b.probabilities(0)?;
        time(|| {
            let promises = Promises::fit(&scores, b.labels(), None, Basis::Exact)?;
            Ok((
                promises.abstention(0.3)?.predict(&scores)?,
                promises.sets_per_class(0.9)?.predict(&scores)?,
            ))
        })
    }),
    ("Evaluation and Audit", |b| {
        let scores = b.probabilities(0)?;
        time(|| Ok((Evaluation::new(&scores, b.labels(), None)?, Audit::new(&scores, b.labels())?)))
    }),
    ("Conflicting rows", |b| time(|| Ok(conflicting_rows(b.x(), b.labels())?))),
    ("Novelty", |b| {
        let distances = Vec::from_iter(b.probabilities(0)?.rows().map(|row| row[0]));
        time(|| {
            let novelty = Novelty::fit(&distances, None)?;
            Ok((novelty.p_values(&distances)?, novelty.shift(&distances)?))
        })
    }),
    // kernel-learning
    ("Svm, fit and predict: some", |b| {
        time(|| Ok(Svm::new().fit(b.some.x.view(), &b.some.labels)?.predict(b.test.x.view())?))
    }),
    ("Svm, linear: some", |b| {
        time(|| {
            Ok(Svm::new()
                .kernel(Kernel::Linear)
                .fit(b.some.x.view(), &b.some.labels)?
                .predict(b.test.x.view())?)
        })
    }),
    ("Svm, logistic, two classes: some", |b| {
        time(|| Ok(Svm::new().loss(Loss::Logistic).fit(b.some.x.view(), &two_classes(&b.some)?)?))
    }),
    ("Svm, search, two classes: 5,000 rows", |b| {
        let rows = first(&b.all, 5000);
        time(|| {
            Ok(Svm::new().search(rows.x.view(), &two_classes(&rows)?, None, &Grid::new())?.best())
        })
    }),
    ("Svr: some", |b| {
        time(|| Ok(Svr::new().fit(b.some.x.view(), &targets(&b.some))?.predict(b.test.x.view())?))
    }),
    ("Model files of LIBSVM: some", |b| {
        let model = Svm::new().fit(b.some.x.view(), &two_classes(&b.some)?)?;
        time(|| {
            Ok(libsvm::read_classifier(
                &libsvm::write_classifier(&model, &[0, 1])?,
                b.x().n_features(),
            )?)
        })
    }),
    ("Ridge, on a basis of 1,000: some", |b| {
        time(|| {
            Ok(Ridge::new()
                .basis(1000)
                .fit(b.some.x.view(), &b.some.labels)?
                .predict(b.test.x.view())?)
        })
    }),
    ("Ridge, leave one out: 5,000 rows", |b| {
        let rows = first(&b.all, 5000);
        time(|| Ok(Ridge::new().leave_one_out(rows.x.view(), &targets(&rows), None)?))
    }),
    ("Ridge, linear", |b| {
        time(|| {
            Ok(Ridge::new()
                .kernel(Kernel::Linear)
                .fit(b.x(), b.labels())?
                .predict(b.test.x.view())?)
        })
    }),
    ("Ridge, feature scales: 2,000 rows", |b| {
        let rows = first(&b.all, 2000);
        time(|| Ok(Ridge::new().feature_rounds(2).fit(rows.x.view(), &rows.labels)?))
    }),
    // density
    ("Kde: few", |b| time(|| Ok(Kde::new().fit(b.x())?.log_density(b.few.x.view())?))),
    ("Kde, diagonal, 33 bandwidths: few", |b| {
        time(|| {
            Ok(Kde::new()
                .shape(Shape::Diagonal)
                .fit(b.x())?
                .family(b.few.x.view(), &ladder(4.0, 33))?)
        })
    }),
    ("Kde, diagonal, Epanechnikov: few", |b| {
        time(|| {
            Ok(Kde::new()
                .shape(Shape::Diagonal)
                .window(Window::Epanechnikov)
                .fit(b.x())?
                .log_density(b.few.x.view())?)
        })
    }),
    ("Kde, diagonal, weighted: few", |b| {
        let weights = Vec::from_iter(targets(&b.all).iter().map(|target| target + 1.0));
        time(|| {
            Ok(Kde::new()
                .shape(Shape::Diagonal)
                .weights(weights)
                .fit(b.x())?
                .log_density(b.few.x.view())?)
        })
    }),
    ("Kde, diagonal, by likelihood", |b| {
        time(|| {
            Ok(Kde::new().shape(Shape::Diagonal).bandwidth(Bandwidth::LeaveOneOut).fit(b.x())?)
        })
    }),
    ("Kde, diagonal, sample", |b| {
        time(|| Ok(Kde::new().shape(Shape::Diagonal).fit(b.x())?.sample(b.x().n_rows(), 0)?))
    }),
    ("Univariate, of all values", |b| {
        time(|| {
            let law = Univariate::gaussian(b.x().values(&mut Vec::new()), Bandwidth::RuleOfThumb)?;
            Ok((law.grid(-5.0, 5.0, 1024)?, law.mode(), law.cdf(0.0)))
        })
    }),
    ("NadarayaWatson: few", |b| {
        time(|| Ok(NadarayaWatson::new().fit(b.x(), b.labels())?.predict(b.few.x.view())?))
    }),
    ("Multiscale: some", |b| {
        time(|| {
            Ok(Multiscale::new().fit(b.some.x.view(), &b.some.labels)?.predict(b.few.x.view())?)
        })
    }),
    // bounds
    ("Stability: few", |b| {
        time(|| {
            Ok(Stability::new()
                .fit(b.x(), b.labels())?
                .assess(b.few.x.view(), b.few.labels.ids())?)
        })
    }),
    ("Stability, KDE, leave one out: some", |b| {
        time(|| {
            Ok(Stability::new().tail(Estimate::Kde).leave_one_out(
                b.some.x.view(),
                &b.some.labels,
                None,
            )?)
        })
    }),
    ("Normaliser: few", |b| {
        time(|| Ok(Normaliser::new().fit(b.x(), b.labels())?.predict(b.few.x.view())?))
    }),
    ("DensityRatio: few", |b| {
        time(|| Ok(DensityRatio::new().fit(b.x(), b.labels())?.predict(b.few.x.view())?))
    }),
    // linear-metric
    ("Pipeline, fit and held out", |b| {
        let data = Dataset::numbered(b.x(), b.labels())?;
        time(|| {
            let pipeline = Pipeline::new();
            Ok((
                pipeline.fit(&data.features, b.labels())?,
                pipeline.held_out(&data.features, b.labels(), None)?,
            ))
        })
    }),
    ("LinearMetric, and leave one out", |b| {
        let x = answers(&b.all)?;
        time(|| {
            let predicted = LinearMetric::new().fit(x.view(), b.labels())?.predict(x.view())?;
            Ok((predicted, LinearMetric::new().held_out(x.view(), b.labels(), None)?))
        })
    }),
    ("Etalons, separability", |b| {
        on_etalons(&b.all, &b.all.labels, |etalons| Ok(etalons.separability()?))
    }),
    ("Etalons, tolerance", |b| {
        on_etalons(&b.all, &b.all.labels, |etalons| Ok(etalons.tolerance()))
    }),
    ("Etalons, weak subset: some", |b| {
        on_etalons(&b.some, &b.some.labels, |etalons| Ok(etalons.separable_subset(Strength::Weak)?))
    }),
    ("Etalons, strong subset", |b| {
        on_etalons(&b.all, &b.all.labels, |etalons| Ok(etalons.separable_subset(Strength::Strong)?))
    }),
    ("Etalons, conditions, two classes", |b| {
        on_etalons(&b.all, &two_classes(&b.all)?, |etalons| Ok(etalons.sufficient_conditions()?))
    }),
    ("Etalons, worst margins, two classes: some", |b| {
        on_etalons(&b.some, &two_classes(&b.some)?, |etalons| Ok(etalons.worst_margins(1)?))
    }),
    ("Etalons, subset votes: few", |b| {
        on_etalons(&b.all, &b.all.labels, |etalons| {
            Ok(etalons.subset_votes(&BitRows::from_samples(answers(&b.few)?.view())?, 3)?)
        })
    }),
    ("Reducer", |b| {
        on_etalons(&b.all, &b.all.labels, |etalons| Ok(Reducer::new().reduce(etalons)?))
    }),
    ("Potentials: few", |b| {
        let (x, queries) = (answers(&b.all)?, answers(&b.few)?);
        time(|| {
            Ok(Potentials::new(Potential::Exponential { rate: 0.5 })
                .fit(x.view(), b.labels())?
                .predict(queries.view())?)
        })
    }),
    // adaptive
    ("Adaptive, Bayes", |b| stream(b, Method::Bayes, b.test.x.view())),
    ("Adaptive, k-NN: few", |b| stream(b, Method::Knn, b.few.x.view())),
    ("Adaptive, etalons: few", |b| stream(b, Method::Etalons, b.few.x.view())),
    ("Adaptive, estimates: few", |b| stream(b, Method::Estimates, b.few.x.view())),
];

fn on_etalons<T>(
    rows: &Split,
    labels: &Labels,
    job: impl FnOnce(&Etalons<'_>) -> Result<T>,
) -> Result<()> {
    let x = answers(rows)?;
    time(|| job(&Etalons::new(&BitRows::from_samples(x.view())?, labels, Rule::Plain)?))
}

fn stream(bench: &Bench, method: Method, rows: Samples<'_>) -> Result<()> {
    time(|| {
        let (mut stream, mut scratch) =
            (Adaptive::new().method(method).fit(bench.x(), bench.labels())?, Vec::new());
        Ok((0..rows.n_rows())
            .try_for_each(|row| stream.observe(rows.row(row, &mut scratch)).map(drop))?)
    })
}
