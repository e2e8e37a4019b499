//! Finds the one mislabelled row of two clusters, and looks at a row's distances to the other class.

use etalon_bounds::{Bound, DistanceLaw, Estimate, Labels, Result, Samples, Stability};

fn main() -> Result<()> {
    let values = [0.0, 0.4, 0.9, 1.1, 1.6, 2.0, 8.0, 8.3, 9.1, 9.4, 9.9, 10.5];
    let labels = Labels::new([0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1], 2)?;
    let x = Samples::from_rows(&values, 1)?;

    let floors = Stability::new().k(3).leave_one_out(x, &labels, None)?;
    let estimates = Stability::new().k(3).tail(Estimate::Kde).leave_one_out(x, &labels, None)?;
    println!("row  margin  stability  its floor");
    for (row, (estimate, floor)) in estimates.iter().zip(&floors).enumerate() {
        let (margin, stability, floor) = (estimate.margin, estimate.stability(), floor.stability());
        println!("{row:3}  {margin:6.3}  {stability:9.3}  {floor:9.3}");
    }

    // Row 0 is at 0, so the values of the right cluster are its distances to them.
    let law = DistanceLaw::new(&values[6..])?;
    println!("\nmode {:.2}, asymmetry {:?}", law.mode(), law.asymmetry());
    println!("P(distance <= 7): {:.3?}", law.bracket(Bound::Cantelli, 7.0)?);
    Ok(())
}
