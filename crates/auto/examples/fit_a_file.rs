//! Fits a table whose last column is the label, and says what was tried and chosen.

use etalon_auto::Auto;
use etalon_table::{Format, Reader, Roles};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name a CSV file")?;
    let data = Reader::open(path, &Format::default())?.read_all()?.dataset(&Roles::default())?;
    let fit = Auto::new().fit_dataset(&data)?;
    for trial in &fit.trials {
        println!("tried {}: error {:.4} on {} rows", trial.description, trial.error, trial.n_rows);
    }
    for (method, share) in fit.model.methods() {
        println!("chose {method}, with weight {share:.2}");
    }
    let error = fit.model.held_out_error();
    println!("held-out error {:.4}, 95% interval {:.4?}", error.rate(), error.interval());
    Ok(())
}
