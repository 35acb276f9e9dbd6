//! The tile sizes that products use, as data: the candidates, and each device's default.

use std::fmt;

use crate::runtime::{Capabilities, Variant};

/// The products that a tile is for. A CPU's blocks serve them all, as `Large`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Those that fill the device many times over.
    Large,
    /// Those with about half of a large tile for each core. Only the matrix units have this role.
    Oblong,
    Medium,
    /// Those that would leave most of it idle.
    Small,
    /// Those with a few columns.
    Thin,
}

impl Role {
    pub fn all(variant: Variant) -> &'static [Self] {
        match variant {
            Variant::Cpu => &[Self::Large],
            Variant::NvidiaMma => &[Self::Large, Self::Oblong, Self::Medium, Self::Small, Self::Thin],
            _ => &[Self::Large, Self::Medium, Self::Small, Self::Thin],
        }
    }

    /// Its share of the best speed, and what starting and storing a tile costs, in terms. A thin product has no choice.
    pub fn cost(self) -> Option<(f64, usize)> {
        match self {
            Self::Large => Some((1.0, 48)),
            Self::Oblong => Some((0.85, 24)),
            Self::Medium => Some((0.8, 16)),
            Self::Small => Some((0.45, 16)),
            Self::Thin => None,
        }
    }

    /// Its name in a stored tuning.
    pub fn name(self) -> &'static str {
        match self {
            Self::Large => "large products",
            Self::Oblong => "oblong products",
            Self::Medium => "medium products",
            Self::Small => "small products",
            Self::Thin => "thin products",
        }
    }
}

/// A group multiplies `rows` × `depth` by `depth` × `cols` at a time, of which a work-item, or a warp on the matrix
/// units, holds `own_rows` × `own_cols`. On a CPU those are the packed blocks and the register tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub rows: usize,
    pub cols: usize,
    pub depth: usize,
    pub own_rows: usize,
    pub own_cols: usize,
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}×{} in {}×{}", self.rows, self.cols, self.depth, self.own_rows, self.own_cols)
    }
}

/// Rows, columns, bytes of depth, own rows and own columns.
type Sizes = [usize; 5];

/// Rows, columns and depth. A block of A should fit a core's L2 cache, and a strip of B its L1.
const CPU_BLOCKS: [[usize; 3]; 6] =
    [[128, 1536, 256], [192, 1536, 256], [64, 1536, 256], [64, 1536, 512], [128, 1536, 384], [384, 768, 384]];

/// The first that fits the device is the default.
fn gpu_sizes(variant: Variant, registers: usize, is_f64: bool, role: Role) -> Vec<Sizes> {
    const PORTABLE: [Sizes; 7] = [
        [128, 128, 64, 8, 8],
        [128, 128, 32, 8, 8],
        [128, 64, 32, 8, 8],
        [128, 64, 64, 8, 4],
        [128, 64, 32, 8, 4],
        [64, 64, 64, 8, 8],
        [64, 64, 64, 4, 4],
    ];
    match (variant, role) {
        (Variant::NvidiaMma, Role::Large) => vec![
            [128, 128, 64, 32, 64],
            [128, 128, 64, 64, 32],
            [128, 128, 64, 32, 32],
            [128, 64, 64, 64, 32],
            [128, 64, 64, 32, 64],
            [128, 64, 64, 32, 32],
        ],
        (_, Role::Oblong) => vec![[128, 64, 64, 32, 32], [128, 64, 64, 64, 32]],
        (Variant::NvidiaMma, Role::Medium) => vec![[64, 64, 128, 32, 32], [64, 64, 64, 32, 32], [64, 64, 128, 32, 16]],
        (Variant::NvidiaMma, Role::Small) => vec![[32, 32, 256, 16, 16], [32, 32, 128, 16, 16]],
        (Variant::NvidiaMma, Role::Thin) => vec![[128, 16, 64, 32, 16], [64, 16, 128, 16, 16], [64, 16, 64, 16, 16]],
        (_, Role::Large) => {
            // The largest whose sums leave about half of the registers to spare.
            let default = match (registers, is_f64) {
                (255.., true) => 0,
                (128.., false) => 1,
                (128.., true) => 3,
                (_, false) => 4,
                (_, true) => 6,
            };
            [&PORTABLE[default..], &PORTABLE[..default]].concat()
        }
        (_, Role::Medium) => vec![[64, 64, 64, 4, 4], [64, 64, 64, 8, 4], [64, 32, 64, 4, 4]],
        (_, Role::Small) => vec![[32, 32, 64, 4, 4], [32, 32, 128, 4, 4]],
        (_, Role::Thin) => vec![[128, 16, 64, 4, 4], [64, 16, 64, 4, 4]],
    }
}

