//! Principal components and the truncated SVD: one pass for the moments, and an eigendecomposition of those.

mod decompose;
mod digits;
mod keep;
mod likelihood;
mod model;
mod options;
mod projection;
mod record;
mod sketch;
mod transform;

pub use model::PcaModel;
pub use options::{Pca, TruncatedSvd};
