//! Householder QR in workspace: recursive on panels, down to leaves that a series of launches factors.

use std::ops::Range;

use crate::array::{AsMatMut, MatMut, MatRef, Matrix, Real, Scalar, Tiles, Vector};
use crate::error::Result;
use crate::kernels::shared::{TALL_COLUMNS, TallPanel};
use crate::kernels::{qr, qr_held};
use crate::lapack::householder::{Reflectors, block_width, reflect_beside};
use crate::lapack::strip::Strip;
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};

/// A CPU's core takes at least this many rows in a step, or waking it costs more than it saves.
const CPU_ROWS: usize = 16384;

/// `A = Q·R`, for an A with elements. A column with NaN or infinity gives NaN in that column of R.
pub(in crate::lapack) struct Qr<T> {
    /// A's columns at unit size, which become the reflectors.
    work: Matrix<T>,
    scales: Vector<T>,
    /// With zeros below the diagonal, and no more rows than columns.
    pub r: Matrix<T>,
}

impl<T: Real> Qr<T> {
    pub fn new(queue: &Queue, a: MatRef<'_, T>, info: &mut Scalar<i32>, ready: &Event) -> Result<(Self, Event)> {
        let ((rows, cols), program) = (a.shape(), program(queue)?);
        let (count, mut scales) = (rows.min(cols), Vector::workspace(queue, cols, &[ready])?);
        let sized = Fold::new(Term::Magnitude, Combine::Max).columns(queue, a, scales.as_mat_mut(), &[ready])?;
        let chosen = program.choose_scales(&mut scales, info).run(queue, 1, &[&sized])?;
        let mut work = Matrix::padded_workspace(queue, rows, cols, &[ready])?;
        let (tiles, groups) = Tiles::cover(a.shape(), !a.layout.rows_are_fastest(), queue.group_size());
        let copied = program.copy_scaled(tiles, &a, &scales, &mut work).run(queue, groups, &[&chosen])?;

        let mut qr = Self { work, scales, r: Matrix::workspace(queue, count, cols, &[ready])? };
        let factored = qr.factor(queue, 0..count, cols, copied)?;
        let finished = qr.take_triangle(queue, count..cols, &factored)?;
        Ok((qr, finished))
    }

    pub fn reflectors(&self) -> Result<Reflectors<'_, T>> {
        self.work.view().block(.., ..self.r.nrows()).map(Reflectors)
    }

    /// Factors the columns of `panel`, and applies their reflectors to the later ones up to `end`.
    fn factor(&mut self, queue: &Queue, panel: Range<usize>, end: usize, mut done: Event) -> Result<Event> {
        let (device, mut start) = (queue.capabilities(), panel.start);
        while start < panel.end {
            let strip = Strip::choose::<T>(device, self.work.nrows() - start, size_of::<T>() / 4);
            let leaf = strip.map_or(TALL_COLUMNS, |strip| strip.panel_cols(device));
            let half = (panel.len().div_ceil(2 * leaf) * leaf).min(block_width(queue));
            let part = start..panel.end.min(start + half);
            if part.len() > leaf {
                done = self.factor(queue, part.clone(), part.end, done)?;
            } else {
                let columns = self.work.view_mut().block(start.., part.clone())?;
                let diagonal = self.r.view_mut().diagonal().slice(part.clone())?.as_col();
                done = match strip {
                    Some(strip) => factor_strips(queue, strip, columns, diagonal, &done)?,
                    None => factor_tall(queue, columns, diagonal, &done)?,
                };
                done = self.take_triangle(queue, part.clone(), &done)?;
            }
            if part.end < end {
                done = reflect_beside(queue, self.work.view_mut().block(start.., start..end)?, part.len(), &done)?;
            }
            start = part.end;
        }
        Ok(done)
    }

    /// Moves these finished `columns` of R out of the workspace.
    fn take_triangle(&mut self, queue: &Queue, columns: Range<usize>, ready: &Event) -> Result<Event> {
        let (first, scales) = (columns.start, self.scales.view().slice(columns.clone())?);
        let mut above = self.work.view_mut().block(..self.r.nrows(), columns.clone())?;
        let mut r = self.r.view_mut().block(.., columns)?;
        let (tiles, groups) = Tiles::cover(r.shape(), false, queue.group_size());
        program(queue)?.take_triangle(tiles, first, &scales, &mut above, &mut r).run(queue, groups, &[ready])
    }
}

pub(super) fn program<T: Real>(queue: &Queue) -> Result<qr::Program<T>> {
    // A row takes nine numbers, and two groups should share a core.
    let abreast = (queue.capabilities().registers + 1) / 16 / size_of::<T>();
    qr::Program::new(queue, &[("ABREAST", abreast.clamp(1, 4))])
}

fn factor_strips<T: Real>(
    queue: &Queue,
    strip: Strip,
    mut leaf: MatMut<'_, T>,
    mut diagonal: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let (strips, program) = (leaf.ncols().div_ceil(strip.cols), qr_held::Program::new(queue, &strip.parameters())?);
    program.geqrf_strip(0, &mut leaf, &mut diagonal).run_steps(queue, 0..strips, |step| strips - step, &[ready])
}

fn factor_tall<T: Real>(queue: &Queue, a: MatMut<'_, T>, diagonal: MatMut<'_, T>, ready: &Event) -> Result<Event> {
    let (device, steps) = (queue.capabilities(), a.ncols() + 1);
    let groups = match device.is_serial() {
        true => (a.nrows() / CPU_ROWS).clamp(1, device.cores),
        false => a.nrows().div_ceil(2 * device.group_size).min(2 * device.cores),
    };
    let mut sums = Matrix::workspace(queue, groups + 1, 2 * TALL_COLUMNS, &[ready])?;
    let (panel, program) = (TallPanel { j: 0, a, sums: sums.view_mut(), diagonal }, program(queue)?);
    match groups {
        1 => program.geqrf_column(panel, steps as i32).run(queue, 1, &[ready]),
        _ => program.geqrf_column(panel, 1).run_steps(queue, 0..steps, |_| groups, &[ready]),
    }
}
