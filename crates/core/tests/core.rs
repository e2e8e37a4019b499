//! The shared types, through their public interface.

use etalon_core::*;

#[test]
fn samples_name_the_cell_that_is_not_finite() {
    let error = Samples::from_rows(&[1.0, 2.0, 3.0, f32::NAN], 2).unwrap_err();
    assert_eq!(error.to_string(), "row 1, column 1: NaN is not a finite number");
    assert!(Samples::from_rows(&[1.0, 2.0, 3.0], 2).is_err());
    assert_eq!(Samples::from_rows(&[1.0], 0), Err(Error::Empty("features")));
}

#[test]
fn every_storage_yields_the_same_rows() {
    let wide = [1.0_f64, 0.0, 1.0, 0.0, 1.0, 1.0];
    let narrow = wide.map(|value| value as f32);
    let matrix = OwnedSamples::from_matrix(&nalgebra::DMatrix::from_row_slice(2, 3, &wide));
    for x in [
        Samples::from_rows(&wide, 3).unwrap(),
        Samples::from_rows(&narrow, 3).unwrap(),
        Samples::from_bits(&[0b101, 0b110], 3).unwrap(),
        matrix.unwrap().view(),
    ] {
        assert_eq!(x.values(&mut Vec::new()), wide);
        assert_eq!(x.select(&[1, 1, 0]).view().row(1, &mut Vec::new()), &wide[3..]);
    }
    assert!(Samples::from_bits(&[0b1000], 3).is_err());
}

#[test]
fn standardising_survives_extreme_scales_and_constants() {
    for unit in [1e-300, 1.0, 1e300] {
        let values = [unit, 0.1, 2.0 * unit, 0.1, 3.0 * unit, 0.1];
        let x = Samples::from_rows(&values, 2).unwrap();
        let fitted = Standardiser::fit(x).unwrap();
        assert_eq!((fitted.means()[1], fitted.deviations()[1]), (0.1, 0.0));
        let last = fitted.transform(x).unwrap().view().row(2, &mut Vec::new()).to_vec();
        assert!((last[0] - 1.5_f64.sqrt()).abs() < 1e-12 && last[1] == 0.0, "{last:?}");
    }
    assert!(Standardiser::fit(Samples::from_rows(&[f64::MIN, f64::MAX], 1).unwrap()).is_err());
}

#[test]
fn folds_spread_classes_and_keep_groups_whole() {
    let labels = Labels::new((0..60).map(|i| usize::from(i < 10)).collect::<Vec<_>>(), 2).unwrap();
    for fold in Folds::new(&labels, None, 5, 7).unwrap().iter() {
        assert_eq!(labels.select(&fold.held_out).counts(), [10, 2]);
        assert_eq!(fold.train.len(), 48);
    }
    let groups = Groups::new(&(0..60).map(|i| i % 3).collect::<Vec<_>>());
    let folds = Folds::new(&labels, Some(&groups), 5, 7).unwrap();
    assert_eq!(folds.n_folds(), 3);
    assert!(folds.iter().all(|fold| groups.select(&fold.held_out).n_groups() == 1));
    assert!(Folds::new(&labels, Some(&Groups::new(&[0; 60])), 5, 7).is_err());
}

#[test]
fn balanced_weights_equalise_the_classes() {
    let labels = Labels::new([0, 0, 0, 1], 2).unwrap();
    assert_eq!(ClassWeights::Balanced.resolve(&labels).unwrap(), [2.0 / 3.0, 2.0]);
    assert!(ClassWeights::Given(vec![1.0, -1.0]).resolve(&labels).is_err());
}

#[test]
fn cancelling_reaches_silent_parts() {
    let progress = Progress::new();
    progress.start("fitting", 10);
    let part = progress.silent();
    assert_eq!((progress.advance(3), part.advance(5)), (Ok(()), Ok(())));
    assert_eq!(progress.stage(), Stage { name: "fitting", done: 3, total: 10 });
    progress.cancel();
    assert_eq!(part.advance(1), Err(Error::Cancelled));
}

#[test]
fn tables_refuse_repeated_names_and_ragged_columns() {
    let column = |name: &str, n| (name.to_string(), Column::Numeric(vec![0.0; n]));
    assert!(Table::new([column("a", 2), column("a", 2)]).is_err());
    assert!(Table::new([column("a", 2), column("b", 3)]).is_err());
    assert_eq!(Table::new([column("a", 2), column("b", 2)]).unwrap().n_rows(), 2);
}

#[cfg(feature = "serde")]
#[test]
fn loading_checks_what_it_reads() {
    let labels = Labels::new([0, 1], 2).unwrap();
    let text = serde_json::to_string(&labels).unwrap();
    assert_eq!(serde_json::from_str::<Labels>(&text).unwrap(), labels);
    assert!(serde_json::from_str::<Labels>(r#"{"ids":[0,2],"n_classes":2}"#).is_err());
    let ragged = r#"{"values":{"F64":[1.0,2.0,3.0]},"n_features":2}"#;
    assert!(serde_json::from_str::<OwnedSamples>(ragged).is_err());
}
