//! Tuning, and the use of what it stored.

use std::fs;
use std::path::{Path, PathBuf};

use clflow::ndarray::Array2;
use clflow::{Context, Matrix, blas};

use crate::support::*;

fn context(folder: Option<&Path>) -> Context {
    Context::builder().cache_dir(folder.map(Path::to_owned)).build().unwrap()
}

fn tuning_file(folder: &Path) -> PathBuf {
    let mut paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.file_name().unwrap().to_string_lossy().starts_with("tuning-")).unwrap()
}

/// Its last bits depend on the tiles.
fn product(context: &Context) -> Array2<f32> {
    let queue = context.queue();
    let (a, mut c) =
        (Matrix::from_ndarray(&queue, &random(300, 1500, 1)).unwrap(), Matrix::zeros(&queue, 300, 300).unwrap());
    blas::gemm(&queue, 1.0, &a, a.t(), 0.0, &mut c, &[]).unwrap();
    c.to_ndarray(&queue, &[]).unwrap()
}

#[test]
fn every_candidate_is_right_and_a_later_context_uses_the_winners() {
    let (folder, mut heard) = (tempfile::tempdir().unwrap(), Vec::new());
    let tuned = context(Some(folder.path()));
    let trials = blas::tune::<f32>(&tuned.queue(), |tried, all| heard.push((tried, all))).unwrap();
    assert_eq!(heard, (0..=trials.len()).map(|tried| (tried, trials.len())).collect::<Vec<_>>());
    assert!(trials.len() > 1 && trials.iter().all(|trial| trial.speed.is_ok()), "{trials:?}");
    for rivals in trials.chunk_by(|a, b| a.work == b.work) {
        assert!(rivals[0].is_default && rivals.iter().filter(|trial| trial.is_chosen).count() == 1, "{rivals:?}");
    }
    assert_eq!(product(&context(Some(folder.path()))), product(&tuned));

    fs::write(tuning_file(folder.path()), "damaged").unwrap();
    assert_eq!(product(&context(Some(folder.path()))), product(&context(None)));
}
