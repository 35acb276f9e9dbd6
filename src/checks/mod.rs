//! Checks of the portable GPU kernels that need no GPU. They need tools, so `scripts/test-drivers` runs them.

mod oclgrind;
mod offline;
mod workload;
