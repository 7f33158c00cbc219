//! The docs' chart of search time against the size of the inbox.

use anyhow::Result;
use peks_benches::{Figure, Number};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// The times of three whole commands on one inbox.
pub(crate) struct Point {
    pub(crate) pairs: usize,
    pub(crate) scan: Figure,
    pub(crate) index: Figure,
    pub(crate) grep: Figure,
}

const INK: RGBColor = RGBColor(0x24, 0x29, 0x2f);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xeb);
const OURS: RGBColor = RGBColor(0x09, 0x69, 0xda);
const INDEX: RGBColor = RGBColor(0x1a, 0x7f, 0x37);
const GREP: RGBColor = RGBColor(0x6e, 0x77, 0x81);
const PAPER: RGBColor = RGBColor(0xbc, 0x4c, 0x00);

/// Behnia, Ozmen and Yavuz, section 4.4: seconds to search 200,000 pairs.
const PUBLISHED: [(&str, f64); 2] = [
    ("pairing scheme, as published: 3.34 hours", 3.34 * 3600.0),
    ("NTRU-PEKS, as published: 11.7 minutes", 11.71 * 60.0),
];

/// Draws the chart as SVG.
pub(crate) fn draw(points: &[Point]) -> Result<String> {
    let line = |time: fn(&Point) -> Figure| -> Vec<(f64, f64)> {
        points.iter().map(|point| (point.pairs as f64, time(point).value())).collect()
    };
    let mut series = vec![
        ("grep, plaintext", GREP, line(|point| point.grep), VPos::Bottom),
        ("peks, by trapdoors", OURS, line(|point| point.scan), VPos::Center),
        ("peks, by its index", INDEX, line(|point| point.index), VPos::Center),
    ];
    series.extend(PUBLISHED.map(|(name, time)| (name, PAPER, vec![(2e5, time)], VPos::Center)));
    let pairs = || points.iter().map(|point| point.pairs as f64).chain([2e5]);
    let least = pairs().fold(f64::MAX, f64::min);
    let most = pairs().fold(0.0, f64::max);
    let font = |size: u32| ("sans-serif", size).into_font().color(&INK);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (760, 440)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("Time to search an inbox for one word", font(22))
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(76)
        .build_cartesian_2d((least / 2.0..most * 7.0).log_scale(), (5e-4..5e4).log_scale())?;
    chart
        .configure_mesh()
        .x_desc("keyword-mail pairs")
        .x_label_formatter(&|pairs| Number(*pairs).to_string())
        .y_label_formatter(&|seconds| Figure::seconds(*seconds).to_string())
        .x_labels(6)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(GREP)
        .label_style(font(16))
        .draw()?;
    for (name, colour, line, side) in series {
        chart.draw_series(LineSeries::new(line.clone(), colour.stroke_width(2)))?;
        chart.draw_series(line.iter().map(|&point| Circle::new(point, 4, colour.filled())))?;
        let style = font(17).color(&colour).pos(Pos::new(HPos::Left, side));
        let label = |&end| EmptyElement::at(end) + Text::new(name, (10, 0), style.clone());
        chart.draw_series(line.last().map(label))?;
    }
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
