//! Passes over the data, and what the first one gathers: means and centred cross-products.

mod batch;
mod collective;
mod conversions;
mod data;
mod demeaning;
mod labels;
mod moments;
mod reader;
mod rows;
mod schedule;
mod sharing;
mod slab;
mod source;
mod sparse;
mod state;
mod task;
mod total;

pub use batch::Batch;
pub(crate) use collective::{Duty, Widths, fit_across};
pub(crate) use conversions::Conversions;
pub use data::{Converted, Data};
pub(crate) use demeaning::{Demeaning, Effects};
pub(crate) use labels::Extras;
pub use labels::{Codes, Levels};
pub use moments::Moments;
pub(crate) use reader::Reader;
pub(crate) use rows::Rows;
pub(crate) use slab::Method;
pub use source::{BatchSource, Batches};
pub use sparse::SparseRows;
pub(crate) use state::State;
pub(crate) use task::{Gather, Task, rows_in_hand};
pub(crate) use total::Total;

/// Evaluates `$body` with `$W` as the widest type that the queue's device computes in.
macro_rules! in_wide {
    ($queue:expr, $W:ident => $body:expr) => {
        if $queue.capabilities().fp64 {
            type $W = f64;
            $body
        } else {
            type $W = f32;
            $body
        }
    };
}
pub(crate) use in_wide;
