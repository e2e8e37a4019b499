use etalon_auto::*;

use crate::classes;

#[test]
fn the_pictures_show_what_was_planted() {
    let data = classes(600, 3, 0.8, 1);
    let fit = Auto::new().method(Method::Svm).fit_dataset(&data).unwrap();
    let insight = Insight::new(&fit.model, &data.features, &data.labels, 0).unwrap();

    let weights = insight.column_weights().unwrap();
    assert!(weights[0].0 == "column 1" && weights[0].1 > 5.0 * weights[1].1, "{weights:?}");

    let laws = insight.distance_laws().unwrap().unwrap();
    let mean = |law: &etalon_density::Grid| {
        law.points.iter().zip(&law.densities).map(|(t, f)| t * f * law.points[1]).sum::<f64>()
    };
    assert!(mean(&laws.foreign) > 2.0 * mean(&laws.own));

    // With all rows but one, the curve is leave-one-out.
    let nearest = Auto::new().method(Method::Knn).k(1).fit_dataset(&data).unwrap().evaluation.error;
    let &(n_rows, error) = insight.learning_curve().unwrap().last().unwrap();
    assert!(n_rows == 599 && (error - nearest.rate()).abs() < 1e-9);

    let call = insight.close_call(&fit.held_out, 0, 1).unwrap().unwrap();
    assert!(data.labels.ids()[call.row] == 0 && (fit.held_out.row(call.row)[0] - 0.5).abs() < 0.05);
}