impl Tile {
    /// The tiles worth trying for `role`, the default first.
    pub fn candidates(device: &Capabilities, variant: Variant, element_bytes: usize, role: Role) -> Vec<Self> {
        if variant == Variant::Cpu {
            // With AVX-512 come twice the registers and a larger L2 cache.
            let (vectors, default) = if device.vector_width(1) == 64 { (4, 1) } else { (2, 0) };
            let (own_rows, own_cols) = (vectors * device.vector_width(element_bytes), 6);
            let mut tiles = CPU_BLOCKS.map(|[rows, cols, depth]| Self { rows, cols, depth, own_rows, own_cols });
            tiles.swap(0, default);
            return tiles.into();
        }
        let tile = |[rows, cols, bytes, own_rows, own_cols]: Sizes| Self {
            rows,
            cols,
            depth: bytes / element_bytes,
            own_rows,
            own_cols,
        };
        let tiles = gpu_sizes(variant, device.registers, element_bytes == size_of::<f64>(), role).into_iter().map(tile);
        tiles.filter(|tile| tile.local_bytes(variant, element_bytes) <= device.local_bytes).collect()
    }

    /// The tile that tuning found best, if there is one and `is_tuned`, or else the default.
    pub fn chosen<T>(device: &Capabilities, variant: Variant, role: Role, is_tuned: bool) -> Self {
        let candidates = Self::candidates(device, variant, size_of::<T>(), role);
        let tuned = device.tuned::<T>(role.name()).filter(|_| is_tuned);
        *candidates.iter().find(|tile| Some(tile.sizes()) == tuned).unwrap_or(&candidates[0])
    }

    /// As it is stored.
    pub fn sizes(self) -> [u32; 5] {
        [self.rows, self.cols, self.depth, self.own_rows, self.own_cols].map(|size| size as u32)
    }

    pub fn threads(self, variant: Variant) -> usize {
        self.rows / self.own_rows * (self.cols / self.own_cols) * if variant == Variant::NvidiaMma { 32 } else { 1 }
    }

    /// The slices in flight on the matrix units: as many as NVIDIA's 48 KiB hold, but few enough for small tiles to
    /// share a core.
    pub fn stages(self, element_bytes: usize) -> usize {
        ((48 << 10) / ((self.rows + self.cols) * self.depth * element_bytes)).min(4)
    }

    fn local_bytes(self, variant: Variant, element_bytes: usize) -> usize {
        let line_bytes = (self.rows + self.cols) * element_bytes;
        self.depth
            * if variant == Variant::NvidiaMma {
                self.stages(element_bytes) * line_bytes
            } else {
                2 * (line_bytes + 32)
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(registers: usize, local_bytes: usize) -> Capabilities {
        Capabilities { registers, local_bytes, ..Capabilities::example(Variant::PortableGpu, 10) }
    }

    #[test]
    fn the_sums_of_the_default_tile_take_about_half_of_the_registers_at_most() {
        for (registers, sums) in [(255, [64, 64]), (128, [64, 32]), (64, [32, 16])] {
            let default =
                |bytes| Tile::candidates(&gpu(registers, 48 << 10), Variant::PortableGpu, bytes, Role::Large)[0];
            assert_eq!([4, 8].map(default).map(|tile| tile.own_rows * tile.own_cols), sums);
        }
    }

    #[test]
    fn every_role_has_a_tile_on_the_least_device_and_every_candidate_suits_its_kernel() {
        for (registers, bytes) in [255, 128, 64].into_iter().flat_map(|count| [(count, 4), (count, 8)]) {
            for &role in Role::all(Variant::PortableGpu) {
                let device = |local_bytes| gpu(registers, local_bytes);
                assert!(!Tile::candidates(&device(32 << 10), Variant::PortableGpu, bytes, role).is_empty());
                for tile in Tile::candidates(&device(64 << 10), Variant::PortableGpu, bytes, role) {
                    let threads = tile.threads(Variant::PortableGpu);
                    assert!(threads <= 256 && threads % tile.depth == 0, "{tile}");
                    for lines in [tile.rows, tile.cols] {
                        assert!(threads % lines == 0 && lines * tile.depth % threads == 0, "{tile}");
                    }
                }
                for tile in Tile::candidates(&device(48 << 10), Variant::NvidiaMma, bytes, role) {
                    assert!(tile.stages(bytes) >= 3 && tile.threads(Variant::NvidiaMma) >= tile.rows, "{tile}");
                }
            }
        }
    }
}
