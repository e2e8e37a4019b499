//! Line charts and maps, as SVG. Their only text is the program's own.

use anyhow::Result;
use plotters::prelude::*;

const COLOURS: [RGBColor; 2] = [RGBColor(31, 111, 178), RGBColor(217, 95, 30)];
const INK: RGBColor = RGBColor(90, 101, 117);
const GRID: RGBColor = RGBColor(228, 232, 238);

/// An axis's name, and how its numbers are written.
pub(super) type Axis = (&'static str, fn(&f64) -> String);

pub(super) fn plain(value: &f64) -> String {
    format!("{}", (value * 1000.0).round() / 1000.0)
}

pub(super) fn percent(share: &f64) -> String {
    plain(&(100.0 * share)) + "%"
}

fn font() -> TextStyle<'static> {
    ("sans-serif", 16).into_font().color(&INK)
}

/// One or two lines from the origin's corner; with two, their names make a legend.
pub(super) fn lines(x: Axis, y: Axis, lines: &[(&'static str, Vec<(f64, f64)>)]) -> Result<String> {
    let points = || lines.iter().flat_map(|line| &line.1);
    let reach = |most: f64| if most > 0.0 { 0.0..most * 1.04 } else { 0.0..0.01 };
    let across = reach(points().map(|point| point.0).fold(0.0, f64::max));
    let up = reach(points().map(|point| point.1).fold(0.0, f64::max));
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (480, 290)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area);
        let chart = chart.margin(10).x_label_area_size(42).y_label_area_size(62);
        let mut chart = chart.build_cartesian_2d(across, up)?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(x.0).x_label_formatter(&x.1).y_desc(y.0).y_label_formatter(&y.1);
        mesh.x_labels(7).y_labels(6).max_light_lines(0).bold_line_style(GRID).axis_style(GRID);
        mesh.label_style(font()).draw()?;
        for ((name, points), colour) in lines.iter().zip(COLOURS) {
            let stroke = colour.stroke_width(2);
            let line = LineSeries::new(points.iter().copied(), stroke);
            let line = line.point_size(if (3..=10).contains(&points.len()) { 3 } else { 0 });
            let key = move |(x, y)| PathElement::new([(x, y), (x + 18, y)], stroke);
            chart.draw_series(line)?.label(*name).legend(key);
        }
        if lines.len() > 1 {
            // Above whichever end of the first line is lower.
            let rises = lines[0]
                .1
                .first()
                .zip(lines[0].1.last())
                .is_some_and(|(a, b)| b.1 > 0.5 && a.1 < b.1);
            let corner = if rises {
                SeriesLabelPosition::UpperLeft
            } else {
                SeriesLabelPosition::UpperRight
            };
            chart.configure_series_labels().position(corner).label_font(font()).draw()?;
        }
        area.present()?;
    }
    Ok(svg)
}

/// A square, row-major map: blue at 1, white at 0 and orange at -1. The first cell is top right.
pub(super) fn map(side: usize, value: impl Fn(usize) -> f64) -> Result<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (300, 300)).into_drawing_area();
        for (at, square) in area.split_evenly((side, side)).iter().enumerate() {
            let value = value(at / side * side + side - 1 - at % side).clamp(-1.0, 1.0);
            let RGBColor(red, green, blue) = COLOURS[usize::from(value < 0.0)];
            let fade = |full: u8| (246.0 + (f64::from(full) - 246.0) * value.abs()) as u8;
            square.fill(&RGBColor(fade(red), fade(green), fade(blue)))?;
        }
        area.present()?;
    }
    Ok(svg)
}
