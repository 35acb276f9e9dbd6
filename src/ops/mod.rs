//! Elementwise operations, broadcasts, reductions and sorting.
//!
//! Like every primitive, each takes a queue first and its dependencies last, and returns an event without waiting.

mod broadcast;
mod elementwise;
pub(crate) mod fold;
mod index;
mod reduce;
mod search;
pub(crate) mod segments;
pub(crate) mod sort;
mod triangle;

pub use broadcast::{divide_cols, divide_rows, multiply_cols, multiply_rows, subtract_cols, subtract_rows};
pub(crate) use elementwise::{Update, update, update_in_place};
pub use elementwise::{divide, multiply};
pub use index::{gather_rows, swap_rows};
pub use reduce::{Reduction, diagonal_min, reduce, reduce_cols, reduce_rows};
pub(crate) use search::find_extreme;
pub use search::first_above;
pub use segments::segmented_sum;
pub use sort::{argsort, sort};
pub use triangle::{keep_triangle, mirror};

pub use crate::array::{cast, copy, fill};
