//! The plan of the kernel in cl_kernels/blas/gram/narrow. The names are those of stage.h there.

use ndarray::Array2;

use super::plan::{Kernel, Plan, Shape, SplitK, triangle};
use crate::kernels::shared::{BORDER, NARROW};
use crate::runtime::Capabilities;

/// The most blocks that a stage holds.
const MOST_STAGED: usize = 8;
const LOCAL_BYTES: usize = 48 << 10;
const RUN: usize = 2048;

#[derive(Clone, Copy, Debug)]
struct Stages {
    blocks: usize,
    block: usize,
    staged: usize,
    tiles: usize,
    splits: usize,
    pitch: usize,
    depth: usize,
    stages: usize,
}

impl Stages {
    /// If it `is_padded`, the stages of more than two blocks are all as large as any.
    fn new(shape: Shape, is_padded: bool) -> Self {
        let (block, warps) = if shape.columns() <= 16 + BORDER { (16, 8) } else { (32, 12) };
        let blocks = shape.columns().saturating_sub(BORDER).div_ceil(block).max(1);
        let room = if is_padded && blocks > 2 { MOST_STAGED } else { blocks.min(MOST_STAGED) };
        let (staged, tiles) = (room, triangle(room).min(warps));
        let splits = power_of_two_within(warps / tiles);
        // Four successive rows must start 32 bytes apart in the banks.
        let pitch = staged * block + BORDER + if shape.data_bytes == 8 { 4 } else { 0 };
        let rows_that_fit = LOCAL_BYTES / ((pitch + usize::from(shape.is_weighted)) * shape.data_bytes);
        let depth = power_of_two_within(rows_that_fit / 3).max(4 * splits);
        Self { blocks, block, staged, tiles, splits, pitch, depth, stages: rows_that_fit / depth }
    }

    fn threads(self) -> usize {
        32 * self.tiles * self.splits
    }

    /// The elements in one copy, and the depth of the grid that the work-items copy in.
    fn copies(self, shape: Shape) -> (usize, usize) {
        if shape.by_steps {
            return (1, (self.depth / 4).clamp(4, 16));
        }
        let is_whole = shape.features.is_multiple_of(shape.chunk) || shape.features >= self.blocks * self.block;
        // Wide copies pay only where the products, and not the memory, set the pace.
        let pays = shape.data_bytes == 4 && self.block > 16;
        let chunk = if pays && is_whole && shape.targets < BORDER { shape.chunk } else { 1 };
        let fills_a_row = |down: &usize| {
            self.threads().is_multiple_of(*down) && self.threads() / down * chunk >= self.staged * self.block
        };
        (chunk, (1..=self.depth).rfind(fills_a_row).unwrap_or(1))
    }

    /// A row for each job: its staged blocks, and then each tile's two places among them.
    ///
    /// Tiles are taken down strips of four block rows, so that a job's tiles share few blocks.
    fn jobs(self) -> Array2<i32> {
        let strips = (0..self.blocks).step_by(4).map(|top| top..self.blocks.min(top + 4));
        let tiles = strips.flat_map(|rows| {
            (0..rows.end).flat_map(move |col| (rows.start.max(col)..rows.end).map(move |row| [row, col]))
        });

        let mut jobs: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
        for tile in tiles {
            let has_room = |(staged, places): &(Vec<usize>, Vec<usize>)| {
                let new = usize::from(!staged.contains(&tile[0]))
                    + usize::from(tile[1] != tile[0] && !staged.contains(&tile[1]));
                places.len() < 2 * self.tiles && staged.len() + new <= self.staged
            };
            let (mut staged, mut places) = jobs.pop_if(|job| has_room(job)).unwrap_or_default();
            for block in tile {
                places.push(staged.iter().position(|&other| other == block).unwrap_or_else(|| {
                    staged.push(block);
                    staged.len() - 1
                }));
            }
            jobs.push((staged, places));
        }
        Array2::from_shape_fn((jobs.len(), self.staged + 2 * self.tiles), |(job, i)| {
            let entry = if i < self.staged { jobs[job].0.get(i) } else { jobs[job].1.get(i - self.staged) };
            entry.map_or(-1, |&entry| entry as i32)
        })
    }
}

fn power_of_two_within(limit: usize) -> usize {
    1 << limit.ilog2()
}

pub(super) fn plan(device: &Capabilities, shape: Shape, per_core: usize) -> Plan {
    plan_of(Stages::new(shape, false), device, shape, per_core)
}

pub(super) fn padded_plan(device: &Capabilities, shape: Shape) -> Plan {
    let it = Stages::new(shape, true);
    plan_of(it, device, Shape { chunk: 1, ..shape }, if it.block == 16 { 2 } else { 1 })
}

fn plan_of(it: Stages, device: &Capabilities, shape: Shape, per_core: usize) -> Plan {
    let (table, (chunk, down), side) = (it.jobs(), it.copies(shape), it.blocks * it.block + BORDER);
    let parameters = [
        ("METHOD", NARROW),
        ("BLOCK", it.block),
        ("STAGED", it.staged),
        ("TILES", it.tiles),
        ("SPLITS", it.splits),
        ("PITCH", it.pitch),
        ("DEPTH", it.depth),
        ("STAGES", it.stages),
        ("CHUNK", chunk),
        ("DOWN", down),
        ("BY_STEPS", shape.by_steps.into()),
        ("WEIGHTED", shape.is_weighted.into()),
        ("COMPUTE_CAPABILITY", device.matrix_units),
    ];
    let (jobs, splits) = (table.nrows(), it.splits);
    let (partials, granule, threads) = (splits * side * side, 4 * it.depth, it.threads());
    let listed = if jobs > 1 || it.staged > it.blocks { table.reversed_axes() } else { Array2::zeros((0, 0)) };
    SplitK { side, jobs, splits, partials, run: RUN, granule, per_core, threads }.plan(
        device.cores,
        shape,
        Kernel::Narrow(listed),
        &parameters,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_plan_fits_its_device_and_covers_each_tile_once() {
        let shapes = (1..700).flat_map(|features| Shape::examples(1000, features));
        for (shape, it) in
            shapes.flat_map(|shape| [false, true].map(|is_padded| (shape, Stages::new(shape, is_padded))))
        {
            let stage_bytes = it.depth * (it.pitch + usize::from(shape.is_weighted)) * shape.data_bytes;
            assert!(
                it.stages >= 2 && it.stages * stage_bytes <= LOCAL_BYTES && stage_bytes.is_multiple_of(16),
                "{it:?}"
            );
            assert!(it.threads().is_multiple_of(it.copies(shape).1) && it.depth <= it.threads(), "{it:?}");
            assert!((RUN * it.splits).is_multiple_of(it.depth) && it.depth.is_multiple_of(4 * it.splits), "{it:?}");
            assert!(it.blocks * it.block + BORDER >= shape.columns());

            let mut tiles = Vec::new();
            for job in it.jobs().rows() {
                let places = job.to_vec().split_off(it.staged);
                tiles.extend(
                    places.chunks(2).filter(|at| at[0] >= 0).map(|at| (job[at[0] as usize], job[at[1] as usize])),
                );
            }
            tiles.sort_unstable();
            assert!(tiles.into_iter().eq((0..it.blocks as i32).flat_map(|row| (0..=row).map(move |col| (row, col)))));
        }
    }
}
