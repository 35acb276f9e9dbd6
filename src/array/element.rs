//! The types that arrays hold.

use std::fmt::{Debug, Display};

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// What an array can hold: `f32`, `f64`, and the integers `i32`, `u32`, `i64` and `u64`. Sealed.
pub trait Element: sealed::Sealed + Copy + Default + PartialEq + Debug + Display + Send + Sync + 'static {}

/// What primitives compute in: `f32` and `f64`. Sealed.
pub trait Real: Element + ndarray::NdFloat {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The nearest value to `value`.
    fn from_f64(value: f64) -> Self;
    /// The same value as an `f64`.
    fn into_f64(self) -> f64;
}

macro_rules! elements {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {}
    )*};
}
elements!(f32, f64, i32, u32, i64, u64);

macro_rules! reals {
    ($($type:ty),*) => {$(
        impl Real for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            fn into_f64(self) -> f64 {
                self.into()
            }
        }
    )*};
}
reals!(f32, f64);
