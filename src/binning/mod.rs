//! Quantile binning: a pass that sketches each feature, a pass that packs the bins, and histograms over them.

mod apply;
mod cuts;
mod histogram;
mod matrix;
mod options;
mod packing;
mod shares;
mod sketch;
mod sort;
mod survey;

pub use cuts::Cuts;
pub use histogram::histogram;
pub use matrix::BinnedMatrix;
pub use options::Binning;
