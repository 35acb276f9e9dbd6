//! Choosing a product's tile and how its terms are split, from the device's capabilities and the shape alone.

use super::tiles::{Role, Tile};
use crate::runtime::{Capabilities, Variant};

/// A kernel counts a tile's rows and columns, and a split's terms, in an `int`.
const MAX_TILE_SIDE: usize = 1 << 27;
const MAX_SPLIT_TERMS: usize = 1 << 30;
/// A split must have this many terms to pay for the kernel that adds the splits up.
const MIN_SPLIT_TERMS: usize = 256;

/// An m×n×k product, on all of C or one triangle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub rows: usize,
    pub cols: usize,
    pub terms: usize,
    pub is_triangle: bool,
}

impl Shape {
    /// At most. A triangle that is not square may be nearly all of C.
    pub fn multiplications(self) -> f64 {
        self.rows as f64 * self.cols as f64 * self.terms as f64
    }
}

/// A group for each `tile_rows` × `tile_cols` of C and each `split_terms` terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Plan {
    pub tile_rows: usize,
    pub tile_cols: usize,
    pub split_terms: usize,
}

impl Plan {
    fn new(shape: Shape, tile_rows: usize, tile_cols: usize, splits: usize) -> Self {
        let splits = splits.min(shape.terms / MIN_SPLIT_TERMS).max(1);
        // Whole slices, so that every split is aligned as the first is.
        let split_terms = shape.terms.div_ceil(splits).max(1).next_multiple_of(64).min(MAX_SPLIT_TERMS);
        Self { tile_rows, tile_cols, split_terms }
    }

    pub fn splits(self, shape: Shape) -> usize {
        shape.terms.div_ceil(self.split_terms).max(1)
    }

    pub fn groups(self, shape: Shape) -> usize {
        shape.rows.div_ceil(self.tile_rows) * shape.cols.div_ceil(self.tile_cols) * self.splits(shape)
    }

    /// One large tile for each core, cut across the longer side so that little is packed twice.
    pub fn on_cpu(device: &Capabilities, shape: Shape, blocks: Tile) -> Self {
        /// Waking another core costs about as much as this many multiplications.
        const LEAST_WORK: usize = 1 << 18;
        /// A tile with shorter sides spends more on packing than a split spends on its partial sums.
        const LEAST_SIDE: usize = 96;

        let Shape { rows, cols, terms, .. } = shape;
        let cores = ((rows * cols).saturating_mul(terms) / LEAST_WORK).clamp(1, device.cores);
        let room = (rows / LEAST_SIDE).max(1) * (cols / LEAST_SIDE).max(1);
        let splits = (cores / room).min(terms / MIN_SPLIT_TERMS).max(1);
        // A triangle's tiles are unequal, so each core takes several.
        let tiles = cores / splits * if shape.is_triangle && cores > splits { 4 } else { 1 };
        let packing = |down: &usize| rows.div_ceil(*down) + cols.div_ceil(tiles / down);
        let down = (1..=tiles).filter(|down| tiles.is_multiple_of(*down)).min_by_key(packing).unwrap_or(1);
        let side = |len: usize, parts: usize, own: usize| len.div_ceil(parts).min(MAX_TILE_SIDE).next_multiple_of(own);
        Self::new(shape, side(rows, down, blocks.own_rows), side(cols, tiles / down, blocks.own_cols), splits)
    }

    /// Splits the terms if `tile` leaves the device short of groups.
    pub fn on_gpu(device: &Capabilities, shape: Shape, tile: Tile) -> Self {
        // A core has registers for the sums of about one 128×128 tile, and memory for four small ones.
        // Half of such a tile keeps the matrix units busy.
        let full =
            128 * if device.variant == Variant::NvidiaMma && tile.rows * tile.cols >= 128 * 64 { 64 } else { 128 };
        let resident = (full / (tile.rows * tile.cols)).clamp(1, 4) * device.cores;
        Self::new(shape, tile.rows, tile.cols, resident / Self::new(shape, tile.rows, tile.cols, 1).busy_groups(shape))
    }

    /// The groups that have work to do, roughly.
    fn busy_groups(self, shape: Shape) -> usize {
        let side = if shape.is_triangle { shape.rows.min(shape.cols) } else { 0 };
        let idle = (side / self.tile_rows).saturating_sub(1) * (side / self.tile_cols) / 2;
        self.groups(shape) - idle * self.splits(shape)
    }
}

/// The role whose tile would finish first on a GPU.
pub(super) fn choose_role(
    device: &Capabilities,
    variant: Variant,
    shape: Shape,
    tile_for: impl Fn(Role) -> Tile,
) -> Role {
    /// The kernel that adds splits up takes about as long as this many multiplications on one core.
    const ADDING_SPLITS: f64 = 1e6;

    if shape.cols <= 16 && shape.rows >= 64 {
        return Role::Thin;
    }
    let times = Role::all(variant).iter().filter_map(|&role| {
        let (speed, ends) = role.cost()?;
        let plan = Plan::on_gpu(device, shape, tile_for(role));
        let rounds = plan.busy_groups(shape).div_ceil(device.cores);
        let work =
            (rounds * plan.tile_rows * plan.tile_cols) as f64 * (plan.split_terms.min(shape.terms) + ends) as f64;
        Some((role, work / speed + if plan.splits(shape) > 1 { ADDING_SPLITS } else { 0.0 }))
    });
    times.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Role::Medium, |(role, _)| role)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(rows: usize, cols: usize, terms: usize) -> Shape {
        Shape { rows, cols, terms, is_triangle: false }
    }

    #[test]
    fn a_gpu_gets_the_tile_that_fills_it_and_splits_only_deep_products() {
        let device = Capabilities::example(Variant::NvidiaMma, 132);
        let tile = |role| Tile::candidates(&device, Variant::NvidiaMma, 8, role)[0];
        let choose = |shape| {
            let role = choose_role(&device, Variant::NvidiaMma, shape, tile);
            (role, Plan::on_gpu(&device, shape, tile(role)).splits(shape))
        };
        assert_eq!(choose(shape(6000, 6000, 6000)), (Role::Large, 1));
        assert_eq!(choose(shape(950, 1010, 700)), (Role::Oblong, 1));
        assert_eq!(choose(shape(200, 200, 200)), (Role::Small, 1));
        assert_eq!(choose(shape(500_000, 3, 50)), (Role::Thin, 1));
        assert!(matches!(choose(shape(50, 50, 5_000_000)), (Role::Medium, 500..=528)));
    }

    #[test]
    fn a_cpu_shares_any_large_product_among_all_its_cores() {
        let device = Capabilities::example(Variant::Cpu, 12);
        let blocks = Tile::candidates(&device, Variant::Cpu, 8, Role::Large)[0];
        for shape in [shape(3000, 3000, 3000), shape(500_000, 3, 50), shape(3, 500_000, 50), shape(50, 50, 5_000_000)] {
            assert_eq!(Plan::on_cpu(&device, shape, blocks).groups(shape), 12, "{shape:?}");
        }
        assert_eq!(Plan::on_cpu(&device, shape(20, 20, 20), blocks).groups(shape(20, 20, 20)), 1);
    }
}
