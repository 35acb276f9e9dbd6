//! The test suite: one program, so that the tests share their contexts and each kernel is built once.

#[macro_use]
mod support;

mod accuracy;
mod allocators;
mod arrays;
mod cholesky;
#[cfg(feature = "cli")]
mod cli;
mod eigen;
mod elementwise;
mod events;
mod gates;
mod groups;
#[cfg(feature = "interop")]
mod interop;
mod memory;
mod oracle;
mod pca;
mod products;
mod programs;
mod random_fills;
mod reductions;
mod registry;
mod regression;
mod statistics;
mod streaming;
mod tiles;
mod traces;
mod tuning;
