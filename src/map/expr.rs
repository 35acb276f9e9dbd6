//! The expressions of a map.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};
use std::{fmt, ptr};

use super::steps::{Step, Steps};
use crate::array::Real;

mod sealed {
    pub trait Sealed<T> {
        /// The index of its step among `steps`.
        fn step_in(self, steps: &super::Steps<T>) -> usize;
    }
}
pub(super) use sealed::Sealed;

/// An [`Expr`], or a number on the host. Sealed.
pub trait Term<T>: Sealed<T> {}

impl<T: Real> Term<T> for T {}
impl<T: Real> Sealed<T> for T {
    fn step_in(self, steps: &Steps<T>) -> usize {
        steps.constant(self)
    }
}

impl<T: Real> Term<T> for Expr<'_, T> {}
impl<T: Real> Sealed<T> for Expr<'_, T> {
    fn step_in(self, steps: &Steps<T>) -> usize {
        steps.is_mixed.set(steps.is_mixed.get() || !ptr::eq(self.steps, steps));
        self.index
    }
}

/// A number at each element of a [`Map`](super::Map). It is computed once, however often it is used.
///
/// `+`, `-`, `*` and `/` take expressions and host numbers, and round as they are written. The other functions are
/// OpenCL's, whose errors are at most a few units in the last place, and 16 for `powf` and `erf`.
#[derive(Clone, Copy)]
#[must_use]
pub struct Expr<'m, T> {
    steps: &'m Steps<T>,
    index: usize,
}

/// A truth value at each element of a [`Map`](super::Map). `&`, `|` and `!` combine them.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Mask<'m, T>(Expr<'m, T>);

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($other:ident)?) -> $result:ty = $wrap:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $other: impl Term<T>)?) -> $result {
            ($wrap)(functions!(@apply self, stringify!($name) $(, $other)?))
        }
    )*};
    (@apply $this:ident, $name:expr) => { $this.unary($name) };
    (@apply $this:ident, $name:expr, $other:ident) => { $this.binary($name, $other) };
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($($other:ident)?);)*) => {
        functions!($($(#[$doc])* $name($($other)?) -> Self = std::convert::identity;)*);
    };
}

macro_rules! masks {
    ($($(#[$doc:meta])* $name:ident($($other:ident)?);)*) => {
        functions!($($(#[$doc])* $name($($other)?) -> Mask<'m, T> = Mask;)*);
    };
}

impl<'m, T: Real> Expr<'m, T> {
    pub(super) fn new(steps: &'m Steps<T>, step: Step) -> Self {
        Self { steps, index: steps.push(step) }
    }

    pub(super) fn constant(steps: &'m Steps<T>, value: T) -> Self {
        Self { steps, index: steps.constant(value) }
    }

    fn unary(self, function: &'static str) -> Self {
        Self::new(self.steps, Step::Unary(function, self.index))
    }

    fn binary(self, function: &'static str, other: impl Term<T>) -> Self {
        Self::new(self.steps, Step::Binary(function, self.index, other.step_in(self.steps)))
    }

    fn ternary(self, function: &'static str, y: impl Term<T>, z: impl Term<T>) -> Self {
        Self::new(self.steps, Step::Ternary(function, self.index, y.step_in(self.steps), z.step_in(self.steps)))
    }

    numbers! {
        /// The magnitude.
        abs();
        /// The square root.
        sqrt();
        /// eˣ.
        exp();
        /// eˣ − 1, accurate near zero.
        exp_m1();
        /// The natural logarithm.
        ln();
        /// ln(1 + x), accurate near zero.
        ln_1p();
        /// The sine.
        sin();
        /// The cosine.
        cos();
        /// The tangent.
        tan();
        /// The hyperbolic tangent.
        tanh();
        /// The error function.
        erf();
        /// The nearest integer below.
        floor();
        /// The nearest integer above.
        ceil();
        /// The nearest integer, with halves away from zero.
        round();
        /// This to the power `exponent`.
        powf(exponent);
        /// The angle of the point (`x`, this).
        atan2(x);
        /// This with the sign of `sign`.
        copysign(sign);
        /// The smaller, or NaN if either is.
        minimum(other);
        /// The larger, or NaN if either is.
        maximum(other);
    }

    masks! {
        /// Whether this is NaN.
        is_nan();
        /// Whether this is neither infinite nor NaN.
        is_finite();
        /// `<`, which like all but `!=` is false for NaN.
        less(other);
        /// `<=`.
        less_equal(other);
        /// `>`.
        greater(other);
        /// `>=`.
        greater_equal(other);
        /// `==`.
        equal(other);
        /// `!=`.
        not_equal(other);
    }

    /// `self · factor + term`, with one rounding.
    pub fn mul_add(self, factor: impl Term<T>, term: impl Term<T>) -> Self {
        self.ternary("mul_add", factor, term)
    }

    /// 1 / (1 + e⁻ˣ).
    pub fn sigmoid(self) -> Self {
        Self::constant(self.steps, T::ONE) / ((-self).exp() + T::ONE)
    }

    /// Safe division: the quotient, or `otherwise` where `divisor` is zero.
    pub fn div_or(self, divisor: impl Term<T>, otherwise: impl Term<T>) -> Self {
        let divisor = Self { index: divisor.step_in(self.steps), ..self };
        divisor.equal(T::ZERO).select(otherwise, self / divisor)
    }
}

impl<'m, T: Real> Mask<'m, T> {
    /// `yes` where this holds and `no` elsewhere. What is not chosen has no effect, even if it is NaN.
    pub fn select(self, yes: impl Term<T>, no: impl Term<T>) -> Expr<'m, T> {
        self.0.ternary("select", yes, no)
    }

    /// 1 where this holds and 0 elsewhere.
    pub fn to_number(self) -> Expr<'m, T> {
        self.0
    }
}

macro_rules! arithmetic {
    ($($trait:ident $name:ident),*) => {$(
        impl<T: Real, R: Term<T>> $trait<R> for Expr<'_, T> {
            type Output = Self;

            fn $name(self, other: R) -> Self {
                self.binary(stringify!($name), other)
            }
        }
        arithmetic!(@number f32, $trait $name);
        arithmetic!(@number f64, $trait $name);
    )*};
    (@number $real:ty, $trait:ident $name:ident) => {
        impl<'m> $trait<Expr<'m, $real>> for $real {
            type Output = Expr<'m, $real>;

            fn $name(self, other: Self::Output) -> Self::Output {
                Expr::constant(other.steps, self).$name(other)
            }
        }
    };
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl<T: Real> Neg for Expr<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary("neg")
    }
}

impl<T: Real> BitAnd for Mask<'_, T> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0.minimum(other.0))
    }
}

impl<T: Real> BitOr for Mask<'_, T> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0.maximum(other.0))
    }
}

impl<T: Real> Not for Mask<'_, T> {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.unary("not"))
    }
}

impl<T> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({:?})", self.steps.list.borrow()[self.index])
    }
}
