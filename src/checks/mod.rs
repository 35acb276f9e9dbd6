//! Checks of the GPU kernels that need no GPU. Most need tools, and `scripts/test-drivers` runs those.

mod factorisations;
mod models;
mod oclgrind;
mod offline;
mod short_launches;
mod slow_f64;
mod workload;
