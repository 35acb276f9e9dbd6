//! Noticing a spreadsheet's row of totals, in any language.

use clflow::Real;

use crate::input::Block;

/// Watches the first and the last of a file's columns of numbers.
#[derive(Default)]
pub struct Totals {
    sums: [f64; 2],
    last: [f64; 2],
    rows: usize,
}

impl Totals {
    pub fn add<T: Real>(&mut self, block: &Block<T>) {
        for numbers in (0..block.rows).map(|row| block.row(row).0) {
            let value = |cell: Option<&T>| cell.filter(|it| !it.is_nan()).map_or(0.0, |it| it.into_f64());
            self.sums = [self.sums[0] + self.last[0], self.sums[1] + self.last[1]];
            self.last = [numbers.first(), numbers.last()].map(value);
        }
        self.rows += block.rows;
    }

    /// Whether the last row is the sum of those above it. Among a few rows, that happens by chance.
    pub fn ends_with_them(&self) -> bool {
        let is_sum = |(sum, last): (&f64, &f64)| (sum - last).abs() < 1e-5 * last.abs();
        self.rows > 5 && self.sums.iter().zip(&self.last).all(is_sum)
    }
}
