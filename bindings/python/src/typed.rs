//! Values whose type of number is known only at run time.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

#[derive(Clone)]
pub enum Typed<Narrow, Wide> {
    F32(Narrow),
    F64(Wide),
}

/// `f32` and `f64`, each of which knows its side of a [`Typed`].
pub trait Number: clflow::Real + numpy::Element {
    type Of<Narrow, Wide>;

    fn wrap<Narrow, Wide>(value: Self::Of<Narrow, Wide>) -> Typed<Narrow, Wide>;
    fn pick<Narrow, Wide>(typed: &Typed<Narrow, Wide>) -> PyResult<&Self::Of<Narrow, Wide>>;
}

macro_rules! numbers {
    ($($type:ty: $variant:ident, $side:ident;)*) => {$(
        impl Number for $type {
            type Of<Narrow, Wide> = $side;

            fn wrap<Narrow, Wide>(value: $side) -> Typed<Narrow, Wide> {
                Typed::$variant(value)
            }

            fn pick<Narrow, Wide>(typed: &Typed<Narrow, Wide>) -> PyResult<&$side> {
                match typed {
                    Typed::$variant(value) => Ok(value),
                    _ => Err(PyTypeError::new_err("float32 and float64 data cannot be mixed here")),
                }
            }
        }
    )*};
}
numbers! {
    f32: F32, Narrow;
    f64: F64, Wide;
}

/// Evaluates `$body` with `$value` as what `$typed` holds, and `$T` as its type of number.
macro_rules! typed {
    ($typed:expr, |$value:pat_param, $T:ident| $body:expr) => {
        match $typed {
            $crate::typed::Typed::F32($value) => {
                #[allow(dead_code)]
                type $T = f32;
                $body
            }
            $crate::typed::Typed::F64($value) => {
                #[allow(dead_code)]
                type $T = f64;
                $body
            }
        }
    };
}

/// Something to pass to `typed!` when there is only a choice.
pub fn width(is_wide: bool) -> Typed<(), ()> {
    if is_wide { Typed::F64(()) } else { Typed::F32(()) }
}
