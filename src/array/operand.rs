//! What primitives accept, so that `&a`, `a.t()` and `&mut c` can all be passed as they are.

use super::{Element, MatMut, MatRef, Matrix, Scalar, VecMut, VecRef, Vector};

mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

/// An array or view, or a reference to one, to read as a matrix. A vector is one column and a scalar is 1×1. Sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a device array of `{T}`",
    note = "if it is on the host, upload it first, with `Matrix::from_ndarray` or `Vector::from_ndarray`"
)]
pub trait AsMatRef<T>: Sealed {
    /// The view.
    fn as_mat_ref(&self) -> MatRef<'_, T>;
}

/// An array or writable view, or a mutable reference to one, to write as a matrix. Sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a writable device array of `{T}`",
    note = "pass a device array with `&mut`; if it is on the host, upload it first, with `Matrix::from_ndarray`"
)]
pub trait AsMatMut<T>: AsMatRef<T> {
    /// The view.
    fn as_mat_mut(&mut self) -> MatMut<'_, T>;
}

/// An [`AsMatRef`] that is a vector or a scalar.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a device vector of `{T}`",
    note = "if it is on the host, upload it first, with `Vector::from_ndarray`"
)]
pub trait AsVecRef<T>: AsMatRef<T> {}

/// An [`AsMatMut`] that is a vector or a scalar.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a writable device vector of `{T}`",
    note = "pass a device vector with `&mut`; if it is on the host, upload it first, with `Vector::from_ndarray`"
)]
pub trait AsVecMut<T>: AsMatMut<T> {}

macro_rules! readable {
    ($($type:ty: |$this:ident| $view:expr;)*) => {$(
        impl<T: Element> Sealed for $type {}
        impl<T: Element> AsMatRef<T> for $type {
            fn as_mat_ref(&self) -> MatRef<'_, T> {
                let $this = self;
                $view
            }
        }
    )*};
}
readable! {
    Matrix<T>: |matrix| matrix.view();
    Vector<T>: |vector| vector.0.view();
    Scalar<T>: |scalar| scalar.0.view();
    MatRef<'_, T>: |view| *view;
    MatMut<'_, T>: |view| view.0;
    VecRef<'_, T>: |view| view.0;
    VecMut<'_, T>: |view| view.0;
}

macro_rules! writable {
    ($($type:ty),*) => {$(
        impl<T: Element> AsMatMut<T> for $type {
            fn as_mat_mut(&mut self) -> MatMut<'_, T> {
                MatMut(AsMatRef::as_mat_ref(self))
            }
        }
    )*};
}
writable!(Matrix<T>, Vector<T>, Scalar<T>, MatMut<'_, T>, VecMut<'_, T>);

impl<T: Element> AsVecRef<T> for Vector<T> {}
impl<T: Element> AsVecRef<T> for Scalar<T> {}
impl<T: Element> AsVecRef<T> for VecRef<'_, T> {}
impl<T: Element> AsVecRef<T> for VecMut<'_, T> {}
impl<T: Element> AsVecMut<T> for Vector<T> {}
impl<T: Element> AsVecMut<T> for Scalar<T> {}
impl<T: Element> AsVecMut<T> for VecMut<'_, T> {}

impl<A: Sealed> Sealed for &A {}
impl<A: Sealed> Sealed for &mut A {}

impl<T, A: AsMatRef<T>> AsMatRef<T> for &A {
    fn as_mat_ref(&self) -> MatRef<'_, T> {
        A::as_mat_ref(self)
    }
}

impl<T, A: AsMatRef<T>> AsMatRef<T> for &mut A {
    fn as_mat_ref(&self) -> MatRef<'_, T> {
        A::as_mat_ref(self)
    }
}

impl<T, A: AsMatMut<T>> AsMatMut<T> for &mut A {
    fn as_mat_mut(&mut self) -> MatMut<'_, T> {
        A::as_mat_mut(self)
    }
}

impl<T, A: AsVecRef<T>> AsVecRef<T> for &A {}
impl<T, A: AsVecMut<T>> AsVecMut<T> for &mut A {}
