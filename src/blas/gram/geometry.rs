//! The geometries of the Gram kernels, as data: the candidates, and the default for each device and shape.

use std::fmt;

use smallvec::{SmallVec, smallvec};

use super::plan::{Plan, Shape};
use super::{cpu, narrow, panels, wide};
use crate::kernels::shared::{IN_PANELS, NARROW, ON_CPU, WIDE_TILES};
use crate::runtime::{Capabilities, Variant};

/// Up to this many rows, and products, launches take longer than any Gram kernel does. The library's own checks use
/// small data to reach the kernels for large data.
const FEW_ROWS: usize = if cfg!(test) { 1 } else { 1 << 14 };
const FEW_PRODUCTS: usize = 1 << 30;

/// The widths of data that share a tuning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Width {
    Thin,
    Narrow,
    Medium,
    Broad,
    Wide,
}

impl Width {
    /// A CPU's one geometry serves them all.
    pub fn all(variant: Variant) -> &'static [Self] {
        match variant {
            Variant::Cpu => &[Self::Medium],
            _ => &[Self::Thin, Self::Narrow, Self::Medium, Self::Broad, Self::Wide],
        }
    }

    pub(super) fn of(variant: Variant, shape: Shape) -> Self {
        match shape.columns() {
            _ if variant == Variant::Cpu => Self::Medium,
            ..=12 => Self::Thin,
            13..=24 => Self::Narrow,
            25..=176 => Self::Medium,
            177..=330 => Self::Broad,
            _ => Self::Wide,
        }
    }

    pub(super) fn typical_features(self) -> usize {
        [7, 16, 64, 256, 1000][self as usize]
    }

    /// Its name in a stored tuning.
    pub fn name(self) -> &'static str {
        match self {
            Self::Thin => "thin Gram matrices",
            Self::Narrow => "narrow Gram matrices",
            Self::Medium => "medium Gram matrices",
            Self::Broad => "broad Gram matrices",
            Self::Wide => "wide Gram matrices",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Geometry {
    /// Strips of that many vectors, in runs of that many rows.
    Strips { vectors: usize, run: usize },
    /// The portable engine: a work-item's square of sums, its bytes in flight, and the groups for each core.
    Panels { own: usize, fetched_bytes: usize, per_core: usize },
    /// The matrix units' own kernel for narrow data.
    Narrow { per_core: usize },
    /// The matrix units' engine.
    Wide,
    /// For small data on a GPU: one of a few programs, padded to suit any width.
    Padded(Variant),
}

impl Geometry {
    /// The geometries worth trying, the default first.
    pub fn candidates(device: &Capabilities, variant: Variant, shape: Shape) -> SmallVec<[Self; 8]> {
        let (width, narrow) = (Width::of(variant, shape), |per_core| Self::Narrow { per_core });
        let mut all = match (variant, width) {
            // Two strips of a run of 128 fit a core's L1 cache together.
            (Variant::Cpu, _) => {
                [(3, 128), (3, 256), (2, 128)].map(|(vectors, run)| Self::Strips { vectors, run }).into_iter().collect()
            }
            (Variant::PortableGpu, _) => Self::portable(device, width, shape),
            (_, Width::Thin | Width::Narrow) => {
                smallvec![narrow(2), narrow(1), Self::portable(device, width, shape)[0]]
            }
            _ if wide::pays(shape) => smallvec![Self::Wide, narrow(1)],
            _ => smallvec![narrow(1), narrow(2), Self::Wide],
        };
        all.retain(|geometry| *geometry != Self::Wide || wide::is_possible(shape));
        all
    }

    fn portable(device: &Capabilities, width: Width, shape: Shape) -> SmallVec<[Self; 8]> {
        /// The registers that a work-item needs beside its sums, for its operands and the loads in flight.
        const OTHER_REGISTERS: usize = 96;

        // A work-item's lines are whole pieces of 16 bytes.
        let words = (shape.run_bytes / 4) << u8::from(shape.is_compensated);
        let sides = [4, 6, 8].into_iter().filter(|own| (own * shape.run_bytes).is_multiple_of(16));
        let has_room = |own: &usize| width > Width::Narrow && own * own * words + OTHER_REGISTERS <= device.registers;
        let own = if shape.is_compensated { 4 } else { panels::cheapest_own(shape, sides.clone().filter(has_room)) };
        let (per_core, another) = if width > Width::Medium { (8, 4) } else { (2, 4) };
        let others = sides.filter(|&other| other != own).map(|other| (other, 64, per_core));
        // Registers are what a large square of f32 is short of, and loads along rows need fewer in flight.
        let (bytes, other) = if own == 8 && words == 1 && !shape.by_steps { (32, 64) } else { (64, 32) };
        let sizes = [(own, bytes, per_core), (own, other, per_core), (own, bytes, another)].into_iter().chain(others);
        sizes.map(|(own, fetched_bytes, per_core)| Self::Panels { own, fetched_bytes, per_core }).collect()
    }

    /// The default, unless tuning has found a better one.
    pub(super) fn chosen(device: &Capabilities, variant: Variant, shape: Shape, is_tuned: bool) -> Self {
        // The matrix units sum only in f64.
        if variant == Variant::NvidiaMma && shape.run_bytes < size_of::<f64>() {
            return Self::chosen(device, Variant::PortableGpu, shape, false);
        }
        if variant != Variant::Cpu && shape.rows <= FEW_ROWS && shape.rows * shape.columns().pow(2) <= FEW_PRODUCTS {
            return Self::Padded(variant);
        }
        let (candidates, name) = (Self::candidates(device, variant, shape), Width::of(variant, shape).name());
        // The matrix units sum in f64 whatever the data, so there the data's type decides.
        let tuned = match if variant == Variant::NvidiaMma { shape.data_bytes } else { shape.run_bytes } {
            _ if !is_tuned || shape.is_compensated => None,
            4 => device.tuned::<f32>(name),
            _ => device.tuned::<f64>(name),
        };
        *candidates.iter().find(|geometry| Some(geometry.sizes()) == tuned).unwrap_or(&candidates[0])
    }

    /// As it is stored.
    pub fn sizes(self) -> [u32; 5] {
        let sizes = match self {
            Self::Strips { vectors, run } => [ON_CPU, vectors, run, 0, 0],
            Self::Panels { own, fetched_bytes, per_core } => [IN_PANELS, own, fetched_bytes, per_core, 0],
            Self::Narrow { per_core } => [NARROW, per_core, 0, 0, 0],
            Self::Wide => [WIDE_TILES, 0, 0, 0, 0],
            Self::Padded(_) => [0; 5],
        };
        sizes.map(|size| size as u32)
    }

    pub(super) fn plan(self, device: &Capabilities, shape: Shape) -> Plan {
        match self {
            Self::Strips { vectors, run } => cpu::plan(device, shape, vectors, run),
            Self::Panels { own, fetched_bytes, per_core } => panels::plan(device, shape, own, fetched_bytes, per_core),
            Self::Narrow { per_core } => narrow::plan(device, shape, per_core),
            Self::Wide => wide::plan(device, shape),
            Self::Padded(Variant::NvidiaMma) => narrow::padded_plan(device, shape),
            Self::Padded(_) => panels::padded_plan(device, shape),
        }
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Strips { vectors, run } => write!(f, "{vectors} vectors by {run} rows"),
            Self::Panels { own, fetched_bytes, per_core } => {
                write!(f, "{own}×{own}, {fetched_bytes} bytes ahead, {per_core} a core")
            }
            Self::Narrow { per_core } => write!(f, "matrix units, narrow, {per_core} a core"),
            Self::Wide => f.write_str("matrix units, 128×128"),
            Self::Padded(_) => f.write_str("padded"),
        }
    }
}
