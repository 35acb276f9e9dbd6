//! The layout of a page.

use super::survey::Counts;
use crate::kernels::shared::Packing;

impl Packing {
    /// The smallest layout for data with these `counts`, whose features have these numbers of `bins`.
    pub(super) fn new(counts: Counts, bins: &[usize]) -> Self {
        let is_positional = counts.longest_row == bins.len();
        let symbols = if is_positional { bins.iter().copied().max().unwrap_or(0) } else { bins.iter().sum() };
        let has_gaps = counts.values < counts.rows * counts.longest_row;
        Self {
            stride: counts.longest_row as i32,
            bits: (symbols + usize::from(has_gaps)).max(2).next_power_of_two().ilog2() as i32,
            is_positional: is_positional.into(),
            absent: if has_gaps { symbols as u32 } else { u32::MAX },
        }
    }

    /// The words in a page of `rows`, with a spare one so that any entry can be read from two.
    pub(super) fn words(self, rows: usize) -> usize {
        rows.saturating_mul(self.stride as usize * self.bits as usize).div_ceil(32) + 1
    }
}
