//! The test suite: one program, so that the tests share their contexts and each kernel is built once.

#[macro_use]
mod support;

mod arrays;
mod cholesky;
mod eigen;
mod elementwise;
mod gates;
mod products;
mod reductions;
mod regression;
