//! The launches that serve a whole stack of small matrices. Shapes have been checked, and no side is zero. A table,
//! such as the pivots or the values, has a row for each member.

mod crews;

use crews::{Batch, room};

use crate::array::{MatMut, MatRef, Real, StackMut, StackRef};
use crate::error::Result;
pub(crate) use crate::kernels::shared::Given;
use crate::kernels::shared::HELD_ROWS;
use crate::kernels::stacks::Program;
use crate::kernels::{batched_eigen, batched_held, batched_qr, batched_solve, batched_svd};
use crate::runtime::{Event, Queue};

/// A solve holds this many right-hand sides at a time.
const SIDES: usize = 7;

/// A number on the device, if only that many leading members count.
pub(crate) type Limit<'a> = Option<MatRef<'a, i32>>;

/// Of the lower triangles. `factors` may be `a`, and get zeros above the diagonal if they are to be `cleared`.
pub(crate) fn potrf<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    factors: StackMut<'_, T>,
    cleared: bool,
    (mut info, limit): (MatMut<'_, i32>, Limit<'_>),
    ready: &Event,
) -> Result<Event> {
    let (count, n, _) = a.shape();
    let batch = Batch::new(queue, count, room(&[(n, n), (n, 1)]), ready)?;
    let program = batched_solve::Program::new(queue, &batch.parameters())?;
    batch.run(queue, program.potrf_members(batch.crews(limit), cleared, a.into(), factors.into(), &mut info), ready)
}

pub(crate) fn getrf<T: Real>(
    queue: &Queue,
    a: StackMut<'_, T>,
    mut pivots: MatMut<'_, i32>,
    mut info: MatMut<'_, i32>,
    ready: &Event,
) -> Result<Event> {
    let (count, rows, cols) = a.shape();
    let batch = Batch::new(queue, count, room(&[(rows, cols), (rows, 1), (pivots.ncols(), 1)]), ready)?;
    let program = batched_solve::Program::new(queue, &batch.parameters())?;
    batch.run(queue, program.getrf_members(batch.crews(None), a.into(), &mut pivots, &mut info), ready)
}

/// `A·X = α·B`, from what `a` holds of A.
#[derive(Clone, Copy)]
pub(crate) struct System<'a, T> {
    pub given: Given,
    pub a: StackRef<'a, T>,
    pub is_unit: bool,
    pub alpha: T,
    pub pivots: Option<MatRef<'a, i32>>,
    pub limit: Limit<'a>,
}

impl<'a, T: Real> System<'a, T> {
    pub fn new(given: Given, a: StackRef<'a, T>) -> Self {
        Self { given, a, is_unit: false, alpha: T::ONE, pivots: None, limit: None }
    }

    /// With an `info`, `a` is the matrix itself, and is factored first.
    pub fn solve(
        self,
        queue: &Queue,
        b: StackMut<'_, T>,
        mut info: Option<MatMut<'_, i32>>,
        ready: &Event,
    ) -> Result<Event> {
        let (Self { given, a, is_unit, alpha, pivots, limit }, (count, n, cols)) = (self, b.shape());
        if let (Some(info), Some(side)) = (&mut info, held_side::<T>(queue, n, cols)) {
            let program = batched_held::Program::new(queue, &[("SIDE", side)])?;
            let solve = program.solve_held_members(a.into(), b.into(), info);
            return solve.run_groups(queue, count.div_ceil(HELD_ROWS / side), HELD_ROWS, &[ready]);
        }
        let (sides, pivots) = (cols.clamp(1, SIDES), pivots.unwrap_or(a.member(0)?.nothing()));
        let batch = Batch::new(queue, count, room(&[(n, n), (2 * n, 1), (n, sides)]), ready)?;
        let program = batched_solve::Program::new(queue, &batch.parameters())?;
        let (crews, sides, a, b) = (batch.crews(limit), sides as i32, a.into(), b.into());
        let solve = match &mut info {
            Some(info) => program.solve_members(crews, sides, a, b, info),
            None => program.substitute_members(crews, given, is_unit, sides, alpha, a, &pivots, b),
        };
        batch.run(queue, solve, ready)
    }
}

