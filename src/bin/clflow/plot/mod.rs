//! `--plot`. A fit gets its residuals and its coefficients, or a path of penalties and its cross-validation. A PCA gets
//! its variances and its first two components.

mod coefficients;
mod components;
mod path;

use std::ops::Range;
use std::path::Path;

use clflow::ndarray::{Array2, ArrayView1, Axis, aview1};
use clflow::{Family, GlmModel, LinearModel, Queue, Real};
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use self::coefficients::coefficients;
pub use self::components::write_components;
use self::path::{shrinkage, validation};
use crate::error::{Failure, Result};
use crate::loaded::Sample;
use crate::output::{printable, shortened, significant};
use crate::selection::Selection;

const MOST_TARGETS: usize = 12;
const PANEL: (u32, u32) = (620, 480);
const INK: RGBColor = RGBColor(11, 79, 122);
const FAINT: RGBColor = RGBColor(230, 230, 230);
const FONT: &str = "sans-serif";

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn<R = ()> = std::result::Result<R, DrawingAreaErrorKind<std::io::Error>>;

pub fn write<T: Real>(
    path: &Path,
    queue: &Queue,
    model: &LinearModel<T>,
    (sample, selection): (&Sample<T>, &Selection),
) -> Result<()> {
    let (rows, deviations) = (&sample.rows, &sample.deviations()[..]);
    let ([_, y, ..], fitted) = (rows.columns(selection), model.predict_batch(queue, rows.batch(selection))?);
    let (estimates, features) = (model.coefficient_estimates(), model.feature_names().unwrap_or_default());
    page(path, model.target_names().unwrap_or_default(), |k, target, [left, right]| {
        residuals(left, target, [fitted.column(k), y.column(k)], model.rows())?;
        coefficients(right, (features, deviations), estimates.column(k), "target")
    })
}

pub fn write_generalised<T: Real>(
    path: &Path,
    queue: &Queue,
    model: &GlmModel<T>,
    (sample, selection): (&Sample<T>, &Selection),
) -> Result<()> {
    let (rows, deviations) = (&sample.rows, &sample.deviations()[..]);
    let (features, targets) = (model.feature_names().unwrap_or_default(), model.target_names().unwrap_or_default());
    if let Some(penalties) = model.path().filter(|it| it.alphas().iter().filter(|&&alpha| alpha > 0.0).count() > 1) {
        let all = penalties.coefficients();
        return page(path, targets, |k, target, [left, right]| {
            shrinkage(left, (target, features), penalties, (&all.index_axis(Axis(2), k) * &aview1(deviations)).view())?;
            validation(right, penalties)
        });
    }
    let ([_, y, ..], fitted) = (rows.columns(selection), model.predict_batch(queue, rows.batch(selection))?);
    let is_of_class = |(i, k)| T::from_f64((y[(i, 0)].into_f64() == k as f64).into());
    let y = if model.family() == Family::Multinomial {
        Array2::from_shape_fn(fitted.dim(), is_of_class)
    } else {
        y.to_owned()
    };
    let estimates = model.coefficient_estimates();
    page(path, targets, |k, target, [left, right]| {
        residuals(left, target, [fitted.column(k), y.column(k)], model.rows())?;
        coefficients(right, (features, deviations), estimates.column(k), "linear predictor")
    })
}

/// Has two panels drawn for each target.
fn page(path: &Path, targets: &[String], fill: impl Fn(usize, &str, [&Panel<'_>; 2]) -> Drawn) -> Result<()> {
    let (count, mut svg) = (targets.len().min(MOST_TARGETS), String::new());
    let draw = |svg| {
        let page = SVGBackend::with_string(svg, (2 * PANEL.0, count as u32 * PANEL.1)).into_drawing_area();
        page.fill(&WHITE)?;
        for (k, panels) in page.split_evenly((count, 2)).chunks(2).enumerate() {
            fill(k, &label(&targets[k]), [&panels[0], &panels[1]])?;
        }
        page.present()
    };
    let unwritable =
        |error: &dyn std::error::Error| Failure::Input(format!("cannot write the plot to {}: {error}", path.display()));
    draw(&mut svg).map_err(|error| unwritable(&error))?;
    std::fs::write(path, svg).map_err(|error| unwritable(&error))
}

fn label(name: &str) -> String {
    printable(&shortened(name, 26))
}

/// A range that holds the finite `values` with a margin. It is never so narrow or so wide that ticks cannot be placed.
fn covering(values: impl Iterator<Item = f64>) -> Range<f64> {
    let within = values.filter(|value| value.is_finite()).map(|value| value.clamp(-1e300, 1e300));
    let (low, high) =
        within.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let margin =
        if high > low { (0.06 * (high - low)).max(1e-10 * high.abs()).max(1e-300) } else { 0.5 + high.abs() / 2.0 };
    low - margin..high + margin
}

/// Writes the ticks of an axis that spans `range`. Steps that should reach zero miss it by their rounding.
fn ticks(range: &Range<f64>) -> impl Fn(&f64) -> String + use<> {
    let least = 1e-9 * (range.end - range.start);
    move |&value| {
        let value = if value.abs() < least { 0.0 } else { value };
        let (digits, power) = (significant(value, 6), format!("{value:.3e}"));
        if digits.contains('e') { power.replace(".000e", "e") } else { digits.parse().unwrap_or(value).to_string() }
    }
}

/// Draws a title, and two named axes over these ranges.
fn axes<'a, 'b>(panel: &'a Panel<'b>, title: &str, [x, y]: [(&str, Range<f64>); 2]) -> Drawn<Chart<'a, 'b>> {
    let (of_x, of_y, mut chart) = (ticks(&x.1), ticks(&y.1), ChartBuilder::on(panel));
    chart.caption(title, (FONT, 19)).margin(14).x_label_area_size(42).y_label_area_size(72);
    let mut chart = chart.build_cartesian_2d(x.1, y.1)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(FAINT).label_style((FONT, 14)).x_labels(7).y_labels(8);
    mesh.x_desc(x.0).y_desc(y.0).x_label_formatter(&of_x).y_label_formatter(&of_y).draw()?;
    Ok(chart)
}

/// A dot for each row.
fn dots(chart: &mut Chart<'_, '_>, points: &[(f64, f64)]) -> Drawn {
    let ink = INK.mix(if points.len() > 1000 { 0.3 } else { 0.55 }).filled();
    chart.draw_series(points.iter().map(|&point| Circle::new(point, 2, ink))).map(drop)
}

fn residuals<T: Real>(panel: &Panel<'_>, target: &str, [fitted, y]: [ArrayView1<'_, T>; 2], rows: usize) -> Drawn {
    let pairs = fitted.into_iter().zip(y).filter(|(fit, _)| !fit.is_nan());
    let points: Vec<_> = pairs.map(|(&fit, &y)| (fit.into_f64(), (y - fit).into_f64())).collect();
    let shown = if points.len() < rows { format!(", {} of {rows} rows", points.len()) } else { String::new() };
    let (across, up) =
        (covering(points.iter().map(|point| point.0)), covering(points.iter().map(|point| point.1).chain([0.0])));
    let title = format!("Residuals of {target}{shown}");
    let mut chart = axes(panel, &title, [("Fitted value", across.clone()), ("Residual", up)])?;
    chart.draw_series([PathElement::new([(across.start, 0.0), (across.end, 0.0)], BLACK)])?;
    dots(&mut chart, &points)
}
