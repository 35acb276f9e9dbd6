//! `clflow fit`.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clflow::{LinearModel, LinearRegression, Queue, Real, Trace};

use crate::devices::{self, Precision};
use crate::error::{Failure, Result};
use crate::output::{self, quoted};
use crate::ranks::Ranks;
use crate::report::Report;
use crate::selection::Selection;
use crate::source::{self, Columns, Files, Sample, note_dropped};
use crate::{input, overwrite, plot};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The columns to predict
    #[arg(long, required = true, value_delimiter = ',', value_name = "NAME,…")]
    target: Vec<String>,
    #[command(flatten)]
    data: source::Arguments,
    /// Columns to use with a feature for each level but a reference [default: the lowest]
    #[arg(long, value_delimiter = ',', value_name = "NAME[=REFERENCE],…")]
    factor: Vec<String>,
    /// A ridge penalty, or several to choose from by generalised cross-validation
    #[arg(long, value_delimiter = ',', value_name = "ALPHA,…", value_parser = parse_alpha, allow_hyphen_values = true)]
    ridge: Vec<f64>,
    /// Fit each value of this column separately
    #[arg(long, value_name = "NAME", conflicts_with_all = ["save", "batch_rows", "plot"])]
    by: Option<String>,
    /// Save the model here, for `clflow predict`
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Draw the residuals and the coefficients here
    #[arg(long, value_name = "SVG")]
    plot: Option<PathBuf>,
    /// Write the device's timeline here, for ui.perfetto.dev; or its dependency graph, if the name ends in .dot
    #[arg(long, value_name = "JSON")]
    trace: Option<PathBuf>,
    /// Fit through the origin
    #[arg(long)]
    no_intercept: bool,
    /// The type that the data is held in [default: f64 if the device has it]
    #[arg(long)]
    precision: Option<Precision>,
    /// The correct digits wanted of the coefficients; fewer can save passes [default: 12, or 6 in f32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=17))]
    digits: Option<u32>,
    /// How to solve the normal equations
    #[arg(long, default_value = "auto")]
    solver: Solver,
    #[command(flatten)]
    device: devices::Choice,
    /// Share the files among the ranks that mpirun started; rank 0 prints
    #[arg(long, conflicts_with = "by")]
    mpi: bool,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: input::Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Solver {
    /// Cholesky, or the spectral solve if the features are collinear
    Auto,
    /// Fail if the features are collinear
    Cholesky,
    /// Always take the minimum-norm solution from an eigendecomposition
    Spectral,
}

fn parse_alpha(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|alpha| (0.0..f64::INFINITY).contains(alpha))
        .ok_or("it must be a number, and not negative")
}

