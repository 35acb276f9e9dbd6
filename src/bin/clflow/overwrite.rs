//! Refusing to write over what a command reads.

use std::path::{Path, PathBuf, absolute};

use same_file::Handle;

use crate::error::{Failure, Result};
use crate::input::Input;

/// Only a file has anything to lose, and opening a pipe would disturb it.
fn file_at(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Fails if standard output or any of the `outputs`, each with its flag, is one of the `inputs` or another output,
/// under any name.
pub fn refuse(inputs: &[Input], outputs: &[(&str, &Option<PathBuf>)]) -> Result<()> {
    let given: Vec<_> = outputs.iter().filter_map(|&(flag, path)| Some((flag, path.as_deref()?))).collect();
    let printed = Handle::stdout().ok().filter(|out| out.as_file().metadata().is_ok_and(|about| about.is_file()));
    let written: Vec<_> =
        given.iter().map(|&(flag, path)| (flag, file_at(path))).chain([("the output", printed)]).collect();
    for input in inputs {
        let read = if input.is_stdin() { Handle::stdin().ok() } else { file_at(&input.path) };
        if let Some((flag, _)) = written.iter().find(|(_, file)| file.is_some() && *file == read) {
            return Err(Failure::Input(format!(
                "{flag} would overwrite the data in {}; name another file",
                input.name()
            )));
        }
    }
    for (later, &(flag, path)) in given.iter().enumerate() {
        let is_same = |&earlier: &usize| match &written[later].1 {
            Some(file) => written[earlier].1.as_ref() == Some(file),
            None => !path.exists() && absolute(path).ok() == absolute(given[earlier].1).ok(),
        };
        if let Some(earlier) = (0..later).find(is_same) {
            return Err(Failure::Input(format!("{} and {flag} both name {}", given[earlier].0, path.display())));
        }
    }
    Ok(())
}
