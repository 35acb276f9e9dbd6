//! The products of [`blas`](super), with `alpha` and `beta` read on the device when the work runs.
//!
//! Each takes a [`Scalar`] or a host number for either. In a product or a solve, a zero hides the NaN of what it
//! multiplies, as it does there. A product passes through workspace the size of its output, and costs
//! one more launch.
//!
//! ```
//! use clflow::{Queue, Scalar, Vector, blas, ndarray::array};
//!
//! let queue = Queue::new()?;
//! let (x, mut y) = (Vector::from_ndarray(&queue, &[1.0_f32, 2.0])?, Vector::zeros(&queue, 2)?);
//! let mut alpha = Scalar::new(&queue, 0.0)?;
//! let found = blas::dot(&queue, &x, &x, &mut alpha, &[])?;
//! let added = blas::indirect::axpy(&queue, &alpha, &x, &mut y, &[&found])?;
//! assert_eq!(y.to_ndarray(&queue, &[&added])?, array![5.0, 10.0]);
//! # Ok::<(), clflow::Error>(())
//! ```

use super::Diag;
use crate::array::{AsMatMut, AsMatRef, AsVecMut, AsVecRef, MatMut, MatRef, Matrix, Real, Scalar, Uplo};
use crate::error::Result;
use crate::map::{Expr, Map};
use crate::runtime::{Access, Event, Queue};

mod sealed {
    pub enum Place<'a, T> {
        Host(T),
        Device(&'a crate::Scalar<T>),
    }

    pub trait Sealed<T> {
        fn place(&self) -> Place<'_, T>;
    }
}
use sealed::{Place, Sealed};

/// A number on the host, or a reference to a [`Scalar`]. Sealed.
pub trait Coefficient<T>: Sealed<T> {}

impl<T: Real> Coefficient<T> for T {}
impl<T: Real> Sealed<T> for T {
    fn place(&self) -> Place<'_, T> {
        Place::Host(*self)
    }
}

impl<T: Real> Coefficient<T> for &Scalar<T> {}
impl<T: Real> Sealed<T> for &Scalar<T> {
    fn place(&self) -> Place<'_, T> {
        Place::Device(self)
    }
}

impl<'a, T: Real> Place<'a, T> {
    fn read_in<'m>(&self, map: &'m Map<'a, T>) -> Expr<'m, T> {
        match *self {
            Self::Host(value) => map.constant(value),
            Self::Device(scalar) => map.read(scalar),
        }
    }

    fn access(&self) -> Option<Access<'a>> {
        if let Self::Device(scalar) = *self { Some(scalar.as_mat_ref().access()) } else { None }
    }
}

/// `factor · x`, or zero if `factor` is.
fn times<'m, T: Real>(factor: Expr<'m, T>, x: Expr<'m, T>) -> Expr<'m, T> {
    factor.equal(T::ZERO).select(T::ZERO, factor * x)
}

/// `y ← α·x + y`, as [`blas::axpy`](super::axpy).
#[track_caller]
pub fn axpy<T: Real>(
    queue: &Queue,
    alpha: impl Coefficient<T>,
    x: impl AsMatRef<T>,
    mut y: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, map) = (&queue.call("axpy"), Map::new());
    x.as_mat_ref().check_same_shape(y.as_mat_ref(), queue.site())?;
    let y = map.write(&mut y);
    y.set(alpha.place().read_in(&map).mul_add(map.read(&x), y.get()));
    map.run(queue, deps)
}

/// `x ← α·x`, as [`blas::scale`](super::scale).
#[track_caller]
pub fn scale<T: Real>(
    queue: &Queue,
    alpha: impl Coefficient<T>,
    mut x: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let map = Map::new();
    let x = map.write(&mut x);
    x.set(alpha.place().read_in(&map) * x.get());
    map.run(&queue.call("scale"), deps)
}

