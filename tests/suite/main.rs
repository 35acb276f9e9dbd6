//! The test suite: one program, so that the tests share their contexts and each kernel is built once.

#[macro_use]
mod support;

mod absorbed;
mod accuracy;
mod allocators;
mod alone;
mod arrays;
mod batched;
mod binning;
mod cancelling;
mod cholesky;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod cli_glm;
#[cfg(feature = "cli")]
mod cli_inference;
#[cfg(feature = "cli")]
mod cli_tables;
mod digits;
mod eigen;
mod elementwise;
mod environment;
mod estimability;
mod events;
mod exact;
#[cfg(feature = "cli")]
mod factors;
mod faults;
#[cfg(feature = "cli")]
mod files;
mod gates;
mod glm;
mod graphs;
mod groups;
mod histograms;
mod host_tasks;
mod indirect;
#[cfg(feature = "interop")]
mod interop;
mod kinds;
mod lasso;
mod load;
mod lu;
mod maps;
mod memory;
#[cfg(feature = "mpi")]
mod mpi;
mod oracle;
mod panel;
mod passes;
mod pca;
mod pca_digits;
mod pca_likelihood;
mod penalties;
mod pressure;
#[cfg(all(feature = "cli", unix))]
mod processes;
mod products;
mod programs;
mod qr;
mod random_fills;
mod ranks;
mod reductions;
mod registry;
mod regression;
mod ridge;
mod robust;
mod sorting;
mod sparse;
mod statistics;
mod streaming;
mod structured;
mod svd;
mod teams;
mod tiles;
mod traces;
mod transfers;
mod tuning;
mod weights;
