//! Files that are parsed in several pieces.

use std::io::Cursor;

use etalon_table::*;

use crate::{sheet, sheet_as};

const N_ROWS: usize = 60_000;

/// Most line ends are inside quotes, so pieces are cut there.
fn remark(row: usize) -> String {
    format!("one\n{}\ntwo \"{row}\"\nend", "x".repeat(row % 17))
}

fn text() -> String {
    let row = |row: usize| format!("{row},\"{}\",c\n", remark(row).replace('"', "\"\""));
    String::from("n,remark,class\n") + &String::from_iter((0..N_ROWS).map(row))
}

#[test]
fn quotes_that_span_pieces_stay_whole() {
    let all = sheet(&text());
    assert_eq!(all.n_rows(), N_ROWS);
    assert!((0..N_ROWS).all(|row| all.cell(row, 1) == remark(row)));

    let mut reader = Reader::new(Cursor::new(text()), "t.csv", &Format::default()).unwrap();
    for first in (0..N_ROWS).step_by(25_001) {
        let run = reader.read(25_001).unwrap();
        assert_eq!(run.n_rows(), 25_001.min(N_ROWS - first));
        assert_eq!((run.row_number(0), run.cell(0, 0)), (first + 1, &*first.to_string()));
    }
}

#[test]
fn a_late_fault_has_its_own_row_and_line() {
    let fault = sheet_as(text() + "1,2\n", &Format::default()).unwrap_err().to_string();
    let place = format!("row {} (line {})", N_ROWS + 1, 4 * N_ROWS + 2);
    assert!(fault.contains(&place), "{fault}");
}

#[test]
fn unlabelled_rows_are_dropped_from_every_piece() {
    let label = |row: usize| if row % 1000 == 7 { "" } else { ["yes", "no"][row % 2] };
    let rows =
        (0..N_ROWS).map(|row| format!("-{row}.5,{},{}\n", "w".repeat(row % 70 + 1), label(row)));
    let mut all = sheet(&(String::from("n,word,class\n") + &String::from_iter(rows)));
    let data = all.dataset(&Roles::default()).unwrap();
    let kept = Vec::from_iter((0..N_ROWS).filter(|row| row % 1000 != 7));
    let numbers = kept.iter().map(|&row| -(row as f64) - 0.5).collect();
    assert_eq!(data.features.columns()[0], Column::Numeric(numbers));
    for (at, &row) in kept.iter().enumerate() {
        assert_eq!((all.row_number(at), all.cell(at, 1).len()), (row + 1, row % 70 + 1));
        assert_eq!(data.classes[data.labels.ids()[at]], label(row));
    }
}

#[test]
fn two_signs_make_no_number() {
    for cell in ["--1", "-+1", "+-1"] {
        let mut all = sheet(&format!("n,class\n1,a\n2,b\n3,a\n{cell},b\n"));
        let fault = all.dataset(&Roles::default()).unwrap_err().to_string();
        assert!(fault.contains("is not a number"), "{fault}");
    }
}
