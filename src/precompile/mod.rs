//! Building every program ahead of time.

#[cfg(test)]
#[path = "../../tests/suite/alone.rs"]
mod alone;
mod models;
mod primitives;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use ndarray::Array2;

use crate::array::Real;
use crate::blas::{gemm_builds, gram_builds};
use crate::error::Result;
use crate::runtime::{Build, Queue};
use crate::stats::in_wide;

/// Compiles the library's kernels for the queue's context, in each type that the device has, and stores them in its
/// [cache folder](crate::Context::cache_dir). No later call, in this process or another, then waits for the compiler,
/// except for a new form of [map](crate::map) and for kernels of your own.
///
/// It takes a few minutes. `progress` hears how many steps are done, and how many there are. It
/// [stops](Queue::cancel_when) between steps when the queue is told to.
///
/// ```no_run
/// clflow::precompile(&clflow::Queue::new()?, |done, all| eprintln!("{done} of {all}"))?;
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn precompile(queue: &Queue, progress: impl FnMut(usize, usize)) -> Result<()> {
    let queue = &queue.call("precompile");
    queue.refuse_recording()?;
    let mut all = builds::<f32>(queue);
    if queue.context().device().supports_f64() {
        all.extend(builds::<f64>(queue));
    }
    run(queue, &all, progress)
}

fn builds<T: Real>(queue: &Queue) -> Vec<Build<'static>> {
    let cases = models::cases::<T>().into_iter().chain(primitives::cases::<T>());
    let cases = cases.map(|case| Box::new(case) as Build<'static>);
    cases.chain(gemm_builds::<T>(queue)).chain(in_wide!(queue, W => gram_builds::<T, W>(queue))).collect()
}

fn run(queue: &Queue, all: &[Build<'_>], mut progress: impl FnMut(usize, usize)) -> Result<()> {
    let (next, outcome, steps) = (AtomicUsize::new(0), Mutex::new(Ok(())), all.len() + 1);
    let take_turns = |after_each: &mut dyn FnMut(usize) -> Result<()>| {
        let own = queue.context().queue();
        while let Some(build) = all.get(next.fetch_add(1, Ordering::Relaxed)) {
            let built = build(&own).and_then(|()| own.finish());
            if let Err(error) = built.and_then(|()| after_each(next.load(Ordering::Relaxed).min(all.len()))) {
                next.store(all.len(), Ordering::Relaxed);
                *outcome.lock().unwrap_or_else(PoisonError::into_inner) = Err(error);
            }
        }
    };
    progress(0, steps);
    let mut report = |done| queue.refuse_cancelled().map(|()| progress(done, steps));
    queue.with_helpers(|| take_turns(&mut |_| Ok(())), || take_turns(&mut report));
    outcome.into_inner().unwrap_or_else(PoisonError::into_inner)?;
    queue.context().store_binaries();
    progress(steps, steps);
    Ok(())
}

/// Small work that launches some kernels. PoCL compiles each one only then.
type Case = fn(&Queue) -> Result<()>;

/// Values that follow no pattern, with a heavy diagonal.
pub(crate) fn scattered<T: Real>(rows: usize, cols: usize) -> Array2<T> {
    let value = |(i, j): (usize, usize)| ((i * i + j * j + 7 * i * j) as f64).sin() + f64::from(i == j) * cols as f64;
    Array2::from_shape_fn((rows, cols), |at| T::from_f64(value(at)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Batch, Context, Error, LinearRegression, Matrix, blas};

    #[test]
    fn stored_programs_serve_other_data_in_a_new_context() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Context::builder().cache_dir(Some(folder.path().into())).build().unwrap().queue();
        let files = || {
            let entries = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
            let binaries = entries.filter(|path| path.extension().is_some_and(|it| it == "bin"));
            binaries.map(|path| (std::fs::read(&path).unwrap(), path)).collect::<std::collections::BTreeSet<_>>()
        };
        let (first, mut heard) = (open(), Vec::new());
        let plain: Build<'_> = Box::new(|queue| {
            let x = scattered::<f32>(40, 3);
            LinearRegression::new().fit(queue, &x, x.column(0).mapv(f32::sin)).map(drop)
        });
        run(&first, &[plain], |done, all| heard.push((done, all))).unwrap();
        assert_eq!((heard[0], heard[heard.len() - 1]), ((0, 2), (2, 2)));
        let stored = files();
        assert!(stored.len() >= 5 && stored.iter().all(|(bytes, _)| bytes.len() > 16));

        let x = scattered::<f32>(77, 5);
        LinearRegression::new().fit_batch(&open(), Batch::new(&x, &x.column(1).mapv(f32::cos))).unwrap();
        assert!(files() == stored);
        let idle: Vec<Build<'_>> = (0..100_000).map(|_| Box::new(|_: &Queue| Ok(())) as _).collect();
        assert!(matches!(run(&first.cancel_when(|| true), &idle, |_, _| ()), Err(Error::Cancelled { .. })));
    }

    #[test]
    fn programs_are_stored_while_their_kernels_run() {
        const SIDE: usize = 2000;

        let folder = tempfile::tempdir().unwrap();
        // Storing takes long enough to overlap the kernel's end only if PoCL has nothing cached.
        let uncached = [("POCL_CACHE_DIR", folder.path().as_os_str())];
        if alone::is_rerun_alone("precompile::tests::programs_are_stored_while_their_kernels_run", &uncached) {
            return;
        }
        let whole_launches = Context::builder().launch_work(1e12);
        let queue = &whole_launches.cache_dir(Some(folder.path().into())).build().unwrap().queue();
        let ones = Matrix::from_ndarray(queue, &Array2::<f32>::ones((SIDE, SIDE))).unwrap();
        let mut product = Matrix::zeros(queue, SIDE, SIDE).unwrap();
        let mut add = || blas::gemm(queue, 1.0, &ones, &ones, 1.0, &mut product, &[]).unwrap();
        add().wait().unwrap();
        let added = add();
        // Into the middle of the product, on a CPU.
        std::thread::sleep(std::time::Duration::from_millis(20));
        run(queue, &[], |_, _| ()).unwrap();
        assert!(product.to_ndarray(queue, &[&added]).unwrap().iter().all(|&sum| sum == 2.0 * SIDE as f32));
    }
}
