//! `clflow tune`.

use clflow::blas::{self, Trial};
use clflow::{Queue, Real};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Result;
use crate::{devices, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    device: devices::Choice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let queue = arguments.device.context()?.queue();
    let context = queue.context();
    output::tell("note", format!("tuning the {} kernels on {}", context.variant(), context.device().name()));
    let mut rows = tune::<f32>(&queue)?;
    if context.device().supports_f64() {
        rows.extend(tune::<f64>(&queue)?);
    }
    output::print(output::table(["Type", "Work", "Tile", "Outcome", "GFLOP/s"].map(String::from).into(), rows, 4))?;
    match context.cache_dir() {
        Some(folder) => output::tell("note", format!("the chosen tiles are stored in {}", folder.display())),
        None => output::tell("warning", "nothing is stored, because there is no cache folder; set CLFLOW_CACHE_DIR"),
    }
    Ok(())
}

/// Tunes one type, and gives its rows of the table.
fn tune<T: Real>(queue: &Queue) -> Result<Vec<Vec<String>>> {
    let name = std::any::type_name::<T>();
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len}, {elapsed}");
    let bar =
        ProgressBar::no_length().with_prefix(name).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let trials = blas::tune::<T>(queue, |tried, all| {
        bar.set_length(all as u64);
        bar.set_position(tried as u64);
        if bar.is_hidden() && tried < all {
            output::tell(name, format!("candidate {} of {all}", tried + 1));
        }
    });
    bar.finish_and_clear();
    let row = |Trial { work, sizes, speed, is_default, is_chosen, .. }| {
        let labels = [is_chosen.then_some("chosen"), is_default.then_some("default")];
        let failure = speed.as_ref().err().and_then(|reason| reason.lines().next());
        let outcome = labels.into_iter().chain([failure]).flatten().collect::<Vec<_>>().join(", ");
        vec![
            name.into(),
            work.into(),
            sizes,
            outcome,
            speed.map_or(String::new(), |speed| format!("{:.0}", speed / 1e9)),
        ]
    };
    Ok(trials?.into_iter().map(row).collect())
}
