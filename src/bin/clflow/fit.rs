//! `clflow fit`.

use std::fs::File;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clflow::{Covariance, Glm, LinearModel, LinearRegression, Queue, Real, Trace};

use crate::devices::{self, Precision};
use crate::error::{Failure, Result};
use crate::loaded::Sample;
use crate::output::{self, inert, inert_cell, quoted};
use crate::ranks::Ranks;
use crate::report::{self, Report};
use crate::selection::Selection;
use crate::source::{self, Files, note_dropped};
use crate::{by, glm, input, overwrite, plot};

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
    #[command(flatten)]
    glm: glm::Arguments,
    /// What the standard errors assume
    #[arg(long, ignore_case = true, conflicts_with = "cluster")]
    errors: Option<Errors>,
    /// Cluster the standard errors by one or two columns
    #[arg(long, value_delimiter = ',', value_name = "NAME[,NAME]")]
    cluster: Vec<String>,
    /// Give each level of up to three columns an intercept of its own
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    absorb: Vec<String>,
    /// Write the absorbed effects here
    #[arg(long, value_name = "CSV", requires = "absorb")]
    effects: Option<PathBuf>,
    /// The most steps that an iterative fit may take
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// Fit each value of these columns separately
    #[arg(long, value_name = "NAME,…", conflicts_with_all = ["save", "batch_rows", "plot", "effects"])]
    by: Vec<String>,
    /// List the groups by their values, and not as they first appear
    #[arg(long, requires = "by")]
    sort: bool,
    /// Save the model here, for `clflow predict`
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Draw the residuals and the coefficients here, or a path of penalties and its cross-validation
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

#[derive(Clone, Copy, ValueEnum)]
enum Errors {
    /// Independent errors of equal variance
    Classical,
    /// White's, for unequal variances
    Hc0,
    /// That times n / (n − k), as Stata's robust errors are
    Hc1,
    /// Each squared residual over 1 − its leverage
    Hc2,
    /// Each over the square of that
    Hc3,
}

pub fn parse_alpha(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|alpha| (0.0..f64::INFINITY).contains(alpha))
        .ok_or("it must be a number, and not negative")
}

impl Arguments {
    fn covariance(&self) -> Option<Covariance> {
        // A saved model needs all of its covariance, for intervals.
        Some(match self.errors.or(self.save.as_ref().map(|_| Errors::Classical))? {
            Errors::Classical => Covariance::Classical,
            Errors::Hc0 => Covariance::Hc0,
            Errors::Hc1 => Covariance::Hc1,
            Errors::Hc2 => Covariance::Hc2,
            Errors::Hc3 => Covariance::Hc3,
        })
    }

    /// If the fit is more than least squares.
    fn generalised(&self) -> Option<Glm> {
        let options = self.glm.options()?.intercept(!self.no_intercept);
        let options = self.max_iterations.into_iter().fold(options, Glm::max_iterations);
        Some(self.covariance().into_iter().fold(options, Glm::covariance))
    }

    fn regression(&self) -> LinearRegression {
        let options = LinearRegression::new().intercept(!self.no_intercept).solver(match self.solver {
            Solver::Auto => clflow::Solver::Auto,
            Solver::Cholesky => clflow::Solver::Cholesky,
            Solver::Spectral => clflow::Solver::Spectral,
        });
        let options = self.digits.into_iter().fold(options, LinearRegression::digits);
        let options = self.covariance().into_iter().fold(options, LinearRegression::covariance);
        let options = self.max_iterations.into_iter().fold(options, LinearRegression::max_iterations);
        if self.ridge.is_empty() { options } else { options.ridge_path(self.ridge.clone()) }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let ranks = Ranks::join(arguments.mpi)?;
    ranks.end(fit_and_trace(&ranks, arguments))
}

fn fit_and_trace(ranks: &Ranks, arguments: &Arguments) -> Result<()> {
    let Arguments { data, save, plot, trace, effects, .. } = arguments;
    ranks.agree(overwrite::refuse(
        &data.files,
        &[("--save", save), ("--plot", plot), ("--trace", trace), ("--effects", effects)],
    ))?;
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
        offset: arguments.glm.offset.clone(),
        clusters: arguments.cluster.clone(),
        absorbed: arguments.absorb.clone(),
        factors: factor.iter().map(|text| (text.clone(), None)).collect(),
        lacks_intercept: *no_intercept && arguments.absorb.is_empty(),
        ..Selection::default()
    };
    let mut files = Files::<T>::open(ranks, (data, *reading), asked)?;
    if !by.is_empty() {
        let reports = fit_groups(queue, arguments, files)?;
        let tables = || reports.iter().map(Report::to_string).collect::<Vec<_>>().join("\n\n");
        return if arguments.json { output::print_json(&reports) } else { output::print(tables()) };
    }
    files.sample = arguments.plot.as_ref().map(|_| Sample::default());
    let report = match arguments.generalised() {
        Some(options) => fit_generalised(ranks, queue, (arguments, options), files)?,
        None => fit_least_squares(ranks, queue, arguments, files)?,
    };
    report.map_or(Ok(()), |report| if arguments.json { output::print_json(&report) } else { output::print(&report) })
}

