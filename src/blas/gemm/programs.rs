//! The programs of matrix products.

use std::collections::HashSet;

use smallvec::{SmallVec, smallvec};

use super::tiles::{Role, Tile};
use crate::array::Real;
use crate::kernels::gemm::Program;
use crate::runtime::{Build, Queue, Variant};

/// For operands with these [stagings](super::staging_of). A variant is given only what it uses, so that it has few
/// programs.
pub(super) fn parameters<T>(
    queue: &Queue,
    variant: Variant,
    tile: Tile,
    [(a_by_steps, a_chunk), (b_by_steps, b_chunk)]: [(bool, usize); 2],
) -> SmallVec<[(&'static str, usize); 12]> {
    let mut parameters: SmallVec<[_; 12]> = smallvec![("VARIANT", variant as usize)];
    if variant != Variant::Cpu {
        parameters.extend([("TILE_ROWS", tile.rows), ("TILE_COLS", tile.cols), ("DEPTH", tile.depth)]);
    }
    parameters.extend([("OWN_ROWS", tile.own_rows), ("OWN_COLS", tile.own_cols)]);
    // Knowing the layouts spares registers, which only the portable kernel's larger tiles are short of.
    if variant == Variant::NvidiaMma || (variant == Variant::PortableGpu && tile.own_cols > 4) {
        parameters.extend([("A_BY_STEPS", a_by_steps.into()), ("B_BY_STEPS", b_by_steps.into())]);
    }
    if variant == Variant::NvidiaMma {
        parameters.extend([("A_CHUNK", a_chunk), ("B_CHUNK", b_chunk), ("STAGES", tile.stages(size_of::<T>()))]);
        parameters.push(("COMPUTE_CAPABILITY", queue.capabilities().matrix_units));
    }
    parameters
}

/// Every one that the device can come to need.
pub(crate) fn builds<T: Real>(queue: &Queue) -> Vec<Build<'static>> {
    let (variant, chunk) = (queue.variant(), 16 / size_of::<T>());
    let stagings = [(false, 1), (false, chunk), (true, 1), (true, chunk)];
    let tiles = Role::all(variant).iter().map(|&role| Tile::chosen::<T>(queue.capabilities(), variant, role, true));
    let forms = tiles.flat_map(|tile| stagings.into_iter().flat_map(move |a| stagings.map(|b| (tile, [a, b]))));
    let distinct: HashSet<_> = forms.map(|(tile, stagings)| parameters::<T>(queue, variant, tile, stagings)).collect();
    distinct.into_iter().map(|it| Box::new(move |queue: &Queue| Program::<T>::new(queue, &it).map(drop)) as _).collect()
}
