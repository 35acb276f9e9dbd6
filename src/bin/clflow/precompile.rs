//! `clflow precompile`.

use indicatif::{ProgressBar, ProgressStyle};

use crate::error::{Failure, Result};
use crate::{devices, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    device: devices::Choice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let context = arguments.device.context()?;
    let folder = context.cache_dir().ok_or(Failure::Input("there is no cache folder; set CLFLOW_CACHE_DIR".into()))?;
    // The library would carry on without it.
    std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map_err(|error| Failure::Input(format!("cannot write to the cache folder, {}: {error}", folder.display())))?;

    output::tell("note", format!("building every kernel for {}, which takes a few minutes", context.device().name()));
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {elapsed}").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    let built = clflow::precompile(&context.queue(), |done, all| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    built?;
    output::print(format!("The programs are in {}", folder.display()))
}
