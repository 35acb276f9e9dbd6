//! Passes over the data, and what the first one gathers: means and centred cross-products.

mod batch;
mod data;
mod gram;
mod moments;
mod source;
mod state;

pub use batch::Batch;
pub(crate) use batch::Rows;
pub use data::Data;
pub(crate) use gram::Runs;
pub use moments::Moments;
pub(crate) use source::Reader;
pub use source::{BatchSource, Batches};
pub(crate) use state::State;

/// Evaluates `$body` with `$W` as the widest type that the queue's device computes in.
macro_rules! in_wide {
    ($queue:expr, $W:ident => $body:expr) => {
        if $queue.profile().fp64 {
            type $W = f64;
            $body
        } else {
            type $W = f32;
            $body
        }
    };
}
pub(crate) use in_wide;
