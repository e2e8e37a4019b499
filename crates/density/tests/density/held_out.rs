use etalon_density::{ClassShape, Classifier, Groups, Learner, Multiscale, Scores};

use super::*;

/// On either side of the size at which held-out scores stop coming from refitted models.
const SIZES: [usize; 2] = [200, 2200];

fn error(scores: &Scores, labels: &Labels) -> f64 {
    labels.count_errors(&scores.best()).unwrap() as f64 / labels.n_rows() as f64
}

fn log_loss(scores: &Scores, labels: &Labels) -> f64 {
    let logs = scores.rows().zip(labels.ids()).map(|(row, &class)| row[class]);
    -logs.sum::<f64>() / labels.n_rows() as f64
}

#[test]
fn on_noise_the_held_out_error_is_chance() {
    // The mean has a standard error of about 0.005 for the small size and 0.004 for the large.
    for (n_rows, repeats) in [(40, 400), (2100, 10)] {
        let errors = (0..repeats).map(|seed| {
            let (values, labels) = blobs(n_rows, 6, 2, 0.0, seed);
            let method = Multiscale::new().shapes([ClassShape::Own, ClassShape::Diagonal]);
            error(&method.held_out(samples(&values, 6), &labels, None).unwrap(), &labels)
        });
        assert_near(errors.sum::<f64>() / repeats as f64, 0.5, 0.012);
    }
}

#[test]
fn held_out_scores_are_on_the_scale_of_new_rows_scores() {
    let ((values, labels), (fresh, truth)) = (blobs(3000, 3, 3, 2.0, 1), blobs(3000, 3, 3, 2.0, 2));
    let x = samples(&values, 3);
    let (model, held_out) = Multiscale::new().fit_with_held_out(x, &labels, None).unwrap();
    let scores = model.scores(samples(&fresh, 3)).unwrap();
    assert_near(error(&held_out, &labels), error(&scores, &truth), 0.025);
    assert_near(log_loss(&held_out, &labels), log_loss(&scores, &truth), 0.04);
    let alone = Multiscale::new().fit(x, &labels).unwrap();
    assert_eq!(alone.scores(samples(&fresh, 3)).unwrap(), scores);
}

#[test]
fn groups_stop_twins_from_vouching_for_each_other() {
    for n_rows in SIZES {
        let (sources, classes) = blobs(n_rows / 2, 5, 2, 0.0, 3);
        let (values, labels) = (sources.repeat(2), labels(&classes.ids().repeat(2)));
        let groups = Groups::new(&Vec::from_iter((0..n_rows).map(|row| row % (n_rows / 2))));
        let held_out = |groups| Multiscale::new().held_out(samples(&values, 5), &labels, groups);
        assert!(error(&held_out(Some(&groups)).unwrap(), &labels) > 0.4);
        assert!(n_rows <= 1000 || error(&held_out(None).unwrap(), &labels) < 0.05);
    }
}

#[test]
fn a_class_that_only_one_row_or_group_has_is_not_recognised() {
    for n_rows in SIZES {
        let (mut values, classes) = blobs(n_rows, 2, 2, 6.0, 4);
        values.extend([40.0, 40.0, -40.0, 40.0, -40.0, 41.0]);
        let labels = labels(&[classes.ids(), &[2, 3, 3]].concat());
        let groups = Groups::new(&Vec::from_iter((0..n_rows + 3).map(|row| row.min(n_rows + 1))));
        let x = samples(&values, 2);
        let (_, held_out) = Multiscale::new().fit_with_held_out(x, &labels, Some(&groups)).unwrap();
        for row in n_rows..n_rows + 3 {
            assert!(held_out.row(row)[labels.ids()[row]].exp() < 1.0 / n_rows as f64);
            assert_near(held_out.row(row).iter().map(|score| score.exp()).sum(), 1.0, 1e-9);
        }
        assert!(error(&held_out, &labels) < 0.04);
    }
}

#[test]
fn a_small_budget_samples_the_rows_but_scores_them_all() {
    let (values, classes) = blobs(4000, 2, 5, 0.0, 5);
    let labels = labels(&Vec::from_iter(classes.ids().iter().map(|&id| usize::from(id == 0))));
    let shift = |(row, &class): (&[f64], &usize)| [row[0] + 2.0 * class as f64, row[1]];
    let values = Vec::from_iter(values.chunks(2).zip(labels.ids()).flat_map(shift));
    let x = samples(&values, 2);
    let [whole, sampled] = [1 << 30, 4 << 20]
        .map(|bytes| Multiscale::new().memory(bytes).held_out(x, &labels, None).unwrap());
    assert_ne!(whole, sampled);
    assert_near(error(&sampled, &labels), error(&whole, &labels), 0.01);
    assert_near(log_loss(&sampled, &labels), log_loss(&whole, &labels), 0.01);
}

#[test]
fn too_little_to_hold_out_is_refused() {
    let (method, x) = (Multiscale::new(), samples(&[1.0, 2.0], 1));
    assert_refused(method.held_out(x.slice(0..1), &labels(&[0]), None), "2 rows");
    assert_refused(method.held_out(x, &labels(&[0, 1]), Some(&Groups::new(&[7, 7]))), "2 groups");
    assert_refused(method.held_out(x, &labels(&[0, 1]), Some(&Groups::new(&[7]))), "group ids");
    assert_eq!(method.held_out(x, &labels(&[0, 1]), None).unwrap().best(), [1, 0]);
}
