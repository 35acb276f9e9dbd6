//! `clflow pca`.

use std::fmt;
use std::num::NonZero;
use std::path::PathBuf;

use clflow::{Pca, PcaModel, Queue, Real, TruncatedSvd};
use serde::Serialize;

use crate::devices::{self, Precision};
use crate::error::{Failure, Result};
use crate::loaded::Sample;
use crate::output::{self, significant, table};
use crate::ranks::Ranks;
use crate::selection::Selection;
use crate::source::{self, Files, note_dropped};
use crate::{input, overwrite, plot};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How many components to keep, or the share of the variance to explain, such as 0.9
    #[arg(long, value_name = "K|SHARE", value_parser = parse_keep)]
    components: Keep,
    #[command(flatten)]
    data: source::Arguments,
    /// Save the model here, for `clflow transform`
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Draw the variances and the first two components here
    #[arg(long, value_name = "SVG")]
    plot: Option<PathBuf>,
    /// Make the saved model scale each component to a variance of 1
    #[arg(long)]
    whiten: bool,
    /// Divide each feature by its standard deviation first
    #[arg(long)]
    scale: bool,
    /// Find a few components of wide data by subspace iteration, in several passes
    #[arg(long)]
    randomised: bool,
    /// Leave the means in: a truncated SVD
    #[arg(long, conflicts_with_all = ["whiten", "scale"])]
    uncentred: bool,
    /// The type that the data is held in [default: f64 if the device has it]
    #[arg(long)]
    precision: Option<Precision>,
    #[command(flatten)]
    device: devices::Choice,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: input::Options,
}

#[derive(Clone, Copy)]
enum Keep {
    Count(usize),
    Share(f64),
}

fn parse_keep(text: &str) -> Result<Keep, &'static str> {
    let count = text.parse::<NonZero<usize>>().ok().map(|count| Keep::Count(count.get()));
    let share = text.parse().ok().filter(|&share| 0.0 < share && share < 1.0).map(Keep::Share);
    count.or(share).ok_or("it must be a whole number from 1, or a share between 0 and 1")
}

pub fn run(arguments: &Arguments) -> Result<()> {
    overwrite::refuse(&arguments.data.files, &[("--save", &arguments.save), ("--plot", &arguments.plot)])?;
    let queue = arguments.device.context_for(arguments.precision)?.queue();
    match arguments.precision.unwrap_or(Precision::widest(&queue)) {
        Precision::F32 => decompose::<f32>(&queue, arguments),
        Precision::F64 => decompose::<f64>(&queue, arguments),
    }
}

fn decompose<T: Real>(queue: &Queue, arguments: &Arguments) -> Result<()> {
    let mut files = Files::<T>::open(&Ranks::join(false)?, (&arguments.data, arguments.reading), Selection::default())?;
    files.sample = arguments.plot.as_ref().map(|_| Sample::default());
    let (options, seed) =
        (Pca::new().whiten(arguments.whiten).scale(arguments.scale), arguments.randomised.then_some(0).into_iter());
    let model = match arguments.components {
        Keep::Count(count) if arguments.uncentred => {
            seed.fold(TruncatedSvd::new(count), TruncatedSvd::randomised).fit_source(queue, &mut files)
        }
        Keep::Count(count) => seed.fold(options.components(count), Pca::randomised).fit_source(queue, &mut files),
        Keep::Share(_) if arguments.uncentred || arguments.randomised => {
            return Err(Failure::Input("--uncentred and --randomised need a number of components, not a share".into()));
        }
        Keep::Share(share) => options.explaining(share).fit_source(queue, &mut files),
    };
    note_dropped(files.dropped);
    let model = model?.with_names(files.selection.features())?;
    if let Some(path) = &arguments.save {
        model.save(path)?;
    }
    if let (Some(path), Some(sample)) = (&arguments.plot, &files.sample) {
        plot::write_components(path, queue, &model, (sample, &files.selection))?;
    }
    let report = Report::new(&model, files.dropped);
    if arguments.json { output::print_json(&report) } else { output::print(&report) }
}

pub fn component_names(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("PC{number}")).collect()
}

/// NaN is written as `null`.
#[derive(Serialize)]
struct Report {
    rows: usize,
    rows_dropped: usize,
    features: Vec<String>,
    mean: Vec<f64>,
    components: Vec<Vec<f64>>,
    singular_values: Vec<f64>,
    explained_variance: Vec<f64>,
    explained_variance_ratio: Vec<f64>,
    noise_variance: f64,
    scales: Vec<f64>,
    digits: Vec<f64>,
}

impl Report {
    fn new<T: Real>(model: &PcaModel<T>, rows_dropped: usize) -> Self {
        Self {
            rows: model.rows(),
            rows_dropped,
            features: model.feature_names().unwrap_or_default().to_vec(),
            mean: model.mean().mapv(T::into_f64).to_vec(),
            components: model.components().rows().into_iter().map(|row| row.mapv(T::into_f64).to_vec()).collect(),
            singular_values: model.singular_values().to_vec(),
            explained_variance: model.explained_variance().to_vec(),
            explained_variance_ratio: model.explained_variance_ratio().to_vec(),
            noise_variance: model.noise_variance(),
            scales: model.scales().to_vec(),
            digits: model.digits().to_vec(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |name: &str, values: &[f64]| -> Vec<String> {
            [name.to_owned()].into_iter().chain(values.iter().map(|&value| significant(value, 5))).collect()
        };
        let header = |name: &str| [vec![name.to_owned()], component_names(self.components.len())].concat();
        let shares = &self.explained_variance_ratio;
        let summary = [
            line("Variance", &self.explained_variance),
            line("Share", shares),
            line("Cumulative", &(1..=shares.len()).map(|count| shares[..count].iter().sum()).collect::<Vec<_>>()),
            ["Digits".to_owned()].into_iter().chain(self.digits.iter().map(|digits| format!("{digits:.1}"))).collect(),
        ];
        let loadings = (self.features.iter().enumerate())
            .map(|(j, name)| line(name, &self.components.iter().map(|component| component[j]).collect::<Vec<_>>()));
        writeln!(f, "{} rows, {} features\n", self.rows, self.features.len())?;
        write!(f, "{}\n\n{}", table(header(""), summary, 1), table(header("Loadings"), loadings, 1))
    }
}