impl Arguments {
    fn regression(&self) -> LinearRegression {
        let options = LinearRegression::new().intercept(!self.no_intercept).solver(match self.solver {
            Solver::Auto => clflow::Solver::Auto,
            Solver::Cholesky => clflow::Solver::Cholesky,
            Solver::Spectral => clflow::Solver::Spectral,
        });
        let options = self.digits.into_iter().fold(options, LinearRegression::digits);
        if self.ridge.is_empty() { options } else { options.ridge_path(self.ridge.clone()) }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let ranks = Ranks::join(arguments.mpi)?;
    ranks.end(fit_and_trace(&ranks, arguments))
}

fn fit_and_trace(ranks: &Ranks, arguments: &Arguments) -> Result<()> {
    let Arguments { data, save, plot, trace, .. } = arguments;
    ranks.agree(overwrite::refuse(&data.files, &[("--save", save), ("--plot", plot), ("--trace", trace)]))?;
    let trace = trace.as_deref().filter(|_| ranks.is_first());
    let queue =
        Queue::builder(&ranks.agree(arguments.device.context_for(arguments.precision))?).trace(trace.is_some()).build();
    match arguments.precision.unwrap_or(Precision::widest(&queue)) {
        Precision::F32 => fit::<f32>(ranks, &queue, arguments)?,
        Precision::F64 => fit::<f64>(ranks, &queue, arguments)?,
    }
    trace.map_or(Ok(()), |path| write_trace(&queue.take_trace()?, path))
}

fn write_trace(trace: &Trace, path: &Path) -> Result<()> {
    let is_graph = path.extension().is_some_and(|extension| extension == "dot" || extension == "gv");
    let written =
        File::create(path).and_then(|file| if is_graph { trace.write_dot(file) } else { trace.write_perfetto(file) });
    written.map_err(|error| Failure::Input(format!("cannot write the trace to {}: {error}", path.display())))
}

fn fit<T: Real>(ranks: &Ranks, queue: &Queue, arguments: &Arguments) -> Result<()> {
    let Arguments { data, reading, target, by, factor, no_intercept, .. } = arguments;
    let asked = Selection {
        targets: target.clone(),
        by: by.clone(),
        factors: factor.iter().map(|text| (text.clone(), None)).collect(),
        lacks_intercept: *no_intercept,
        ..Selection::default()
    };
    let mut files = Files::<T>::open(ranks, (data, *reading), asked)?;
    if by.is_some() {
        let reports = fit_groups(queue, arguments, files)?;
        let tables = || reports.iter().map(Report::to_string).collect::<Vec<_>>().join("\n\n");
        return if arguments.json { output::print_json(&reports) } else { output::print(tables()) };
    }
    files.sample = arguments.plot.as_ref().map(|_| Sample::default());
    let model = arguments.regression().fit_across(&ranks.team(queue), &mut files);
    let dropped = ranks.all_gather(Ok(files.dropped))?.into_iter().sum();
    if !ranks.is_first() {
        return Ok(model.map(drop)?);
    }
    note_dropped(dropped);
    let model = named(model?, &files.selection)?;
    if let Some(path) = &arguments.save {
        model.save(path)?;
    }
    if let (Some(path), Some(sample)) = (&arguments.plot, &files.sample) {
        plot::write(path, queue, &model, Columns::new(&files.selection, &sample.rows).x_and_y())?;
    }
    let report = Report::new(&model, &files.selection, dropped, None);
    if arguments.json { output::print_json(&report) } else { output::print(&report) }
}

/// A full fit for each value of the column `--by`, in order of first appearance.
fn fit_groups<T: Real>(queue: &Queue, arguments: &Arguments, mut files: Files<T>) -> Result<Vec<Report>> {
    struct Group<T> {
        label: String,
        rows: Vec<T>,
        dropped: usize,
    }
    let (mut groups, mut places, mut dropped) = (Vec::new(), HashMap::new(), 0);
    while let Some(block) = files.next_block()? {
        let rows = files.selection.rows(&block);
        for row in 0..block.rows {
            dropped += usize::from(!block.is_complete(row));
            let Some(&Some(label)) = block.row(row).1.last() else { continue };
            let place = *places.entry(block.texts[label as usize].clone()).or_insert_with_key(|label| {
                groups.push(Group { label: label.clone(), rows: Vec::new(), dropped: 0 });
                groups.len() - 1
            });
            match block.is_complete(row) {
                true => _ = rows.append(row, &mut groups[place].rows),
                false => groups[place].dropped += 1,
            }
        }
    }
    let mut reports = Vec::new();
    for Group { label, rows, dropped } in groups {
        match arguments.regression().fit_batch(queue, Columns::new(&files.selection, &rows).batch()) {
            Ok(model) => {
                reports.push(Report::new(&named(model, &files.selection)?, &files.selection, dropped, Some(label)));
            }
            Err(clflow::Error::NoRows { .. }) => {
                output::tell("note", format!("left out the group {}, which has no usable row", quoted(&label)));
            }
            Err(error) => return Err(Failure::Input(format!("in the group {}: {}", quoted(&label), error.message()))),
        }
    }
    note_dropped(dropped);
    if reports.is_empty() { Err(Failure::Input("there are no rows to fit".into())) } else { Ok(reports) }
}

fn named<T: Real>(model: LinearModel<T>, selection: &Selection) -> Result<LinearModel<T>> {
    if model.is_rank_in_doubt() {
        let advice = "if the data is a stream, fit from a file; if it has weights, narrow their range";
        output::tell(
            "warning",
            format!("the rank is in doubt, since a direction was dropped that may be real; {advice}"),
        );
    }
    Ok(model.with_names(selection.features(), selection.targets.clone())?.with_reference_levels(selection.references()))
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    fn regression(options: &str) -> Result<String, clap::Error> {
        let words = ["fit", "-", "--target", "y"].into_iter().chain(options.split_whitespace());
        let matches = Arguments::augment_args(Command::new("fit")).try_get_matches_from(words)?;
        Ok(format!("{:?}", Arguments::from_arg_matches(&matches)?.regression()))
    }

    #[test]
    fn digits_from_1_to_17_reach_the_fit() {
        assert_eq!(regression("").unwrap(), format!("{:?}", LinearRegression::new()));
        for digits in [1, 17] {
            let expected = LinearRegression::new().digits(digits);
            assert_eq!(regression(&format!("--digits {digits}")).unwrap(), format!("{expected:?}"));
        }
        for refused in ["--digits 0", "--digits 18", "--digits 2.5"] {
            assert_eq!(regression(refused).unwrap_err().exit_code(), 2);
        }
    }
}
