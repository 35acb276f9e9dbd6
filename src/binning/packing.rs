//! The layout of a page.

use bytemuck::{Pod, Zeroable};

use super::survey::Counts;

/// As `Packing` in cl_kernels/binning/page.h.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Packing {
    pub stride: u32,
    pub bits: u32,
    pub is_positional: u32,
    /// `u32::MAX`, which no entry can be, if every place holds a value.
    pub absent: u32,
}

impl Packing {
    /// The smallest layout for data with these `counts`, whose features have these numbers of `bins`.
    pub fn new(counts: Counts, bins: &[usize]) -> Self {
        let is_positional = counts.longest_row == bins.len();
        let symbols = if is_positional { bins.iter().copied().max().unwrap_or(0) } else { bins.iter().sum() };
        let has_gaps = counts.values < counts.rows * counts.longest_row;
        Self {
            stride: counts.longest_row as u32,
            bits: (symbols + usize::from(has_gaps)).max(2).next_power_of_two().ilog2(),
            is_positional: is_positional.into(),
            absent: if has_gaps { symbols as u32 } else { u32::MAX },
        }
    }

    /// The words in a page of `rows`, with a spare one so that any entry can be read from two.
    pub fn words(self, rows: usize) -> usize {
        rows.saturating_mul(self.stride as usize * self.bits as usize).div_ceil(32) + 1
    }
}
