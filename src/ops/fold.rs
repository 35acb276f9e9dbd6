//! The engine behind every reduction, `dot`, `nrm2` and `gemv`: folding terms down columns, in stages.
//!
//! No accumulator adds more than a short run of terms, so rounding error grows with the logarithm of the length, and
//! the order is fixed by the shape and layout.

use crate::array::{MatMut, MatRef, Matrix, Real, Vector};
use crate::error::Result;
use crate::kernels::ops::Program;
pub(crate) use crate::kernels::shared::Combine;
use crate::kernels::shared::{self, FOLD_RUN, FOLD_TOTALS_BYTES, Finish, Operands, Reduce, Stage};
use crate::runtime::{Event, Queue};

/// What each element contributes.
#[derive(Clone, Copy)]
pub(crate) enum Term<'a, T> {
    Value,
    Square,
    Magnitude,
    Logarithm,
    /// Its product with its row's element of this column.
    Product(MatRef<'a, T>),
    /// Its excess over its row's element of the second of these columns, times that of the first.
    CentredProduct(MatRef<'a, T>, MatRef<'a, T>),
    /// Its square, after a scaling taken from this largest magnitude. The result is the root of the sum, scaled back.
    Norm(MatRef<'a, T>),
}

/// `out ← alpha · combine(terms) / divisor + offset + beta · out`.
#[derive(Clone, Copy)]
pub(crate) struct Fold<'a, T> {
    pub term: Term<'a, T>,
    pub combine: Combine,
    pub alpha: T,
    pub divisor: T,
    pub offset: T,
    pub beta: T,
}

impl Stage {
    /// The geometry for a matrix of this shape and order. No sum has more than 64 terms.
    fn plan_on_cpu((rows, cols): (usize, usize), rows_fastest: bool, element_bytes: usize) -> Self {
        /// Enough for long stretches of memory.
        const GROUP_BYTES: usize = 1 << 20;

        let most_across = FOLD_TOTALS_BYTES / element_bytes;
        let (segment_rows, across) = match rows_fastest {
            true => {
                (256 * FOLD_RUN, (GROUP_BYTES / element_bytes / rows.clamp(1, 256 * FOLD_RUN)).min(most_across) / 4 * 4)
            }
            false => (4 * FOLD_RUN, most_across),
        };
        Self::new(cols, rows_fastest, segment_rows, across, 1)
    }

    /// The same on a GPU, where `is_centred` needs a work-item to take four columns.
    fn plan_on_gpu((rows, cols): (usize, usize), rows_fastest: bool, is_centred: bool, group_size: usize) -> Self {
        let abreast = if is_centred || cols >= 32 { 4 } else { 1 };
        // A work-item takes about 16 rows of a short column, so that it has reads to overlap.
        let wanted = (rows / 16).next_power_of_two().min(group_size);
        // Its neighbours must still read a whole memory transaction between them.
        let lanes =
            if rows_fastest { wanted.max(rows.next_power_of_two().min(8)) } else { wanted.min(group_size / 32) };
        let lanes = lanes.max(group_size / cols.div_ceil(abreast).next_power_of_two().min(group_size));
        Self::new(cols, rows_fastest, lanes * 128 / abreast, abreast * group_size / lanes, abreast)
    }

    fn new(cols: usize, rows_fastest: bool, segment_rows: usize, across: usize, abreast: usize) -> Self {
        Self {
            term: shared::Term::Value,
            combine: Combine::Sum,
            root: false.into(),
            segment_rows: segment_rows as i32,
            across: across as i32,
            rows_fastest: rows_fastest.into(),
            abreast: abreast as i32,
            column_tiles: cols.div_ceil(across) as u32,
        }
    }
}

impl<'a, T: Real> Fold<'a, T> {
    pub fn new(term: Term<'a, T>, combine: Combine) -> Self {
        Self { term, combine, alpha: T::ONE, divisor: T::ONE, offset: T::ZERO, beta: T::ZERO }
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
        let none = a.block(..0, ..0)?;
        let (term, operands) = match self.term {
            Term::Value => (shared::Term::Value, [a, none, none, none]),
            Term::Product(factors) => (shared::Term::Value, [a, factors, none, none]),
            Term::CentredProduct(factors, centres) => (shared::Term::Value, [a, factors, centres, none]),
            Term::Square => (shared::Term::Square, [a, none, none, none]),
            Term::Norm(largest) => (shared::Term::Square, [a, none, none, largest]),
            Term::Magnitude => (shared::Term::Magnitude, [a, none, none, none]),
            Term::Logarithm => (shared::Term::Logarithm, [a, none, none, none]),
        };
        let ready = queue.admit(&operands.map(|operand| operand.access()), &[out.access()], deps)?;
        self.stages(queue, term, operands, out.t(), &ready)
    }

    /// Folds segments of `a` until one is left. Only the first stage makes terms, and only the last one finishes.
    fn stages(
        self,
        queue: &Queue,
        term: shared::Term,
        [a, factors, centres, largest]: [MatRef<'_, T>; 4],
        out: MatMut<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let rows_fastest = a.layout.rows_are_fastest();
        let geometry = match queue.group_size() {
            1 => Stage::plan_on_cpu(a.shape(), rows_fastest, size_of::<T>()),
            size => Stage::plan_on_gpu(a.shape(), rows_fastest, centres.nrows() > 0, size),
        };
        let stage = Stage { term, combine: self.combine, ..geometry };
        let segments = a.nrows().div_ceil(stage.segment_rows as usize).max(1);
        let (program, operands) = (Program::new(queue, &[])?, Operands { a, factors, centres });
        let launch = |stage: Stage, Self { alpha, divisor, offset, beta, .. }: Self, out: MatMut<'_, T>| {
            let (finish, groups) = (Finish { alpha, divisor, offset, beta }, segments * stage.column_tiles as usize);
            program.reduce(Reduce { stage, finish, operands, largest, out }).run(queue, groups, &[ready])
        };
        if segments == 1 {
            return launch(Stage { root: matches!(self.term, Term::Norm(_)).into(), ..stage }, self, out);
        }
        // The partial results lie as `a` does.
        let (rows, cols) = if rows_fastest { (segments, a.ncols()) } else { (a.ncols(), segments) };
        let mut partial = Matrix::workspace(queue, rows, cols, &[ready])?;
        let mut partial = if rows_fastest { partial.view_mut() } else { partial.view_mut().t() };
        let folded = launch(stage, Self::new(self.term, self.combine), partial.view_mut())?;
        let none = a.block(..0, ..0)?;
        self.stages(queue, shared::Term::Value, [partial.view(), none, none, largest], out, &folded)
    }
}