/// The side to which members of n rows are padded if a GPU's registers should hold them. That pays while the padding is
/// slight, and the right-hand `sides`, which it takes one at a time, are few.
fn held_side<T>(queue: &Queue, n: usize, sides: usize) -> Option<usize> {
    let (device, side) = (queue.capabilities(), n.next_power_of_two());
    let fits = (8..=32).contains(&side) && side * size_of::<T>() <= device.registers + 1;
    (!device.is_serial() && fits && 4 * n >= 3 * side && (1..=3).contains(&sides)).then_some(side)
}

/// With `tau`, `r` takes the compact form, and may be `a`.
pub(crate) fn qr<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    [q, r]: [StackMut<'_, T>; 2],
    tau: Option<MatMut<'_, T>>,
    mut info: MatMut<'_, i32>,
    ready: &Event,
) -> Result<Event> {
    let ((count, rows, cols), mut tau) = (a.shape(), tau.unwrap_or(a.member(0)?.nothing().written()));
    let batch =
        Batch::new(queue, count, room(&[(cols.max(q.shape().2), rows), (cols, 1), (rows.min(cols), 1)]), ready)?;
    let program = batched_qr::Program::new(queue, &batch.parameters())?;
    batch.run(queue, program.qr_members(batch.crews(None), a.into(), q.into(), r.into(), &mut tau, &mut info), ready)
}

/// Of the lower triangles. `vectors` may be `a`.
pub(crate) fn syevd<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    mut values: MatMut<'_, T>,
    vectors: Option<StackMut<'_, T>>,
    (mut info, limit): (MatMut<'_, i32>, Limit<'_>),
    ready: &Event,
) -> Result<Event> {
    let ((count, n, _), vectors) = (a.shape(), vectors.unwrap_or(a.nothing()));
    let batch = Batch::new(queue, count, room(&[(n, n + 1), (4 * n, 1)]), ready)?;
    let program = batched_eigen::Program::new(queue, &batch.parameters())?;
    batch.run(queue, program.syevd_members(batch.crews(limit), a.into(), &mut values, vectors.into(), &mut info), ready)
}

/// Of members that are not wide. `vectors` are U and V.
pub(crate) fn svd<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    mut values: MatMut<'_, T>,
    vectors: Option<[StackMut<'_, T>; 2]>,
    mut info: MatMut<'_, i32>,
    ready: &Event,
) -> Result<Event> {
    let ((count, rows, n), [u, v]) = (a.shape(), vectors.unwrap_or([a.nothing(), a.nothing()]));
    let batch = Batch::new(queue, count, room(&[(n.max(u.shape().2), rows), (n, v.shape().1), (2 * n, 1)]), ready)?;
    let program = batched_svd::Program::new(queue, &batch.parameters())?;
    batch.run(
        queue,
        program.svd_members(batch.crews(None), a.into(), u.into(), &mut values, v.into(), &mut info),
        ready,
    )
}

/// `outputs` are the determinants, their signs and their logarithms. Sides may be zero.
pub(crate) fn determinants<T: Real>(
    queue: &Queue,
    lu: StackRef<'_, T>,
    pivots: MatRef<'_, i32>,
    outputs: [Option<MatMut<'_, T>>; 3],
    deps: &[&Event],
) -> Result<Event> {
    let outputs = outputs.map(|output| output.unwrap_or(pivots.nothing().written()));
    let ready = queue.admit(&[lu.access(), pivots.access()], &outputs.each_ref().map(MatMut::access), deps)?;
    let ([mut whole, mut signs, mut logarithms], program) = (outputs, Program::new(queue, &[])?);
    program.determinants(lu.into(), &pivots, &mut whole, &mut signs, &mut logarithms).run_items(
        queue,
        lu.len(),
        &[&ready],
    )
}

/// `Y ← Σ⁺·Y`, with each member's `cutoffs` relative to its largest value. Sides may be zero.
pub(crate) fn divide_by_values<T: Real>(
    queue: &Queue,
    values: MatRef<'_, T>,
    cutoffs: MatRef<'_, T>,
    y: StackMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let ((count, rows, cols), program) = (y.shape(), Program::new(queue, &[])?);
    program.divide_by_values(&values, &cutoffs, y.into()).run_items(queue, count * rows * cols, &[ready])
}
