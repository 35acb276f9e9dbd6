//! The plan of the kernels in cl_kernels/blas/gram/wide. The names are those of jobs.h there.

use smallvec::smallvec;

use super::plan::{Kernel, Plan, Shape, fullest, split, triangle};
use crate::kernels::shared::{BORDER_SHARES, BORDER_SIDE, SIDE, WIDE_TILES};
use crate::runtime::Capabilities;

const THREADS: usize = 256;
const RUN: usize = 2048;
/// The jobs that are left over from whole rounds of the device are shared out over at most this many more rounds.
const MOST_ROUNDS: usize = 3;

pub(super) fn is_possible(shape: Shape) -> bool {
    shape.targets < BORDER_SIDE
}

/// Whether it beats the narrow kernel, which wastes less on padding but is slow on data that lies by columns.
pub(super) fn pays(shape: Shape) -> bool {
    let is_padding_slight = shape.data_bytes == size_of::<f64>() && shape.features <= 2 * SIDE && !shape.is_weighted;
    is_possible(shape) && shape.features > if shape.by_steps || is_padding_slight { 224 } else { 320 }
}

pub(super) fn plan(device: &Capabilities, shape: Shape) -> Plan {
    let (cores, blocks) = (device.cores, shape.features.div_ceil(SIDE));
    let jobs = triangle(blocks);
    let (whole, rest) = (jobs / cores * cores, (jobs % cores).max(1));
    let shares = fullest(1..=MOST_ROUNDS * cores / rest, rest, cores);
    // No sum of the border's may be longer than a run either.
    let most_rows = RUN * (shape.most_runs * if whole > 0 { 1 } else { shares }).min(BORDER_SHARES * THREADS);
    let rows = shape.rows.div_ceil(shape.rows.div_ceil(most_rows));
    // Whole slices, so that every share is aligned as the first is.
    let share_rows = rows.div_ceil(shares).next_multiple_of(64);
    let shares = rows.div_ceil(share_rows);
    let (groups, border_groups) = (whole + (jobs - whole) * shares, triangle(shape.targets + 1) * BORDER_SHARES);
    Plan {
        kernel: Kernel::Wide(border_groups),
        parameters: smallvec![
            ("METHOD", WIDE_TILES),
            ("RUN", RUN),
            ("BY_STEPS", shape.by_steps.into()),
            ("CHUNK", shape.chunk),
            ("WEIGHTED", shape.is_weighted.into()),
            ("COMPUTE_CAPABILITY", device.matrix_units),
        ],
        split: split(shape, blocks * SIDE, [jobs, whole, shares, share_rows]),
        groups,
        threads: THREADS,
        rows,
        run: RUN.min(rows),
        partials: groups * SIDE * SIDE + border_groups,
        partials_per_entry: shares,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Variant;

    #[test]
    fn the_groups_cover_the_rows_and_leave_the_device_little_idle() {
        let device = Capabilities::example(Variant::NvidiaMma, 132);
        for shape in (225..5000).step_by(97).flat_map(|features| Shape::examples(400_000, features)) {
            let Plan { split, rows, groups, .. } = plan(&device, shape);
            let (shares, share_rows) = (split.shares as usize, split.share_rows as usize);
            assert!(rows == 400_000 && (shares - 1) * share_rows < rows && rows <= shares * share_rows);
            assert!(groups as f64 >= 0.7 * groups.next_multiple_of(132) as f64, "{split:?}");
        }
    }
}
