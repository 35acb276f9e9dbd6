//! Quantile binning: a pass that sketches each feature, a pass that packs the bins, and histograms over them.

mod cuts;
mod histogram;
mod matrix;
mod options;
mod packing;
mod sketch;
mod sort;
mod survey;

pub use cuts::Cuts;
pub use histogram::histogram;
pub use matrix::BinnedMatrix;
pub use options::Binning;

use crate::array::Real;
use crate::error::Result;
use crate::runtime::{Launch, Queue, programs};

fn kernel<T: Real>(queue: &Queue, name: &'static str) -> Result<Launch<'static>> {
    queue.kernel::<T>(programs::BINNING, name)
}

/// The rows for each group, in whole steps of a GPU's group, and the number of groups, which is at most `most_groups`.
fn shares(rows: usize, most_groups: usize) -> (usize, usize) {
    let share = rows.div_ceil(most_groups).max(1).next_multiple_of(256);
    (share, rows.div_ceil(share))
}
