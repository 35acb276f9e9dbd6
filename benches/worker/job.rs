//! What every contender is to the worker, and the operands that it is given.

use std::error::Error;
use std::path::{Path, PathBuf};

use clflow::ndarray::{Array1, Array2, Order, ShapeBuilder};
use clflow::{Matrix, Queue, Real, Vector, ops};
use ndarray_npy::{ReadableElement, WritableElement, read_npy, write_npy};
use serde::Deserialize;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub trait Number: Real + ReadableElement + WritableElement {}
impl<T: Real + ReadableElement + WritableElement> Number for T {}

pub trait Job {
    /// Makes `calls` dependent calls, and waits for the last.
    fn run(&mut self, calls: usize) -> Result<()>;

    /// Writes the last call's results into `folder`.
    fn save(&mut self, folder: &Path) -> Result<Vec<PathBuf>>;
}

/// A job made of its state, a way to run, and a way to read its results.
pub fn job<S: 'static, T: Number>(
    state: S,
    run: impl FnMut(&mut S, usize) -> Result<()> + 'static,
    results: impl FnMut(&S) -> Result<Vec<Array2<T>>> + 'static,
) -> Result<Box<dyn Job>> {
    Ok(Box::new((state, run, results)))
}

impl<S, T, Run, Results> Job for (S, Run, Results)
where
    T: Number,
    Run: FnMut(&mut S, usize) -> Result<()>,
    Results: FnMut(&S) -> Result<Vec<Array2<T>>>,
{
    fn run(&mut self, calls: usize) -> Result<()> {
        self.1(&mut self.0, calls)
    }

    fn save(&mut self, folder: &Path) -> Result<Vec<PathBuf>> {
        let write = |(index, result): (usize, Array2<T>)| {
            let path = folder.join(format!("result{index}.npy"));
            write_npy(&path, &result)?;
            Ok(path)
        };
        self.2(&self.0)?.into_iter().enumerate().map(write).collect()
    }
}

/// As `Operand` in benches/compare/case.py: a matrix whose memory repeats the values in the file `period`.
#[derive(Deserialize)]
pub struct Operand {
    period: PathBuf,
    pub rows: usize,
    pub cols: usize,
    pub by_rows: bool,
    diagonal: Option<f64>,
}

impl Operand {
    pub fn period<T: Number>(&self) -> Result<Array1<T>> {
        Ok(read_npy(&self.period)?)
    }

    pub fn on_host<T: Number>(&self) -> Result<Array2<T>> {
        let (period, mut values) = (self.period::<T>()?.to_vec(), vec![T::ZERO; self.rows * self.cols]);
        values.chunks_mut(period.len()).for_each(|part| part.copy_from_slice(&period[..part.len()]));
        let mut matrix = Array2::from_shape_vec((self.rows, self.cols).set_f(!self.by_rows), values)?;
        self.diagonal.inspect(|&value| matrix.diag_mut().fill(T::from_f64(value)));
        Ok(matrix)
    }

    pub fn on_device<T: Number>(&self, queue: &Queue) -> Result<Matrix<T>> {
        let period = Vector::from_ndarray(queue, &self.period::<T>()?)?;
        let len = self.rows * self.cols;
        let mut values = Vector::zeros(queue, len)?;
        for first in (0..len).step_by(period.len()) {
            let count = period.len().min(len - first);
            ops::copy(queue, period.view().slice(..count)?, values.view_mut().slice(first..first + count)?, &[])?;
        }
        let mut matrix = Matrix::from_buffer(values, self.rows, self.cols, Order::row_major(self.by_rows))?;
        if let Some(value) = self.diagonal {
            ops::fill(queue, matrix.view_mut().diagonal(), T::from_f64(value), &[])?;
        }
        queue.finish()?;
        Ok(matrix)
    }
}
