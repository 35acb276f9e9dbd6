//! Inference on one coefficient.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::error::{CallSite, Result};

/// A coefficient or intercept, with its uncertainty under independent errors of equal variance at equal weight.
///
/// All but the value are NaN where they are undefined: for a constant feature, a ridge fit, an intercept that was not
/// fitted, or no residual degrees of freedom. The test and the interval are also NaN if it is not
/// [estimable](Self::is_estimable), or the fit is [exact](crate::LinearModel::is_exact).
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub(super) value: f64,
    pub(super) std_error: f64,
    pub(super) df: f64,
    pub(super) is_estimable: bool,
    pub(super) is_exact: bool,
}

impl Estimate {
    /// Whether the data determines it. If it lies partly in the features' null space, other values fit as well, and its
    /// value and standard error are those of the least-norm solution.
    pub fn is_estimable(&self) -> bool {
        self.is_estimable
    }

    /// The standard error, if a test can rest on it.
    fn scale(&self) -> f64 {
        if self.is_estimable && !self.is_exact { self.std_error } else { f64::NAN }
    }

    /// The estimate itself.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Its standard error.
    pub fn std_error(&self) -> f64 {
        self.std_error
    }

    /// The value over its standard error.
    pub fn t_statistic(&self) -> f64 {
        self.value / self.scale()
    }

    /// The two-sided p-value for a true value of zero.
    pub fn p_value(&self) -> f64 {
        self.tails(self.t_statistic().abs())
    }

    /// The confidence interval at `level`, such as 0.95.
    #[track_caller]
    pub fn confidence_interval(&self, level: f64) -> Result<(f64, f64)> {
        if !(level > 0.0 && level < 1.0) {
            return Err(CallSite::here("confidence_interval")
                .invalid(format!("the level is {level} but must be between 0 and 1")));
        }
        // Positive doubles are ordered as their bits are, so bisecting those finds the quantile at any number of rows.
        let (mut low, mut high) = (0, 1e150_f64.to_bits());
        while high - low > 1 {
            let middle = u64::midpoint(low, high);
            *(if self.tails(f64::from_bits(middle)) > 1.0 - level { &mut low } else { &mut high }) = middle;
        }
        let reach = f64::from_bits(high) * self.scale();
        Ok((self.value - reach, self.value + reach))
    }

    /// The probability that Student's t is beyond ±`t`.
    fn tails(&self, t: f64) -> f64 {
        match StudentsT::new(0.0, 1.0, self.df) {
            Ok(distribution) if !t.is_nan() => 2.0 * distribution.sf(t),
            _ => f64::NAN,
        }
    }
}
