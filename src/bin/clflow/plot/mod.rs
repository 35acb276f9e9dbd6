//! `clflow fit --plot`: residuals against fitted values, and the coefficients with their intervals. Or a
//! path of penalties, and its cross-validation.

mod path;

use std::ops::Range;
use std::path::Path;

use clflow::ndarray::{Array2, ArrayView1, Axis};
use clflow::{Estimate, Family, GlmModel, LinearModel, Queue, Real};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use self::path::{shrinkage, validation};
use crate::error::{Failure, Result};
use crate::loaded::Loaded;
use crate::output::{printable, shortened, significant};
use crate::selection::Selection;

const MOST_TARGETS: usize = 12;
const MOST_COEFFICIENTS: usize = 24;
const PANEL: (u32, u32) = (620, 480);
const INK: RGBColor = RGBColor(11, 79, 122);
const FAINT: RGBColor = RGBColor(230, 230, 230);
const FONT: &str = "sans-serif";

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// `rows` are some of those that were fitted.
pub fn write<T: Real>(
    path: &Path,
    queue: &Queue,
    model: &LinearModel<T>,
    (rows, selection): (&Loaded<T>, &Selection),
) -> Result<()> {
    let ([_, y, ..], fitted) = (rows.columns(selection), model.predict_batch(queue, rows.batch(selection))?);
    let (estimates, features) = (model.coefficient_estimates(), model.feature_names().unwrap_or_default());
    page(path, model.target_names().unwrap_or_default(), |k, target, [left, right]| {
        residuals(left, target, [fitted.column(k), y.column(k)], model.rows())?;
        coefficients(right, features, estimates.column(k), "target")
    })
}

pub fn write_generalised<T: Real>(
    path: &Path,
    queue: &Queue,
    model: &GlmModel<T>,
    (rows, selection): (&Loaded<T>, &Selection),
) -> Result<()> {
    let (features, targets) = (model.feature_names().unwrap_or_default(), model.target_names().unwrap_or_default());
    if let Some(penalties) = model.path().filter(|it| it.alphas().iter().filter(|&&alpha| alpha > 0.0).count() > 1) {
        let all = penalties.coefficients();
        return page(path, targets, |k, target, [left, right]| {
            shrinkage(left, (target, features), penalties, all.index_axis(Axis(2), k))?;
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
        coefficients(right, features, estimates.column(k), "linear predictor")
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

fn tick(value: &f64) -> String {
    let (digits, power) = (significant(*value, 6), format!("{value:.3e}"));
    if digits.contains('e') { power.replace(".000e", "e") } else { digits.parse::<f64>().unwrap_or(*value).to_string() }
}

fn residuals<T: Real>(panel: &Panel<'_>, target: &str, [fitted, y]: [ArrayView1<'_, T>; 2], rows: usize) -> Drawn {
    let pairs = fitted.into_iter().zip(y).filter(|(fit, _)| !fit.is_nan());
    let points: Vec<_> = pairs.map(|(&fit, &y)| (fit.into_f64(), (y - fit).into_f64())).collect();
    let shown = if points.len() < rows { format!(", {} of {rows} rows", points.len()) } else { String::new() };
    let (across, up) =
        (covering(points.iter().map(|point| point.0)), covering(points.iter().map(|point| point.1).chain([0.0])));
    let mut chart = ChartBuilder::on(panel);
    chart
        .caption(format!("Residuals of {target}{shown}"), (FONT, 19))
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(72);
    let mut chart = chart.build_cartesian_2d(across.clone(), up)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(FAINT).label_style((FONT, 14)).x_labels(7).y_labels(8);
    mesh.x_desc("Fitted value").y_desc("Residual").x_label_formatter(&tick).y_label_formatter(&tick).draw()?;
    chart.draw_series([PathElement::new([(across.start, 0.0), (across.end, 0.0)], BLACK)])?;
    let ink = INK.mix(if points.len() > 1000 { 0.3 } else { 0.55 }).filled();
    chart.draw_series(points.iter().map(|&point| Circle::new(point, 2, ink))).map(drop)
}

fn coefficients(panel: &Panel<'_>, names: &[String], estimates: ArrayView1<'_, Estimate>, moved: &str) -> Drawn {
    // Of many, those that are surest not to be zero; or with no standard errors, the largest.
    let weight =
        |j: usize| Some(estimates[j].t_statistic()).filter(|t| !t.is_nan()).unwrap_or(estimates[j].value()).abs();
    let mut shown: Vec<usize> = (0..names.len()).collect();
    shown.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
    shown.truncate(MOST_COEFFICIENTS);
    shown.sort_unstable();

    let interval =
        |j: usize| estimates[j].confidence_interval(0.95).ok().filter(|ends| ends.0.is_finite() && ends.1.is_finite());
    let ends = shown.iter().flat_map(|&j| interval(j).map_or([estimates[j].value(); 2], <[f64; 2]>::from));
    let mut title = String::from(if shown.iter().any(|&j| interval(j).is_some()) {
        "Coefficients with 95% intervals"
    } else {
        "Coefficients"
    });
    if shown.len() < names.len() {
        title += &format!(", the leading {} of {}", shown.len(), names.len());
    }
    let (across, rows) = (covering(ends.chain([0.0])), shown.len() as f64);
    let room = 16 + 7 * shown.iter().map(|&j| label(&names[j]).chars().count()).max().unwrap_or(0) as u32;
    let mut chart = ChartBuilder::on(panel);
    chart.caption(title, (FONT, 19)).margin(14).margin_left(room).margin_right(86).x_label_area_size(42);
    let mut chart = chart.build_cartesian_2d(across.clone(), 0.0..rows)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(FAINT).disable_y_mesh().label_style((FONT, 14)).x_labels(6);
    mesh.x_desc(format!("Change in the {moved} for each unit")).x_label_formatter(&tick).draw()?;
    chart.draw_series([PathElement::new([(0.0, 0.0), (0.0, rows)], BLACK)])?;

    let text = |side| TextStyle::from((FONT, 14)).pos(Pos::new(side, VPos::Center));
    for (row, &j) in shown.iter().enumerate() {
        let (height, value) = (rows - row as f64 - 0.5, estimates[j].value());
        let bar = |(low, high)| PathElement::new([(low, height), (high, height)], INK.stroke_width(2));
        chart.draw_series(interval(j).map(bar))?;
        chart.draw_series([Circle::new((value, height), 4, INK.filled())])?;
        let (corner, at) = (panel.get_base_pixel(), |x| chart.backend_coord(&(x, height)));
        let place = |x, gap| (at(x).0 - corner.0 + gap, at(x).1 - corner.1);
        panel.draw_text(&label(&names[j]), &text(HPos::Right), place(across.start, -6))?;
        panel.draw_text(&significant(value, 4), &text(HPos::Left), place(across.end, 6))?;
    }
    Ok(())
}
