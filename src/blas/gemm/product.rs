//! Launching a product with one variant's kernel.

use std::ops::Range;

use super::plan::{Plan, Shape, choose_role};
use super::programs::parameters;
use super::stacks::Stacks;
use super::tiles::{Role, Tile};
use crate::array::{MatMut, MatRef, Matrix, Real, Uplo};
use crate::error::Result;
use crate::kernels::gemm::Program;
use crate::kernels::shared::{self, ADDED_ELEMENTS, Blocks, Part};
use crate::runtime::{Event, Queue, Variant};

/// α·A·B + β·C, on one triangle of C or all of it. C need not be square for that.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a, T> {
    pub alpha: T,
    pub a: MatRef<'a, T>,
    pub b: MatRef<'a, T>,
    pub beta: T,
    pub part: Option<Uplo>,
}

impl<T: Real> Product<'_, T> {
    pub fn store(self, queue: &Queue, c: MatMut<'_, T>, deps: &[&Event]) -> Result<Event> {
        let Self { alpha, a, b, .. } = self;
        if c.shape() != (a.nrows(), b.ncols()) {
            let message = format!("C is {} but must be {}×{}, as the product is", c.layout(), a.nrows(), b.ncols());
            return Err(queue.site().shape(message));
        }
        let ready = queue.admit(&[a.access(), b.access()], &[c.access()], deps)?;
        if c.layout().len() == 0 {
            return Ok(ready);
        }
        let terms = if alpha == T::ZERO { 0 } else { a.ncols() };
        self.with_terms(0..terms)?.store_in_halves(queue, c, ready)
    }

    fn with_terms(self, terms: Range<usize>) -> Result<Self> {
        Ok(Self { a: self.a.block(.., terms.clone())?, b: self.b.block(terms, ..)?, ..self })
    }

    /// Halves the product until a launch can take it. Halving the terms costs least, while they are many.
    fn store_in_halves(self, queue: &Queue, mut c: MatMut<'_, T>, ready: Event) -> Result<Event> {
        let shape @ Shape { rows, cols, terms, .. } = self.shape();
        if shape.multiplications() <= queue.capabilities().launch_work::<T>() || (rows.max(cols) <= 64 && terms < 512) {
            return self.store_whole(queue, c, ready);
        }
        // Each half stays aligned as the whole is.
        let half = |length: usize| (length / 2).next_multiple_of(64);
        if terms >= (rows.max(cols) / 4).max(512) {
            let ready = self.with_terms(0..half(terms))?.store_in_halves(queue, c.view_mut(), ready)?;
            return Self { beta: T::ONE, ..self.with_terms(half(terms)..terms)? }.store_in_halves(queue, c, ready);
        }
        if rows > cols {
            return self.t().store_in_halves(queue, c.t(), ready);
        }
        let (at, all) = (half(cols), 0..rows);
        let (above, below) = (0..at.min(rows), at.min(rows)..rows);
        let blocks = match self.part {
            None => [(all.clone(), 0..at, None), (all, at..cols, None), (0..0, 0..0, None)],
            Some(Uplo::Lower) => [(all, 0..at, self.part), (below, at..cols, self.part), (0..0, 0..0, None)],
            Some(Uplo::Upper) => {
                [(above.clone(), 0..at, self.part), (above, at..cols, None), (below, at..cols, self.part)]
            }
        };
        blocks.into_iter().filter(|(rows, ..)| !rows.is_empty()).try_fold(ready, |ready, (rows, cols, part)| {
            let block = Self { a: self.a.block(rows.clone(), ..)?, b: self.b.block(.., cols.clone())?, part, ..self };
            block.store_in_halves(queue, c.view_mut().block(rows, cols)?, ready)
        })
    }

    fn store_whole(self, queue: &Queue, c: MatMut<'_, T>, ready: Event) -> Result<Event> {
        // The kernels write fastest down columns, but a thin product's long side matters more.
        let (rows, cols) = c.shape();
        let is_thin = rows.min(cols) <= 16 && rows.max(cols) >= 64;
        let is_upright = if is_thin { rows > cols } else { c.layout().rows_are_fastest() };
        let (product, mut c) = if is_upright { (self, c) } else { (self.t(), c.t()) };

        let proof = super::proof::proof::<T>();
        queue.require_proof(&proof)?;
        queue.or_portable(proof.work, |variant, is_tuned| {
            let tile_for = |role| Tile::chosen::<T>(queue.capabilities(), variant, role, is_tuned);
            let role = if variant == Variant::Cpu {
                Role::Large
            } else {
                choose_role(queue.capabilities(), variant, product.shape(), tile_for)
            };
            product.store_with(queue, variant, tile_for(role), c.view_mut(), &ready)
        })
    }

    pub(super) fn t(self) -> Self {
        Self { a: self.b.t(), b: self.a.t(), part: self.part.map(Uplo::t), ..self }
    }

    pub(super) fn shape(self) -> Shape {
        Shape { rows: self.a.nrows(), cols: self.b.ncols(), terms: self.a.ncols(), is_triangle: self.part.is_some() }
    }

    /// Whether C is so small, and the terms so many and contiguous, that a CPU would spend more on packing than on
    /// sums.
    fn is_of_long_lines(self) -> bool {
        let Shape { rows, cols, terms, .. } = self.shape();
        (self.a.layout.col_stride, self.b.layout.row_stride) == (1, 1)
            && terms >= 256
            && rows.min(cols) <= 64
            && rows.max(cols) <= 128
    }

    fn part(self) -> Part {
        self.part.map_or(Part::All, |uplo| if uplo == Uplo::Lower { Part::Lower } else { Part::Upper })
    }

    pub(super) fn store_with(
        self,
        queue: &Queue,
        variant: Variant,
        tile: Tile,
        mut c: MatMut<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (device, shape) = (queue.capabilities(), self.shape());
        let plan = match variant {
            Variant::Cpu => Plan::on_cpu(device, shape, tile),
            _ => Plan::on_gpu(device, shape, tile),
        };
        let splits = plan.splits(shape);
        if splits == 1 {
            return self.multiply(queue, (variant, tile, plan), None, c, ready);
        }
        let mut partials = Matrix::workspace(queue, shape.rows, shape.cols * splits, &[ready])?;
        let plain = Self { alpha: T::ONE, beta: T::ZERO, ..self };
        let multiplied = plain.multiply(queue, (variant, tile, plan), None, partials.view_mut(), ready)?;
        // Few elements with many splits would leave a GPU waiting for each one's long sum.
        let spare = if device.is_serial() { 1 } else { (4 * device.cores * ADDED_ELEMENTS / c.layout().len()).max(1) };
        let sharers = 1 << spare.min(splits.div_ceil(16)).min(32).ilog2();
        let groups = c.layout().len().div_ceil(ADDED_ELEMENTS / sharers);
        let program = self.program(queue, variant, tile, None)?;
        program.add_splits(sharers as i32, self.part(), self.alpha, self.beta, &partials, &mut c).run(
            queue,
            groups,
            &[&multiplied],
        )
    }

    /// With `stacks`, this is the product of their first members, and all are multiplied.
    pub(super) fn multiply(
        self,
        queue: &Queue,
        (variant, tile, plan): (Variant, Tile, Plan),
        stacks: Option<Stacks<'_, T>>,
        c: MatMut<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (program, members) = (self.program(queue, variant, tile, stacks)?, stacks.map_or(1, |it| it.c.len()));
        let (Self { alpha, a, b, beta, .. }, splits) = (self, Stacks::splits(stacks, plan));
        let product = shared::Product { part: self.part(), alpha, beta, splits, a, b, c };
        let (work, mut groups) = (self.shape().multiplications() * members as f64, plan.groups(self.shape()) * members);
        let whole = || stacks.into_iter().flat_map(Stacks::accesses);
        if variant != Variant::Cpu {
            let launch = program.gemm(product).touching(whole()).making(work);
            return launch.run_groups(queue, groups, tile.threads(variant), &[ready]);
        }
        if stacks.is_some() {
            groups = groups.min(queue.capabilities().cores);
        } else if self.is_of_long_lines() {
            let launch = program.gemm_of_lines(product, plan.tile_rows as i32, plan.tile_cols as i32);
            return launch.making(work).run_groups(queue, groups, 1, &[ready]);
        }
        // Equal blocks, so that the last is no sliver.
        let even = |len: usize, most: usize| len.div_ceil(len.div_ceil(most).max(1)).max(1);
        let rows = even(plan.tile_rows, tile.rows).next_multiple_of(tile.own_rows);
        let cols = even(plan.tile_cols, tile.cols).next_multiple_of(tile.own_cols);
        let depth = even(plan.split_terms.min(self.a.ncols()), tile.depth);
        let blocks = Blocks {
            tile_rows: plan.tile_rows as i32,
            tile_cols: plan.tile_cols as i32,
            rows: rows as i32,
            cols: cols as i32,
            depth: depth as i32,
        };
        // Each group's share starts a cache line.
        let mut scratch =
            Matrix::<T>::workspace(queue, ((rows + cols) * depth).next_multiple_of(16), groups, &[ready])?;
        program.gemm_on_cpu(product, blocks, &mut scratch).touching(whole()).making(work).run_groups(
            queue,
            groups,
            1,
            &[ready],
        )
    }

    fn program(self, queue: &Queue, variant: Variant, tile: Tile, stacks: Option<Stacks<'_, T>>) -> Result<Program<T>> {
        let (a_next, b_next) = stacks.map_or((0, 0), |it| (it.a.stride, it.b.stride));
        let stagings = [(self.a, a_next), (self.b.t(), b_next)].map(|(lines, next)| {
            let (by_steps, chunk) = staging_of(queue, lines);
            (by_steps, if next % chunk == 0 { chunk } else { 1 })
        });
        Program::new(queue, &parameters::<T>(queue, variant, tile, stagings))
    }
}

/// How the matrix units' kernels stage an operand that has its lines as rows: the rest of `Form` in
/// cl_kernels/blas/gemm/slices.h.
pub(crate) fn staging_of<T: Real>(queue: &Queue, lines: MatRef<'_, T>) -> (bool, usize) {
    let by_steps = !lines.layout.rows_are_fastest();
    // Host memory that is read in place can start anywhere.
    let is_aligned =
        if by_steps { lines } else { lines.t() }.rows_are_aligned(16) && !queue.context().reads_host_memory();
    (by_steps, if is_aligned { 16 / size_of::<T>() } else { 1 })
}
