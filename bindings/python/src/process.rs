//! Running work without the GIL, and only in the process that opened OpenCL.
//!
//! A driver's threads and locks do not survive `fork`, so a child that used them would hang.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use clflow::Error;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(numpy.linalg, LinAlgError);
pyo3::create_exception!(clflow._native, NoRowsError, PyValueError, "The data has no rows, or none with weight.");

static OPENER: OnceLock<u32> = OnceLock::new();

fn is_forked() -> bool {
    *OPENER.get_or_init(std::process::id) != std::process::id()
}

/// Runs `work`, which may use the driver.
pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> clflow::Result<T> + Send) -> PyResult<T> {
    if is_forked() {
        return Err(PyRuntimeError::new_err(
            "this process was forked from one that had used OpenCL, which does not survive a fork; \
             start workers with multiprocessing's 'spawn' or 'forkserver' method",
        ));
    }
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(outcome) => outcome.map_err(exception),
        Err(_) => Err(PyRuntimeError::new_err("a fault in clflow; standard error has the details")),
    }
}

/// As [`run`], for work that waits for the device. It stops if a signal's handler raises, as Ctrl-C's does.
pub fn run_until_signal<T: Send>(
    py: Python<'_>,
    queue: &clflow::Queue,
    work: impl FnOnce(&clflow::Queue) -> clflow::Result<T> + Send,
) -> PyResult<T> {
    /// Taking the GIL can mean waiting for another thread.
    const INTERVAL: Duration = Duration::from_millis(50);

    let (raised, last_look) = (Arc::new(OnceLock::new()), Mutex::new(Instant::now()));
    let is_raised = {
        let raised = Arc::clone(&raised);
        move || {
            let mut last_look = last_look.lock().unwrap_or_else(PoisonError::into_inner);
            if last_look.elapsed() >= INTERVAL {
                if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                    raised.get_or_init(|| error);
                }
                *last_look = Instant::now();
            }
            raised.get().is_some()
        }
    };
    let outcome = run(py, || work(&queue.cancel_when(is_raised)));
    raised.get().map_or(outcome, |error: &PyErr| Err(error.clone_ref(py)))
}

pub fn exception(error: Error) -> PyErr {
    let message = error.message();
    match error {
        Error::NotPositiveDefinite { .. }
        | Error::Collinear { .. }
        | Error::Singular { .. }
        | Error::Separated { .. }
        | Error::NotConverged { .. } => LinAlgError::new_err(message),
        Error::DeviceNotFound { .. }
        | Error::InvalidArgument { .. }
        | Error::NonFinite { .. }
        | Error::Shape { .. }
        | Error::Unsupported { .. } => PyValueError::new_err(message),
        Error::NoRows { .. } => NoRowsError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::File { .. } => PyOSError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// A value that holds the driver's objects. A forked child leaks it.
pub struct Held<T: Send>(Option<T>);

impl<T: Send> Held<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send> std::ops::Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl<T: Send> Drop for Held<T> {
    fn drop(&mut self) {
        match self.0.take() {
            value if is_forked() => std::mem::forget(value),
            // The last handle on a context waits for its work, which another Python thread may be holding back.
            value => drop(Python::try_attach(|py| py.detach(|| drop(value)))),
        }
    }
}
