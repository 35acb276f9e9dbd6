//! The engine behind every reduction, `dot`, `nrm2` and `gemv`: folding terms down columns, in stages.
//!
//! No accumulator adds more than a short run of terms, so rounding error grows with the logarithm of the length, and the
//! order is fixed by the shape and layout.

use bytemuck::{Pod, Zeroable};

use crate::array::{MatMut, MatRef, Matrix, Real, Vector};
use crate::error::Result;
use crate::runtime::{Event, Queue, programs};

/// What each element contributes. The order is that of cl_kernels/ops/reduce.cl.
#[derive(Clone, Copy)]
pub(crate) enum Term<'a, T> {
    Value,
    Square,
    Magnitude,
    Logarithm,
    /// Its product with the matching element of this.
    Product(MatRef<'a, T>),
    /// Its square, after a scaling taken from this largest magnitude. The result is the root of the sum, scaled back.
    Norm(MatRef<'a, T>),
}

/// How terms combine.
#[derive(Clone, Copy)]
pub(crate) enum Combine {
    Sum,
    Min,
    Max,
}

/// `out ← alpha · combine(terms) / divisor + beta · out`.
#[derive(Clone, Copy)]
pub(crate) struct Fold<'a, T> {
    pub term: Term<'a, T>,
    pub combine: Combine,
    pub alpha: T,
    pub divisor: T,
    pub beta: T,
}

/// As `Stage` in cl_kernels/ops/reduce.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stage {
    term: u32,
    combine: u32,
    root: u32,
    segment_rows: u32,
    lanes: u32,
    rows_fastest: u32,
    column_tiles: u32,
}

impl Stage {
    /// The geometry for a matrix of this shape and order.
    fn plan((rows, cols): (usize, usize), rows_fastest: bool, group_size: usize) -> Self {
        // A work-item keeps eight accumulators. A CPU has few work-items, so each takes more.
        let rows_per_lane = if group_size == 1 { 8 * 64 } else { 8 * 8 };
        let lanes = match rows_fastest {
            true => rows.next_power_of_two().min(group_size),
            false => group_size / cols.next_power_of_two().min(group_size.min(32)),
        };
        Self {
            segment_rows: (lanes * rows_per_lane) as u32,
            lanes: lanes as u32,
            rows_fastest: rows_fastest.into(),
            column_tiles: cols.div_ceil(group_size / lanes) as u32,
            ..Self::zeroed()
        }
    }
}

impl<'a, T: Real> Fold<'a, T> {
    pub fn new(term: Term<'a, T>, combine: Combine) -> Self {
        Self { term, combine, alpha: T::ONE, divisor: T::ONE, beta: T::ZERO }
    }

    /// Folds all of `a` into the 1×1 `out`. The term must not have an operand of its own.
    pub fn all(self, queue: &Queue, a: MatRef<'_, T>, out: MatMut<'_, T>, deps: &[&Event]) -> Result<Event> {
        let a = a.with(a.layout.oriented());
        if let Some(column) = a.layout.flattened() {
            return self.columns(queue, a.with(column), out, deps);
        }
        let ready = queue.admit(&[a.access()], &[out.access()], deps)?;
        let mut totals = Vector::workspace(queue, a.ncols(), &[&ready])?;
        let folded = Self::new(self.term, self.combine).columns(queue, a, totals.view_mut().as_col(), &[&ready])?;
        Self { term: Term::Value, ..self }.columns(queue, totals.view().as_col(), out, &[&folded])
    }

    /// Folds column j of `a` into element j of the column `out`.
    pub fn columns(self, queue: &Queue, a: MatRef<'_, T>, out: MatMut<'_, T>, deps: &[&Event]) -> Result<Event> {
        let (term, operand) = match self.term {
            Term::Value => (0, a),
            Term::Square => (1, a),
            Term::Magnitude => (2, a),
            Term::Logarithm => (3, a),
            Term::Product(factors) => (4, factors),
            Term::Norm(largest) => (5, largest),
        };
        let ready = queue.admit(&[a.access(), operand.access()], &[out.access()], deps)?;
        self.stages(queue, term, a, operand, out.t(), &ready)
    }

    /// Folds segments of `a` until one is left. Only the first stage makes terms, and only the last one finishes.
    fn stages(
        self,
        queue: &Queue,
        term: u32,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        mut out: MatMut<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let stage = Stage {
            term,
            combine: self.combine as u32,
            ..Stage::plan(a.shape(), a.layout.rows_are_fastest(), queue.group_size())
        };
        let segments = a.nrows().div_ceil(stage.segment_rows as usize).max(1);
        let launch = |stage: Stage, fold: Self, out: &mut MatMut<'_, T>| {
            let kernel = queue.kernel::<T>(programs::OPS, "reduce")?.bytes(stage);
            let kernel = kernel.value(fold.alpha).value(fold.divisor).value(fold.beta).read(&a).read(&b).write(out);
            kernel.run(queue, segments * stage.column_tiles as usize, &[ready])
        };
        if segments == 1 {
            return launch(Stage { root: matches!(self.term, Term::Norm(_)).into(), ..stage }, self, &mut out);
        }
        let mut partial = Matrix::workspace(queue, segments, a.ncols(), &[ready])?;
        let folded = launch(stage, Self::new(self.term, self.combine), &mut partial.view_mut())?;
        self.stages(queue, 0, partial.view(), b, out, &folded)
    }
}
