//! One pass over the data: its means and centred cross-products.

mod data;
mod gram;
mod moments;

pub use data::Data;
pub(crate) use data::{Table, for_each_batch};
pub(crate) use gram::Runs;
pub(crate) use moments::Moments;