/// The model, on the first rank alone, and the rows that all of them dropped.
fn gathered<T, M>(ranks: &Ranks, model: clflow::Result<M>, files: &Files<T>) -> Result<Option<(M, usize)>> {
    let dropped = ranks.all_gather(Ok(files.dropped))?.into_iter().sum();
    ranks.is_first().then(|| note_dropped(dropped));
    let model = model.map_err(|error| glm::explained(error, &files.selection))?;
    Ok(ranks.is_first().then_some((model, dropped)))
}

fn fit_generalised<T: Real>(
    ranks: &Ranks,
    queue: &Queue,
    (arguments, options): (&Arguments, Glm),
    mut files: Files<T>,
) -> Result<Option<Report>> {
    let model = glm::showing_progress(options, |options| options.fit_across(&ranks.team(queue), &mut files));
    let Some((model, dropped)) = gathered(ranks, model, &files)? else { return Ok(None) };
    let model = glm::named(model, &files.selection)?;
    if let Some(path) = &arguments.save {
        model.save(path)?;
    }
    if let (Some(path), Some(sample)) = (&arguments.plot, &files.sample) {
        plot::write_generalised(path, queue, &model, (sample, &files.selection))?;
    }
    Ok(Some(Report::of_glm(&model, &files.selection, dropped, Vec::new())))
}

fn fit_least_squares<T: Real>(
    ranks: &Ranks,
    queue: &Queue,
    arguments: &Arguments,
    mut files: Files<T>,
) -> Result<Option<Report>> {
    let model = arguments.regression().fit_across(&ranks.team(queue), &mut files);
    let Some((model, dropped)) = gathered(ranks, model, &files)? else { return Ok(None) };
    let labels = files.coding.labels().split_off(files.selection.clusters.len());
    let model = named(model, &files.selection, labels)?;
    if let Some(path) = &arguments.effects {
        write_effects(&model, path)
            .map_err(|error| Failure::Input(format!("cannot write the effects to {}: {error}", path.display())))?;
    }
    if let Some(path) = &arguments.save {
        model.save(path)?;
    }
    if let (Some(path), Some(sample)) = (&arguments.plot, &files.sample) {
        plot::write(path, queue, &model, (sample, &files.selection))?;
    }
    Ok(Some(Report::new(&model, &files.selection, dropped, Vec::new())))
}

/// A row for each level that has an effect, and a column for each target.
fn write_effects<T: Real>(model: &LinearModel<T>, path: &Path) -> csv::Result<()> {
    let (mut out, targets) = (csv::Writer::from_path(path)?, model.target_names().unwrap_or_default());
    out.write_record(["factor".into(), "level".into()].into_iter().chain(targets.iter().map(|name| inert(name))))?;
    for ((factor, labels), table) in
        model.absorbed_labels().iter().zip(model.fixed_effects().into_iter().flat_map(|it| it.factors()))
    {
        for (label, effects) in labels.iter().zip(table.rows()).filter(|(_, effects)| !effects[0].is_nan()) {
            out.write_record([inert(factor), inert_cell(label)].into_iter().chain(effects.iter().map(f64::to_string)))?;
        }
    }
    Ok(out.flush()?)
}

/// A full fit for each group. The library's grouped fits are faster, but their one pass gives fewer digits.
fn fit_groups<T: Real>(queue: &Queue, arguments: &Arguments, mut files: Files<T>) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    for (key, group) in by::groups(&mut files, arguments.sort)? {
        let (label, selection) = (quoted(&key.join(", ")), &files.selection);
        let (batch, unnamed) = (group.rows.batch(selection), vec![Vec::new(); selection.absorbed.len()]);
        let report = match arguments.generalised() {
            Some(options) => options
                .fit_batch(queue, batch)
                .and_then(|model| glm::named(model, selection))
                .map(|model| Report::of_glm(&model, selection, group.dropped, key)),
            None => arguments
                .regression()
                .fit_batch(queue, batch)
                .and_then(|model| named(model, selection, unnamed))
                .map(|model| Report::new(&model, selection, group.dropped, key)),
        };
        match report {
            Ok(report) => reports.push(report),
            Err(clflow::Error::NoRows { .. }) => {
                output::tell("note", format!("left out the group {label}, which has no usable row"))
            }
            Err(error) => {
                return Err(Failure::Input(format!("in the group {label}: {}", glm::explained(error, selection))));
            }
        }
    }
    if reports.is_empty() { Err(Failure::Input("there are no rows to fit".into())) } else { Ok(reports) }
}

/// `labels` are those of the absorbed factors.
fn named<T: Real>(
    model: LinearModel<T>,
    selection: &Selection,
    labels: Vec<Vec<String>>,
) -> clflow::Result<LinearModel<T>> {
    report::warn(model.is_covariance_repaired(), model.is_rank_in_doubt());
    let model = model.with_absorbed_labels(selection.absorbed.iter().cloned().zip(labels));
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
