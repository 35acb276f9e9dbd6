//! Host work and transfers that are ordered by events, like any primitive.

mod arrays;
mod buffer;
mod task;
mod transfer;

pub use arrays::{Arrays, Overwrite};
pub use buffer::Buffer;
pub use task::task;
pub use transfer::{download, download_into, upload};
