//! The panel of coefficients. Each is drawn times its feature's standard deviation, so that units do not matter.

use clflow::Estimate;
use clflow::ndarray::ArrayView1;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Drawn, FAINT, FONT, INK, Panel, covering, label, ticks};
use crate::output::significant;

const MOST_COEFFICIENTS: usize = 24;

/// The figure beside each is the coefficient itself.
pub fn coefficients(
    panel: &Panel<'_>,
    (names, deviations): (&[String], &[f64]),
    estimates: ArrayView1<'_, Estimate>,
    moved: &str,
) -> Drawn {
    let effect = |j: usize| estimates[j].value() * deviations[j];
    // Of many, those that are surest not to be zero; or with no standard errors, the largest.
    let weight = |j: usize| Some(estimates[j].t_statistic()).filter(|t| !t.is_nan()).unwrap_or(effect(j)).abs();
    let mut shown: Vec<usize> = (0..names.len()).collect();
    shown.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
    shown.truncate(MOST_COEFFICIENTS);
    shown.sort_unstable();

    let interval = |j: usize| {
        let (low, high) = estimates[j].confidence_interval(0.95).ok()?;
        Some((low * deviations[j], high * deviations[j])).filter(|ends| ends.0.is_finite() && ends.1.is_finite())
    };
    let ends = shown.iter().flat_map(|&j| interval(j).map_or([effect(j); 2], <[f64; 2]>::from));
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
    let of_x = ticks(&chart.x_range());
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(FAINT).disable_y_mesh().label_style((FONT, 14)).x_labels(6);
    mesh.x_desc(format!("Change in the {moved} for a standard deviation")).x_label_formatter(&of_x).draw()?;
    chart.draw_series([PathElement::new([(0.0, 0.0), (0.0, rows)], BLACK)])?;

    let text = |side| TextStyle::from((FONT, 14)).pos(Pos::new(side, VPos::Center));
    let (corner, top) = (panel.get_base_pixel(), chart.backend_coord(&(across.end, rows)));
    panel.draw_text("Per unit", &text(HPos::Left), (top.0 - corner.0 + 6, top.1 - corner.1 - 6))?;
    for (row, &j) in shown.iter().enumerate() {
        let (height, value) = (rows - row as f64 - 0.5, estimates[j].value());
        let bar = |(low, high)| PathElement::new([(low, height), (high, height)], INK.stroke_width(2));
        chart.draw_series(interval(j).map(bar))?;
        chart.draw_series([Circle::new((effect(j), height), 4, INK.filled())])?;
        let at = |x| chart.backend_coord(&(x, height));
        let place = |x, gap| (at(x).0 - corner.0 + gap, at(x).1 - corner.1);
        panel.draw_text(&label(&names[j]), &text(HPos::Right), place(across.start, -6))?;
        panel.draw_text(&significant(value, 4), &text(HPos::Left), place(across.end, 6))?;
    }
    Ok(())
}
