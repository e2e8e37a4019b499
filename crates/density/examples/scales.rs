//! Shows whether two decisions hold across bandwidths: one deep in a class, one near the boundary.

use etalon_density::{ClassShape, Kde, Labels, Multiscale, Result, Samples};

fn main() -> Result<()> {
    // 150 rows of each class, drawn around two points apiece.
    let mut values: Vec<f64> = Vec::new();
    for (seed, centres) in [(1, [0.0, 0.0, 3.0, 3.0]), (2, [0.0, 3.0, 3.0, 0.0])] {
        let source = Kde::new().bandwidth(0.9).fit(Samples::from_rows(&centres, 2)?)?;
        values.extend(source.sample(150, seed)?.view().values(&mut Vec::new()));
    }
    let labels = Labels::new([[0; 150], [1; 150]].concat(), 2)?;
    let method = Multiscale::new().shapes([ClassShape::Pooled]);
    let (model, held_out) =
        method.fit_with_held_out(Samples::from_rows(&values, 2)?, &labels, None)?;
    println!("held-out errors: {} of 300", labels.count_errors(&held_out.best())?);

    println!(
        "Down: class 0's window narrows. Across: class 1's. A digit marks a confident winner."
    );
    for row in [[0.0, 0.0], [1.5, 0.2]] {
        let maps = model.maps(&row, 0, 1)?;
        println!("\nAt {row:?} the log-odds of class 0 are {:.2}", maps.log_odds);
        let shape = &maps.shapes[0];
        let mark = |(&weight, &pi_value): (&f64, &f64)| match pi_value {
            _ if weight == 0.0 => ' ',
            0.95.. => '0',
            ..=0.05 => '1',
            _ => '.',
        };
        let marks = Vec::from_iter(shape.weight.iter().zip(&shape.pi_value).map(mark));
        for (bandwidth, line) in shape.bandwidths.iter().zip(marks.chunks(shape.bandwidths.len())) {
            println!("{bandwidth:6.3} |{}|", String::from_iter(line));
        }
    }
    Ok(())
}
