//! The geometry of kernels that visit every element of a matrix.

use super::layout::Layout;
use super::{Element, MatMut, MatRef};
pub(crate) use crate::kernels::shared::Tiles;

impl Tiles {
    /// Tiles for a matrix of `shape`, and their number. Tiles are tall, or `square` if the kernel also walks along
    /// rows.
    pub fn cover(shape: (usize, usize), square: bool, group_size: usize) -> (Self, usize) {
        // Enough work in a tile to hide what it costs to start one.
        let area: usize = if group_size == 1 { 16384 } else { 8 * group_size };
        let tallest = match (square, group_size) {
            (true, _) => 1 << (area.ilog2() / 2),
            (false, 1) => area,
            // A work-item's elements are evenly spaced, so a GPU's tile is one column or at most one group tall.
            _ if shape.1 < 4 && shape.0 > area / 2 => area,
            _ => group_size,
        };
        Self::of_area(shape, area, tallest, group_size)
    }

    /// The one tile of [`Self::cover`] that is enough for a column of `rows`, if there is one.
    pub fn single(rows: usize, group_size: usize) -> Option<Self> {
        let (tallest, _) = Self::cover((u32::MAX as usize, 1), false, group_size);
        (1..=tallest.rows as usize).contains(&rows).then_some(Self { down: 1, ..tallest })
    }

    /// As [`Self::cover`], for kernels that do much for each element: on a GPU, each gets a work-item.
    pub fn one_each(shape: (usize, usize), group_size: usize) -> (Self, usize) {
        Self::of_area(shape, 256, 256, group_size)
    }

    fn of_area((rows, cols): (usize, usize), area: usize, tallest: usize, group_size: usize) -> (Self, usize) {
        let tile_rows = rows.next_power_of_two().min(tallest);
        let (tile_cols, down) = (area / tile_rows, rows.div_ceil(tile_rows));
        let lanes = tile_rows.min(group_size);
        let tiles = Self { rows: tile_rows as i32, cols: tile_cols as i32, lanes: lanes as i32, down: down as u32 };
        (tiles, down * cols.div_ceil(tile_cols))
    }

    /// Rearranges equally shaped `x` and `y` alike, so that `y` is written in memory order, and covers them.
    pub fn align<'x, 'y, S: Element, T: Element>(
        x: MatRef<'x, S>,
        y: MatMut<'y, T>,
        group_size: usize,
    ) -> (MatRef<'x, S>, MatMut<'y, T>, Self, usize) {
        let (x, y) = if y.layout().rows_are_fastest() { (x, y) } else { (x.t(), y.t()) };
        let (x, y) = match (x.layout.flattened(), y.layout().flattened()) {
            (Some(flat_x), Some(flat_y)) => (x.with(flat_x), y.with(flat_y)),
            _ => (x, y),
        };
        let Layout { row_stride, col_stride, .. } = x.layout;
        let (tiles, count) = Self::cover(y.shape(), row_stride > col_stride.max(1) && x.ncols() > 1, group_size);
        (x, y, tiles, count)
    }
}
