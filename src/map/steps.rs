//! A map's computation, as the list of steps that cl_kernels/map.cl expands.

use std::cell::{Cell, RefCell};
use std::fmt;

/// Steps name earlier steps, and the map's arrays, numbers and results, by their indices.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Step {
    Load(usize),
    Row,
    Column,
    Constant(usize),
    Unary(&'static str, usize),
    Binary(&'static str, usize, usize),
    Ternary(&'static str, usize, usize, usize),
    Store { array: usize, value: usize },
    Fold { result: usize, function: &'static str, value: usize },
}

/// A parameter of the kernel, after those that every map has.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Parameter {
    In(usize),
    Out(usize),
    Number(usize),
    Result(usize, &'static str),
}

/// What a map's expressions have added to it so far.
#[derive(Debug, Default)]
pub struct Steps<T> {
    pub(super) list: RefCell<Vec<Step>>,
    /// They are arguments, so that other values need no other program.
    pub(super) numbers: RefCell<Vec<T>>,
    /// Whether an expression of another map was used.
    pub(super) is_mixed: Cell<bool>,
}

impl<T> Steps<T> {
    pub(super) fn push(&self, step: Step) -> usize {
        push(&self.list, step)
    }

    pub(super) fn constant(&self, value: T) -> usize {
        self.push(Step::Constant(push(&self.numbers, value)))
    }
}

/// Adds `item`, and gives its index.
pub(super) fn push<I>(list: &RefCell<Vec<I>>, item: I) -> usize {
    let mut list = list.borrow_mut();
    list.push(item);
    list.len() - 1
}

/// The build options that make the kernel a given map's.
#[derive(Hash)]
pub(super) struct Lists<'a> {
    pub parameters: &'a [Parameter],
    pub steps: &'a [Step],
    /// Whether the kernel's rows are the caller's columns.
    pub is_transposed: bool,
}

impl fmt::Display for Lists<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(" -DPARAMETERS=")?;
        self.parameters.iter().try_for_each(|parameter| match parameter {
            Parameter::In(array) => write!(f, "IN(a{array})"),
            Parameter::Out(array) => write!(f, "OUT(a{array})"),
            Parameter::Number(number) => write!(f, "NUMBER(c{number})"),
            Parameter::Result(result, function) => write!(f, "RESULT(r{result},{function})"),
        })?;
        f.write_str(" -DSTEPS=")?;
        self.steps.iter().enumerate().try_for_each(|(n, step)| match (step, self.is_transposed) {
            (Step::Load(array), _) => write!(f, "LOAD({n},a{array})"),
            (Step::Row, false) | (Step::Column, true) => write!(f, "ROW({n})"),
            (Step::Row | Step::Column, _) => write!(f, "COLUMN({n})"),
            (Step::Constant(number), _) => write!(f, "CONSTANT({n},c{number})"),
            (Step::Unary(function, x), _) => write!(f, "UNARY({n},{function},{x})"),
            (Step::Binary(function, x, y), _) => write!(f, "BINARY({n},{function},{x},{y})"),
            (Step::Ternary(function, x, y, z), _) => write!(f, "TERNARY({n},{function},{x},{y},{z})"),
            (Step::Store { array, value }, _) => write!(f, "STORE(a{array},{value})"),
            (Step::Fold { result, function, value }, _) => write!(f, "FOLD(r{result},{function},{value})"),
        })
    }
}
