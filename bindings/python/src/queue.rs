//! What a handle holds.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use clflow::ndarray::Order;
use clflow::random::{self, Generator};
use clflow::{Context, Device};
use pyo3::prelude::*;

use crate::allocator::Callable;
use crate::array::{Matrix, blank};
use crate::process::{Held, run, run_until_signal};
use crate::typed::{Number, width};

#[pyclass(frozen, module = "clflow._native")]
pub struct Queue {
    pub queue: Held<clflow::Queue>,
    generator: Mutex<Generator>,
}

impl Queue {
    fn on(queue: clflow::Queue) -> Self {
        Self { queue: Held::new(queue), generator: Mutex::new(Generator::new(0)) }
    }
}

#[pymethods]
impl Queue {
    #[new]
    fn new(py: Python<'_>, device: Option<&str>, queue: Option<usize>, allocator: Option<Py<PyAny>>) -> PyResult<Self> {
        let options = allocator
            .into_iter()
            .fold(Context::builder(), |options, allocate| options.allocator(Arc::new(Callable::new(allocate))));
        let open = || match queue {
            // SAFETY: the address is the `int_ptr` of the caller's queue.
            Some(raw) => unsafe { clflow::Queue::builder(&options.adopt_from_queue(raw as _)?).adopt(raw as _) },
            None => Ok(options.device(device.map_or_else(Device::preferred, Device::select)?).build()?.queue()),
        };
        run(py, open).map(Self::on)
    }

    #[staticmethod]
    fn for_f64(py: Python<'_>) -> PyResult<Self> {
        run(py, || Ok(Context::builder().device(Device::preferred_for_f64()?).build()?.queue())).map(Self::on)
    }

    fn sibling(&self, py: Python<'_>) -> PyResult<Self> {
        run(py, || Ok(self.queue.context().queue())).map(Self::on)
    }

    #[getter]
    fn device_name(&self) -> &str {
        self.queue.context().device().name()
    }

    #[getter]
    fn supports_f64(&self) -> bool {
        self.queue.context().device().supports_f64()
    }

    #[getter]
    fn context_address(&self) -> usize {
        self.queue.context().as_raw() as usize
    }

    /// The report, as JSON and as text.
    fn check(&self, py: Python<'_>) -> PyResult<(String, String)> {
        let report = run_until_signal(py, &self.queue, clflow::diagnostics::check)?;
        Ok((serde_json::json!(report).to_string(), report.to_string()))
    }

    fn precompile(&self, py: Python<'_>) -> PyResult<()> {
        run_until_signal(py, &self.queue, |queue| clflow::precompile(queue, |_, _| ()))
    }

    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.queue.finish())
    }

    fn memory_usage(&self, py: Python<'_>) -> PyResult<HashMap<&'static str, u64>> {
        let usage = run(py, || Ok(self.queue.context().memory_usage()))?;
        let bytes = [
            ("live_bytes", usage.live_bytes),
            ("pending_bytes", usage.pending_bytes),
            ("peak_bytes", usage.peak_bytes),
            ("cached_bytes", usage.cached_bytes),
        ];
        Ok(bytes
            .into_iter()
            .map(|(key, count)| (key, count as u64))
            .chain([("allocations", usage.allocations)])
            .collect())
    }

    fn free_cached_memory(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || {
            self.queue.context().free_cached_memory();
            Ok(())
        })
    }

    fn reseed(&self, py: Python<'_>, seed: u64) -> PyResult<()> {
        run(py, || {
            *self.generator.lock().unwrap_or_else(PoisonError::into_inner) = Generator::new(seed);
            Ok(())
        })
    }

    fn random(
        &self,
        py: Python<'_>,
        is_normal: bool,
        parameters: (f64, f64),
        shape: (usize, usize),
        is_wide: bool,
    ) -> PyResult<Matrix> {
        typed!(width(is_wide), |(), T| {
            let draw = || {
                let mut a = blank::<T>(&self.queue, shape, Order::RowMajor)?;
                let (first, second) = (parameters.0 as T, parameters.1 as T);
                let generator = &mut self.generator.lock().unwrap_or_else(PoisonError::into_inner);
                let fill = if is_normal { random::normal } else { random::uniform };
                fill(&self.queue, generator, first, second, &mut a, &[]).map(|_| a)
            };
            Ok(Matrix::new(T::wrap(run(py, draw)?)))
        })
    }
}
