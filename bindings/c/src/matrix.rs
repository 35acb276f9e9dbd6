//! The caller's description of an array.

use clflow::{Context, Element, MatMut, MatRef, Scalar, StackMut, StackRef, Uplo, VecMut, VecRef, Vector};

use crate::cl_mem;
use crate::pointers::{given, null};
use crate::status::{Failure, Result, Status, unknown};

/// Types of element.
pub const CLFLOW_F32: u32 = 1;
pub const CLFLOW_F64: u32 = 2;
pub const CLFLOW_I32: u32 = 3;
pub const CLFLOW_U32: u32 = 4;
pub const CLFLOW_I64: u32 = 5;

/// Triangles, with the diagonal.
pub const CLFLOW_LOWER: u32 = 1;
pub const CLFLOW_UPPER: u32 = 2;

/// A matrix in a buffer. Element (i, j) is number `offset + i * row_stride + j * col_stride` there, and no two may be
/// the same one. Swapping the sizes and the strides transposes it. A vector has one row or one column, and a scalar one
/// of each.
#[repr(C)]
pub struct Matrix {
    pub buffer: cl_mem,
    /// CLFLOW_F32 or CLFLOW_F64, the same for all of a call's numbers; or CLFLOW_I32 for an `info`, pivots or a rank.
    /// Codes are CLFLOW_U32, and indices CLFLOW_I64.
    pub element: u32,
    pub rows: usize,
    pub cols: usize,
    pub row_stride: usize,
    pub col_stride: usize,
    pub offset: usize,
}

/// `count` matrices in one buffer, each `stride` elements after the one before. An input's `stride` may be 0.
#[repr(C)]
pub struct Stack {
    pub first: Matrix,
    pub count: usize,
    pub stride: usize,
}

/// A matrix or a stack.
pub trait Described {
    /// The first member, and the count and the stride.
    fn parts(&self) -> (&Matrix, (usize, usize));
}

impl Described for Matrix {
    fn parts(&self) -> (&Matrix, (usize, usize)) {
        (self, (1, 0))
    }
}

impl Described for Stack {
    fn parts(&self) -> (&Matrix, (usize, usize)) {
        (&self.first, (self.count, self.stride))
    }
}

pub fn triangle(uplo: u32) -> Result<Uplo> {
    match uplo {
        CLFLOW_LOWER => Ok(Uplo::Lower),
        CLFLOW_UPPER => Ok(Uplo::Upper),
        _ => Err(unknown("uplo", uplo)),
    }
}

pub trait Typed: Element {
    const CODE: u32;
}

impl Typed for f32 {
    const CODE: u32 = CLFLOW_F32;
}

impl Typed for f64 {
    const CODE: u32 = CLFLOW_F64;
}

impl Typed for i32 {
    const CODE: u32 = CLFLOW_I32;
}

impl Typed for u32 {
    const CODE: u32 = CLFLOW_U32;
}

impl Typed for i64 {
    const CODE: u32 = CLFLOW_I64;
}

/// One of a call's arrays, checked.
pub struct Operand<T> {
    /// The whole buffer.
    whole: Vector<T>,
    offset: usize,
    shape: (usize, usize),
    strides: (usize, usize),
    /// The count and the stride.
    members: (usize, usize),
    name: &'static str,
}

/// The buffers of one call. Arguments in the same one share it, so that the library sees where they overlap.
pub struct Buffers<T> {
    context: Context,
    adopted: Vec<(cl_mem, Vector<T>)>,
}

impl<T: Typed> Buffers<T> {
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), adopted: Vec::new() }
    }

    /// `matrix` must be null or valid, and so must its buffer.
    pub unsafe fn take(&mut self, name: &'static str, matrix: *const impl Described) -> Result<Operand<T>> {
        // SAFETY: the pointer is null or valid.
        let (&Matrix { buffer, element, rows, cols, row_stride, col_stride, offset }, members) =
            unsafe { given(name, matrix) }?.parts();
        if element != T::CODE {
            let message =
                format!("{name} has the element type {element}, but this call needs {}", std::any::type_name::<T>());
            return Err(Status::InvalidArgument.because(message));
        }
        if buffer.is_null() {
            return Err(null(&format!("the buffer of {name}")));
        }
        let whole = match self.adopted.iter().find(|(known, _)| *known == buffer) {
            Some((_, whole)) => whole.share(),
            // SAFETY: the handle is valid, and the in-order queue orders this call's use of it with all others.
            None => unsafe { Vector::adopt(&self.context, buffer) }.map_err(|error| blame(name, error))?,
        };
        self.adopted.push((buffer, whole.share()));
        Ok(Operand { whole, offset, shape: (rows, cols), strides: (row_stride, col_stride), members, name })
    }
}

fn blame(name: &str, error: clflow::Error) -> Failure {
    let Failure { status, message } = error.into();
    status.because(format!("{name}: {}", message.split_once(": ").map_or(&*message, |(_, reason)| reason)))
}

impl<T: Typed> Operand<T> {
    pub fn matrix(&self) -> Result<MatRef<'_, T>> {
        let view = self.whole.view().slice(self.offset..).and_then(|rest| rest.as_matrix(self.shape, self.strides));
        view.map_err(|error| blame(self.name, error))
    }

    pub fn matrix_mut(&mut self) -> Result<MatMut<'_, T>> {
        let view = self.whole.view_mut().slice(self.offset..).and_then(|rest| rest.as_matrix(self.shape, self.strides));
        view.map_err(|error| blame(self.name, error))
    }

    pub fn stack(&self) -> Result<StackRef<'_, T>> {
        let (shape, strides) = self.stacked();
        let view = self.whole.view().slice(self.offset..).and_then(|rest| rest.as_stack(shape, strides));
        view.map_err(|error| blame(self.name, error))
    }

    pub fn stack_mut(&mut self) -> Result<StackMut<'_, T>> {
        let (shape, strides) = self.stacked();
        let view = self.whole.view_mut().slice(self.offset..).and_then(|rest| rest.as_stack(shape, strides));
        view.map_err(|error| blame(self.name, error))
    }

    fn stacked(&self) -> ((usize, usize, usize), [usize; 3]) {
        ((self.members.0, self.shape.0, self.shape.1), [self.members.1, self.strides.0, self.strides.1])
    }

    /// It shares the buffer.
    pub fn scalar(&self) -> Result<Scalar<T>> {
        if self.shape != (1, 1) {
            return Err(self.misshapen("1×1"));
        }
        self.whole.element(self.offset).map_err(|error| blame(self.name, error))
    }

    pub fn vector(&self) -> Result<VecRef<'_, T>> {
        Ok(if self.is_column()? { self.matrix()?.col(0) } else { self.matrix()?.row(0) }?)
    }

    pub fn vector_mut(&mut self) -> Result<VecMut<'_, T>> {
        Ok(if self.is_column()? { self.matrix_mut()?.col(0) } else { self.matrix_mut()?.row(0) }?)
    }

    pub fn scalar_mut(&mut self) -> Result<MatMut<'_, T>> {
        if self.shape == (1, 1) { self.matrix_mut() } else { Err(self.misshapen("1×1")) }
    }

    fn is_column(&self) -> Result<bool> {
        if self.shape.0 == 1 || self.shape.1 == 1 { Ok(self.shape.1 == 1) } else { Err(self.misshapen("a vector")) }
    }

    fn misshapen(&self, wanted: &str) -> Failure {
        Status::Shape.because(format!("{} is {}×{} but must be {wanted}", self.name, self.shape.0, self.shape.1))
    }
}
