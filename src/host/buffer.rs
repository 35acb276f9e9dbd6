//! Host memory that a transfer can own.

use ndarray::{Array1, Array2, ArrayViewMut1, ArrayViewMut2, Axis};

use crate::array::Element;

mod sealed {
    pub trait Sealed<T> {
        /// The elements, which stay where they are when `self` moves.
        fn elements(&mut self) -> ndarray::ArrayViewMut2<'_, T>;
    }
}

/// An `Array2`, or as one column an `Array1` or a `Vec`. Sealed.
pub trait Buffer<T>: sealed::Sealed<T> + Send + 'static {}

macro_rules! buffers {
    ($($type:ty: |$this:ident| $view:expr;)*) => {$(
        impl<T: Element> Buffer<T> for $type {}
        impl<T: Element> sealed::Sealed<T> for $type {
            fn elements(&mut self) -> ArrayViewMut2<'_, T> {
                let $this = self;
                $view
            }
        }
    )*};
}
buffers! {
    Array2<T>: |array| array.view_mut();
    Array1<T>: |array| array.view_mut().insert_axis(Axis(1));
    Vec<T>: |elements| ArrayViewMut1::from(elements).insert_axis(Axis(1));
}
