//! Elementwise expressions that run as one kernel.
//!
//! [`apply`] and [`apply_in_place`] take one array. A [`Map`] takes several, and can end in reductions. Each new form
//! of expression is compiled on first use; other host numbers, shapes and strides use the same program.

mod expr;
mod launch;
mod steps;

use std::cell::RefCell;
use std::fmt;

use expr::Sealed;
pub use expr::{Expr, Mask, Term};
use steps::{Step, Steps, push};

use crate::array::{AsMatMut, AsMatRef, MatMut, MatRef, Real, Scalar};
use crate::error::Result;
use crate::ops::Reduction;
use crate::runtime::{Event, Queue};

/// `y ← function(x)`, element by element.
///
/// ```
/// use clflow::{Queue, Vector, map, ndarray::array};
///
/// let queue = Queue::new()?;
/// let (x, mut y) = (Vector::from_ndarray(&queue, &[-2.0_f32, 3.0])?, Vector::zeros(&queue, 2)?);
/// let done = map::apply(&queue, &x, &mut y, |x| x.greater(0.0).select(x, 0.25 * x), &[])?;
/// assert_eq!(y.to_ndarray(&queue, &[&done])?, array![-0.5, 3.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn apply<T: Real>(
    queue: &Queue,
    x: impl AsMatRef<T>,
    mut y: impl AsMatMut<T>,
    function: impl FnOnce(Expr<'_, T>) -> Expr<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let map = Map::new();
    map.write(&mut y).set(function(map.read(&x)));
    map.run(queue, deps)
}

/// `x ← function(x)`, element by element.
#[track_caller]
pub fn apply_in_place<T: Real>(
    queue: &Queue,
    mut x: impl AsMatMut<T>,
    function: impl FnOnce(Expr<'_, T>) -> Expr<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let map = Map::new();
    let x = map.write(&mut x);
    x.set(function(x.get()));
    map.run(queue, deps)
}

/// Elementwise work on several arrays, as one kernel.
///
/// The arrays that it writes have one shape. One that it reads may instead have a single row or column, which is
/// repeated, so a [`Scalar`] serves at every element. A vector is a column.
///
/// ```
/// use clflow::{Queue, Scalar, Vector, map::Map, ndarray::array};
///
/// let queue = Queue::new()?;
/// let (alpha, p) = (Scalar::new(&queue, 2.0_f32)?, Vector::from_ndarray(&queue, &[1.0, 2.0])?);
/// let (mut r, mut squares) = (Vector::from_ndarray(&queue, &[5.0, 8.0])?, Scalar::new(&queue, 0.0)?);
///
/// let map = Map::new();
/// let residual = map.write(&mut r);
/// let next = residual.get() - map.read(&alpha) * map.read(&p);
/// residual.set(next);
/// map.sum(next * next, &mut squares);
/// let done = map.run(&queue, &[])?;
///
/// assert_eq!(r.to_ndarray(&queue, &[&done])?, array![3.0, 4.0]);
/// assert_eq!(squares.get(&queue, &[&done])?, 25.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[must_use = "a map does nothing until it is run"]
pub struct Map<'a, T> {
    steps: Steps<T>,
    /// Each with whether it is written.
    arrays: RefCell<Vec<(MatRef<'a, T>, bool)>>,
    results: RefCell<Vec<Total<'a, T>>>,
}

/// A reduction, with its name in the kernel and the place for its result.
struct Total<'a, T> {
    reduction: Reduction,
    function: &'static str,
    out: MatMut<'a, T>,
}

/// An array that a [`Map`] writes.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Output<'m, T> {
    steps: &'m Steps<T>,
    array: usize,
}

impl<'m, T: Real> Output<'m, T> {
    /// Its elements: the old ones, until they have been set.
    pub fn get(self) -> Expr<'m, T> {
        Expr::new(self.steps, Step::Load(self.array))
    }

    /// Sets its elements.
    pub fn set(self, value: impl Term<T>) {
        self.steps.push(Step::Store { array: self.array, value: value.step_in(self.steps) });
    }
}

impl<'a, T: Real> Map<'a, T> {
    /// A map with no arrays yet.
    pub fn new() -> Self {
        Self { steps: Steps::default(), arrays: RefCell::default(), results: RefCell::default() }
    }

    /// The elements of an array that it only reads.
    pub fn read(&self, array: &'a impl AsMatRef<T>) -> Expr<'_, T> {
        Expr::new(&self.steps, Step::Load(push(&self.arrays, (array.as_mat_ref(), false))))
    }

    /// An array that it writes, and may read.
    pub fn write(&self, array: &'a mut impl AsMatMut<T>) -> Output<'_, T> {
        Output { steps: &self.steps, array: push(&self.arrays, (array.as_mat_mut().alias(), true)) }
    }

    /// A host number, as an expression.
    pub fn constant(&self, value: T) -> Expr<'_, T> {
        Expr::constant(&self.steps, value)
    }

    /// Each element's row, counted from 0. In f32 it is exact up to 2²⁴.
    pub fn row(&self) -> Expr<'_, T> {
        Expr::new(&self.steps, Step::Row)
    }

    /// Each element's column, likewise.
    pub fn col(&self) -> Expr<'_, T> {
        Expr::new(&self.steps, Step::Column)
    }

    /// Sets `out` to the sum of `value` over all elements, added in a fixed order.
    pub fn sum(&self, value: Expr<'_, T>, out: &'a mut Scalar<T>) {
        self.reduce(Reduction::Sum, "sum", value, out);
    }

    /// Sets `out` to the least `value`: NaN if any is, and +∞ if there is none.
    pub fn min(&self, value: Expr<'_, T>, out: &'a mut Scalar<T>) {
        self.reduce(Reduction::Min, "least", value, out);
    }

    /// Sets `out` to the greatest `value`: NaN if any is, and −∞ if there is none.
    pub fn max(&self, value: Expr<'_, T>, out: &'a mut Scalar<T>) {
        self.reduce(Reduction::Max, "greatest", value, out);
    }

    fn reduce(&self, reduction: Reduction, function: &'static str, value: Expr<'_, T>, out: &'a mut Scalar<T>) {
        let result = push(&self.results, Total { reduction, function, out: out.as_mat_mut() });
        self.steps.push(Step::Fold { result, function, value: value.step_in(&self.steps) });
    }

    /// Runs the map after `deps`, without waiting. It is one launch, and beyond 16,384 elements one more for each
    /// reduction. A map takes up to about twenty arrays.
    #[track_caller]
    pub fn run(&self, queue: &Queue, deps: &[&Event]) -> Result<Event> {
        launch::run(&queue.call("map"), self, deps)
    }
}

impl<T: Real> Default for Map<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Map<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map").field("steps", &self.steps.list.borrow()).finish_non_exhaustive()
    }
}
