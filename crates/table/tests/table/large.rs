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
