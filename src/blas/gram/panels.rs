//! The plan of cl_kernels/blas/gram/portable.cl, in whose terms it speaks.

use smallvec::{SmallVec, smallvec};

use super::plan::{Kernel, Plan, SHORT_RUN, Shape, SplitK, triangle};
use crate::kernels::shared::IN_PANELS;
use crate::runtime::Capabilities;

const MOST_THREADS: usize = 256;
/// Of a row of the border.
const BORDER_BYTES: usize = 32;
/// The steps that a work-item multiplies between barriers, which are unrolled.
const MOST_STEPS: usize = 16;
/// Loading an element costs about as much as this many multiplications.
const LOAD_COST: usize = 8;

#[derive(Clone, Copy, Debug)]
struct Panels {
    shape: Shape,
    own: usize,
    panels: usize,
    blocks: usize,
    splits: usize,
    threads: usize,
}

impl Panels {
    /// One panel if its triangle fits a group, and otherwise the panels that waste least.
    fn new(shape: Shape, own: usize) -> Self {
        Self::among(shape, own, shape.columns().div_ceil(2 * own), &[16, 14, 12, 10, 8])
    }

    /// One of five sizes.
    fn padded(shape: Shape) -> Self {
        let quads = shape.columns().div_ceil(8);
        Self::among(shape, 4, [2, 3, 5, 10].into_iter().find(|&size| size >= quads).unwrap_or(quads), &[16])
    }

    /// One panel of that many `quads` if it fits, and otherwise the cheapest of these `sizes`, in blocks.
    fn among(shape: Shape, own: usize, quads: usize, sizes: &[usize]) -> Self {
        if 4 * triangle(quads) <= MOST_THREADS {
            let splits = MOST_THREADS / (4 * triangle(quads));
            let threads = if splits > 1 { MOST_THREADS } else { (4 * triangle(quads)).next_multiple_of(64) };
            return Self { shape, own, panels: 1, blocks: 2 * quads, splits, threads };
        }
        let of_blocks = |&blocks: &usize| {
            let panels = (shape.columns() - BORDER_BYTES / shape.run_bytes).div_ceil(blocks * own).max(2);
            Self { shape, own, panels, blocks, splits: 1, threads: (blocks * blocks).next_multiple_of(64) }
        };
        sizes.iter().map(of_blocks).min_by_key(|it| it.cost()).expect("there is a size")
    }

    /// Of one row, in multiplications. A core has four schedulers, and the busiest sets the pace.
    fn cost(self) -> usize {
        let (jobs, lines) = (triangle(self.panels), self.blocks * self.own);
        let each = self.own * (self.own + 2) * self.threads.next_multiple_of(128) / self.splits;
        jobs * (each + self.slices() * lines * LOAD_COST)
    }

    fn slices(self) -> usize {
        self.panels.min(2)
    }

    /// The elements that a work-item fetches for a stage of `depth` rows.
    fn loads(self, depth: usize) -> usize {
        let lines = self.blocks * self.own;
        let (along, breadth) = if self.shape.by_steps { (depth, lines) } else { (lines, depth) };
        self.slices() * breadth.div_ceil(self.threads / along)
    }

    /// Two stages and the frames.
    fn local_bytes(self, depth: usize) -> usize {
        let line_bytes = self.blocks * self.own * self.shape.run_bytes;
        2 * self.slices() * (depth * (line_bytes + 16) + line_bytes)
    }

    /// The rows in a stage: as many as make the loads and the barrier cheapest, within the limits.
    fn depth(self, fetched_bytes: usize, local_bytes: usize) -> usize {
        let depths = (1..=MOST_STEPS).map(|steps| steps * self.splits).filter(|&depth| {
            depth <= self.threads
                && self.loads(depth) * self.shape.data_bytes <= fetched_bytes
                && self.local_bytes(depth) <= local_bytes
        });
        let cost = |depth: &usize| (self.loads(*depth) + 4) as f64 / *depth as f64;
        depths.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(self.splits)
    }
}

/// The side of a work-item's square of sums that costs least, among `sides`.
pub(super) fn cheapest_own(shape: Shape, sides: impl Iterator<Item = usize>) -> usize {
    sides.min_by_key(|&own| Panels::new(shape, own).cost()).unwrap_or(4)
}

/// With blocks of `own` columns, and at most `fetched_bytes` on their way to each work-item.
pub(super) fn plan(device: &Capabilities, shape: Shape, own: usize, fetched_bytes: usize, per_core: usize) -> Plan {
    plan_of(Panels::new(shape, own), device, fetched_bytes, per_core)
}

pub(super) fn padded_plan(device: &Capabilities, shape: Shape) -> Plan {
    plan_of(Panels::padded(shape), device, 64, 2)
}

fn plan_of(it: Panels, device: &Capabilities, fetched_bytes: usize, per_core: usize) -> Plan {
    let Panels { shape, own, panels, blocks, splits, threads } = it;
    // The deep stages of few blocks would spill from a small register file.
    let fetched_bytes = if blocks == 4 && device.registers <= 64 { fetched_bytes.min(48) } else { fetched_bytes };
    let (depth, jobs) = (it.depth(fetched_bytes, device.local_bytes.min(48 << 10) - 64), triangle(panels));
    let mut parameters: SmallVec<[_; 12]> = smallvec![
        ("METHOD", IN_PANELS),
        ("OWN", own),
        ("BLOCKS", blocks),
        ("SLICES", it.slices()),
        ("SPLITS", splits),
        ("THREADS", threads),
        ("DEPTH", depth),
        ("BY_STEPS", shape.by_steps.into()),
        ("WEIGHTED", shape.is_weighted.into()),
        ("COMPENSATED", shape.is_compensated.into()),
    ];
    // Left to itself, the compiler takes a few more than leave room for a second group.
    if device.caps_registers && own * own * shape.run_bytes == 256 && !shape.is_compensated {
        parameters.push(("MOST_REGISTERS", 128));
    }
    let (side, partials) = (panels * blocks * own, jobs * threads * own * own);
    SplitK { side, jobs, splits, partials, run: SHORT_RUN, granule: 2 * depth, per_core, threads }.plan(
        device.cores,
        shape,
        Kernel::Panels,
        &parameters,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_is_covered_and_fits_the_least_device() {
        for shape in (1..1100).flat_map(|features| Shape::examples(1000, features)) {
            for it in [4, 6, 8].map(|own| Panels::new(shape, own)).into_iter().chain([Panels::padded(shape)]) {
                let (depth, lines) = (it.depth(64, 32 << 10), it.blocks * it.own);
                assert!(it.threads <= MOST_THREADS && it.local_bytes(depth) <= 32 << 10, "{it:?}");
                assert!(lines <= it.threads && depth <= it.threads, "{it:?}");
                let border = if it.panels > 1 { BORDER_BYTES / shape.run_bytes } else { 0 };
                assert!(it.panels * lines + border >= shape.columns(), "{it:?}");
                assert!(4 * triangle(it.blocks / 2 + it.slices() - 1) * it.splits <= it.threads, "{it:?}");
            }
        }
    }
}
