//! The panels of a PCA.

use std::path::Path;

use clflow::ndarray::ArrayView2;
use clflow::{PcaModel, Queue, Real};
use plotters::prelude::*;

use super::{Drawn, FAINT, FONT, INK, Panel, axes, covering, dots, page, ticks};
use crate::error::Result;
use crate::loaded::Sample;
use crate::selection::Selection;

pub fn write_components<T: Real>(
    path: &Path,
    queue: &Queue,
    model: &PcaModel<T>,
    (sample, selection): (&Sample<T>, &Selection),
) -> Result<()> {
    let ([x, ..], shares) = (sample.rows.columns(selection), model.explained_variance_ratio());
    let percents: Vec<f64> = shares.iter().map(|share| if share.is_nan() { 0.0 } else { 100.0 * share }).collect();
    let coordinates = model.transform(queue, x)?.mapv(T::into_f64);
    page(path, &[String::new()], |_, _, [left, right]| {
        scree(left, &percents)?;
        scatter(right, coordinates.view(), &percents, model.rows())
    })
}

fn scree(panel: &Panel<'_>, percents: &[f64]) -> Drawn {
    let mut chart = ChartBuilder::on(panel);
    chart.caption("Variance explained", (FONT, 19)).margin(14).x_label_area_size(42).y_label_area_size(72);
    let mut chart = chart.build_cartesian_2d(0.4..percents.len() as f64 + 0.6, 0.0..104.0)?;
    let whole = |value: &f64| if value.fract() == 0.0 { value.to_string() } else { String::new() };
    let of_y = ticks(&chart.y_range());
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(FAINT).disable_x_mesh().label_style((FONT, 14));
    mesh.x_labels((percents.len() + 1).min(12)).x_label_formatter(&whole).y_label_formatter(&of_y);
    mesh.x_desc("Component").y_desc("Per cent: each, and in all").draw()?;

    let places = || (1..).map(f64::from).zip(percents);
    let bar = |(x, &percent): (f64, &f64)| Rectangle::new([(x - 0.35, 0.0), (x + 0.35, percent)], INK.filled());
    chart.draw_series(places().map(bar))?;
    let add = |sum: &mut f64, (x, percent): (f64, &f64)| {
        *sum += percent;
        Some((x, *sum))
    };
    let totals: Vec<_> = places().scan(0.0, add).collect();
    chart.draw_series(totals.iter().map(|&point| Circle::new(point, 3, BLACK.filled())))?;
    chart.draw_series([PathElement::new(totals, BLACK)]).map(drop)
}

/// A single component is drawn against the rows' order.
fn scatter(panel: &Panel<'_>, coordinates: ArrayView2<'_, f64>, percents: &[f64], rows: usize) -> Drawn {
    let (count, name) = (coordinates.nrows(), |c: usize| format!("Component {}, {:.1}%", c + 1, percents[c]));
    let (points, names): (Vec<_>, _) = match coordinates.ncols() {
        1 => ((0..count).map(|i| (i as f64, coordinates[(i, 0)])).collect(), ["Order".into(), name(0)]),
        _ => (coordinates.rows().into_iter().map(|row| (row[0], row[1])).collect(), [name(0), name(1)]),
    };
    let title = if count < rows { format!("Scores, {count} of {rows} rows") } else { "Scores".into() };
    let (across, up) = (covering(points.iter().map(|it| it.0)), covering(points.iter().map(|it| it.1)));
    dots(&mut axes(panel, &title, [(&names[0], across), (&names[1], up)])?, &points)
}
