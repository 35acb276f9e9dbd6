//! The plan of cl_kernels/blas/gram/cpu.cl.

use super::plan::{Kernel, Plan, Shape, SplitK};
use crate::kernels::shared::ON_CPU;
use crate::runtime::Capabilities;

/// Each job packs every column, which is cheap beside the products only if it has this many to itself.
const COLUMNS_PER_JOB: usize = 384;

/// With strips that are `vectors` wide and `run` rows long.
pub(super) fn plan(device: &Capabilities, shape: Shape, vectors: usize, run: usize) -> Plan {
    // Half of the vector registers or a little more: AVX-512 has 32, and AVX2 16.
    let (strip, own_cols) = (vectors * device.vector_width(shape.run_bytes), device.vector_width(8));
    let side = shape.columns().next_multiple_of(strip);
    let jobs = (side / COLUMNS_PER_JOB).clamp(1, device.cores);
    // Several groups for each core, so that one that is slowed does not hold up the rest.
    let per_core = 4;
    // A packed run, the frame and the roots of the weights, in whole cache lines.
    let scratch = ((run + 2) * side + run).next_multiple_of(16);
    SplitK { side, jobs, splits: 1, partials: side * side, run, granule: run, per_core, threads: 1 }.plan(
        device.cores.min(256),
        shape,
        Kernel::Cpu(scratch),
        &[("METHOD", ON_CPU), ("OWN_ROWS", strip), ("OWN_COLS", own_cols)],
    )
}
