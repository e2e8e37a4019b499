//! Finds a short rule in a small, invented table of symptoms.

use etalon_linear_metric::{Column, Labels, Pipeline, Reducer, Result, Table};

fn yes_no(cells: &str) -> Column {
    let codes = cells.chars().map(|cell| "ny".find(cell).map(|code| code as u32)).collect();
    Column::Categorical { levels: vec!["no".into(), "yes".into()], codes }
}

fn main() -> Result<()> {
    let fever = vec![36.8, 37.2, 38.4, 36.9, 37.4, 37.0, 39.1, 38.6, 37.1, 39.4, 38.8, f64::NAN];
    let table = Table::new([
        ("temperature".into(), Column::Numeric(fever)),
        ("aches".into(), yes_no("nnnyn?ynyyyy")),
        ("sneezing".into(), yes_no("yyyynynnnynn")),
        ("cough".into(), yes_no("ynynyyyynyny")),
    ])?;
    let (labels, names) = Labels::encode(&[["cold"; 6], ["flu"; 6]].concat())?;
    let report = Pipeline::new().reduce(Reducer::new()).report(&table, &labels, None)?;

    let card = &report.scorecard;
    println!("Add the points for a yes and subtract them for a no. Above 0 is {}.", names[1]);
    for (question, points) in card.questions.iter().zip(&card.points[1]) {
        println!("{points:>+4}  {question}");
    }
    println!("Rows that all questions get wrong: {:?}", report.separability.unrecognised);
    if let Some(witness) = report.separability.witness {
        println!(
            "Row {} is no nearer to row {} than to row {}.",
            witness.row, witness.own, witness.foreign
        );
    }
    if let Some(reduction) = report.reduction {
        println!(
            "No rule that keeps the others has fewer than {} questions.",
            reduction.lower_bound
        );
    }
    if let Some(tolerance) = report.tolerance {
        println!("Wrong answers that each of them survives: {}", tolerance.query_flips);
    }
    if let Some(held_out) = report.held_out {
        println!("Cross-validated error: {:.0}%", 100.0 * held_out.estimated_error());
    }
    Ok(())
}
