//! The panels of a path of penalties.

use clflow::PenaltyPath;
use clflow::ndarray::{ArrayView2, Axis};
use plotters::prelude::*;

use super::{Chart, Drawn, FONT, INK, Panel, axes, covering, label};
use crate::output::significant;

const MOST_LINES: usize = 200;
const MOST_NAMED: usize = 8;

/// Each positive α's logarithm, with its value.
fn along(path: &PenaltyPath, values: impl IntoIterator<Item = f64>) -> Vec<(f64, f64)> {
    path.alphas()
        .iter()
        .map(|alpha| alpha.log10())
        .zip(values)
        .filter(|(x, y)| x.is_finite() && y.is_finite())
        .collect()
}

/// Draws axes that hold the `values`, and marks the α that was chosen.
fn framed<'a, 'b>(
    panel: &'a Panel<'b>,
    [title, quantity]: [&str; 2],
    path: &PenaltyPath,
    values: impl Iterator<Item = f64>,
) -> Drawn<Chart<'a, 'b>> {
    let (across, up) = (covering(path.alphas().into_iter().map(|alpha| alpha.log10())), covering(values));
    let chosen = path.alpha().log10().max(across.start);
    let mut chart = axes(panel, title, [("log₁₀ alpha", across), (quantity, up.clone())])?;
    chart.draw_series([PathElement::new([(chosen, up.start), (chosen, up.end)], BLACK)])?;
    Ok(chart)
}

/// `coefficients` has a row for each α, in the features' standard deviations. The features that enter first are named.
pub fn shrinkage<'b>(
    panel: &Panel<'b>,
    (target, features): (&str, &[String]),
    path: &PenaltyPath,
    coefficients: ArrayView2<'_, f64>,
) -> Drawn {
    let entry = |j: usize| Some((coefficients.column(j).iter().position(|&value| value != 0.0)?, j));
    let mut entries: Vec<_> = (0..features.len()).filter_map(entry).collect();
    entries.sort_unstable();
    let title = format!("Coefficients of {target}");
    let mut chart = framed(panel, [&title, "Change for a standard deviation"], path, coefficients.iter().copied())?;
    for (place, &(_, j)) in entries.iter().take(MOST_LINES).enumerate() {
        let style = if place < MOST_NAMED { Palette9999::pick(place).stroke_width(2) } else { INK.mix(0.3).into() };
        let line = chart.draw_series([PathElement::new(along(path, coefficients.column(j).to_vec()), style)])?;
        if place < MOST_NAMED {
            line.label(label(&features[j])).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
        }
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).background_style(WHITE.mix(0.8)).label_font((FONT, 14)).draw()
}

pub fn validation(panel: &Panel<'_>, path: &PenaltyPath) -> Drawn {
    let (scores, title) = (path.scores(), format!("Cross-validation, best at alpha {}", significant(path.alpha(), 3)));
    let mut chart = framed(panel, [&title, "Mean deviance held out"], path, scores.iter().copied())?;
    chart.draw_series(
        scores.columns().into_iter().map(|fold| PathElement::new(along(path, fold.to_vec()), INK.mix(0.3))),
    )?;
    chart
        .draw_series(scores.mean_axis(Axis(1)).map(|means| PathElement::new(along(path, means), INK.stroke_width(3))))
        .map(drop)
}
