//! Noticing a column whose differences f32 cannot hold, as with times counted from 1970.

/// The range of some values, and the most that any of them loses as an f32.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    least: f64,
    greatest: f64,
    lost: f64,
}

impl Spread {
    pub const EMPTY: Self = Self { least: f64::INFINITY, greatest: f64::NEG_INFINITY, lost: 0.0 };

    /// NaN adds nothing.
    pub fn add(&mut self, value: f64) {
        self.merge(Self { least: value, greatest: value, lost: (value - f64::from(value as f32)).abs() });
    }

    pub fn merge(&mut self, Self { least, greatest, lost }: Self) {
        *self = Self { least: self.least.min(least), greatest: self.greatest.max(greatest), lost: self.lost.max(lost) };
    }

    /// Whether the values differ, and keep fewer than two digits of that.
    pub fn is_lost(self) -> bool {
        self.least < self.greatest && self.greatest - self.least < 100.0 * self.lost
    }
}
