//! The weighted Gram matrix of `[x | y | 1]`, with each column shifted and scaled on its way in.

mod cpu;
mod geometry;
mod launch;
mod narrow;
mod panels;
mod plan;
mod problem;
mod programs;
mod proof;
mod wide;

pub(super) use geometry::Width;
pub(crate) use launch::Gram;
pub(crate) use plan::Summation;
pub(super) use problem::Problem;
pub(crate) use programs::builds as gram_builds;
