//! The eigensolver's program, as it is built for a device.

use crate::array::Real;
use crate::error::Result;
use crate::kernels::eigen::Program;
use crate::runtime::Queue;

/// The rows and columns that a GPU's work-item holds for the reduction's last steps. 8×8 of f64 take 128 registers.
pub(super) fn held_side(queue: &Queue) -> usize {
    if queue.capabilities().registers > 128 { 8 } else { 4 }
}

pub(super) fn program<T: Real>(queue: &Queue) -> Result<Program<T>> {
    Program::new(queue, &[("HELD", held_side(queue))])
}