/// `y ← α·A·x + β·y`, as [`blas::gemv`](super::gemv).
#[track_caller]
pub fn gemv<T: Real>(
    queue: &Queue,
    alpha: impl Coefficient<T>,
    a: impl AsMatRef<T>,
    x: impl AsVecRef<T>,
    beta: impl Coefficient<T>,
    mut y: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a, x) = (&queue.call("gemv"), a.as_mat_ref(), x.as_mat_ref());
    let update = Update { alpha: alpha.place(), factors: [a, x], beta: beta.place(), part: None };
    update.run(queue, y.as_mat_mut(), deps, |to, ready| {
        super::gemv(queue, T::ONE, a, x.col(0)?, T::ZERO, to.col(0)?, ready)
    })
}

/// `C ← α·A·B + β·C`, as [`blas::gemm`](super::gemm).
#[track_caller]
pub fn gemm<T: Real>(
    queue: &Queue,
    alpha: impl Coefficient<T>,
    a: impl AsMatRef<T>,
    b: impl AsMatRef<T>,
    beta: impl Coefficient<T>,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a, b) = (&queue.call("gemm"), a.as_mat_ref(), b.as_mat_ref());
    let update = Update { alpha: alpha.place(), factors: [a, b], beta: beta.place(), part: None };
    update.run(queue, c.as_mat_mut(), deps, |to, ready| super::gemm(queue, T::ONE, a, b, T::ZERO, to, ready))
}

/// `C ← α·A·Aᵀ + β·C` in the triangle `uplo`, as [`blas::syrk`](super::syrk).
#[track_caller]
pub fn syrk<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    alpha: impl Coefficient<T>,
    a: impl AsMatRef<T>,
    beta: impl Coefficient<T>,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a) = (&queue.call("syrk"), a.as_mat_ref());
    let update = Update { alpha: alpha.place(), factors: [a, a], beta: beta.place(), part: Some(uplo) };
    update.run(queue, c.as_mat_mut(), deps, |to, ready| super::syrk(queue, uplo, T::ONE, a, T::ZERO, to, ready))
}

/// `B ← α·A⁻¹·B`, as [`blas::trsm`](super::trsm).
#[track_caller]
pub fn trsm<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    diag: Diag,
    alpha: impl Coefficient<T>,
    a: impl AsMatRef<T>,
    mut b: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, alpha, a, mut b) = (&queue.call("trsm"), alpha.place(), a.as_mat_ref(), b.as_mat_mut());
    let ready = queue.admit(&Vec::from_iter(alpha.access().into_iter().chain([a.access()])), &[b.access()], deps)?;
    let solved = super::trsm(queue, uplo, diag, T::ONE, a, &mut b, &[&ready])?;
    let map = Map::new();
    let b = map.write(&mut b);
    b.set(times(alpha.read_in(&map), b.get()));
    map.run(queue, &[&solved])
}

/// `C ← α·P + β·C` in `part` or all of C, where P is a product of the `factors`.
struct Update<'a, T> {
    alpha: Place<'a, T>,
    factors: [MatRef<'a, T>; 2],
    beta: Place<'a, T>,
    part: Option<Uplo>,
}

impl<T: Real> Update<'_, T> {
    /// `multiply` checks the shapes, and stores P.
    fn run(
        self,
        queue: &Queue,
        mut c: MatMut<'_, T>,
        deps: &[&Event],
        multiply: impl FnOnce(MatMut<'_, T>, &[&Event]) -> Result<Event>,
    ) -> Result<Event> {
        let coefficients = [&self.alpha, &self.beta].into_iter().filter_map(Place::access);
        let inputs: Vec<_> = coefficients.chain(self.factors.iter().map(MatRef::access)).collect();
        let ready = queue.admit(&inputs, &[c.access()], deps)?;
        let mut product = Matrix::workspace_in(queue, c.shape(), !c.layout().rows_are_fastest(), &[&ready])?;
        let multiplied = multiply(product.view_mut(), &[&ready])?;

        let map = Map::new();
        let c = map.write(&mut c);
        let old = c.get();
        let new = times(self.alpha.read_in(&map), map.read(&product)) + times(self.beta.read_in(&map), old);
        c.set(match self.part {
            Some(Uplo::Lower) => map.row().greater_equal(map.col()).select(new, old),
            Some(Uplo::Upper) => map.row().less_equal(map.col()).select(new, old),
            None => new,
        });
        map.run(queue, &[&multiplied])
    }
}
