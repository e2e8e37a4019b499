use etalon_confidence::{Audit, CrossFit, Labels, Samples, conflicting_rows};

use crate::laws::{binary, in_turn, noisy_scores};

#[test]
fn ranks_rows_and_finds_their_evidence() {
    let rows = [(0.9, true), (0.4, true), (0.5, false), (0.95, false), (0.2, false)];
    let (probabilities, labels) = binary(rows);
    let audit = Audit::new(&probabilities, &labels).unwrap();
    assert_eq!(Vec::from_iter(audit.ranked().iter().map(|suspect| suspect.row)), [3, 1, 2, 4, 0]);
    let disputed = audit.disputed().map(|suspect| (suspect.row, suspect.label, suspect.suggested));
    assert_eq!(Vec::from_iter(disputed), [(3, 1, 0), (1, 0, 1)]);

    let distances = [2.0, 1.0, 7.0, 0.0, 5.0, 0.5].into_iter().enumerate();
    let evidence = audit.ranked()[0].evidence(distances, &labels, 1);
    assert_eq!((evidence.for_label, evidence.for_suggested), (vec![(4, 5.0)], vec![(1, 1.0)]));
}

#[test]
fn flipped_labels_come_first() {
    let truth = in_turn(2000, 4);
    let flipped = (0..2000).map(|row| (row + usize::from(row < 100)) % 4);
    let given = Labels::new(Vec::from_iter(flipped), 4).unwrap();
    let fitted = CrossFit::new().calibrate(&noisy_scores(&truth, 4.0, 1), &given, None).unwrap();
    let audit = Audit::new(&fitted.probabilities, &given).unwrap();
    let mended = audit.ranked()[..100].iter().filter(|s| s.row < 100 && s.suggested == s.row % 4);
    assert!(mended.count() >= 90);
}

#[test]
fn identical_rows_with_different_labels_are_listed() {
    let x = Samples::from_rows(&[5.0, 0.0, 7.0, -0.0, 7.0, 5.0, 5.0, 9.0], 1).unwrap();
    let labels = Labels::new([0, 0, 1, 1, 1, 0, 1, 0], 2).unwrap();
    assert_eq!(conflicting_rows(x, &labels).unwrap(), [vec![0, 5, 6], vec![1, 3]]);
    assert!(conflicting_rows(x, &in_turn(3, 2)).is_err());
}
