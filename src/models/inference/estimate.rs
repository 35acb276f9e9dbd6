//! Inference on one coefficient.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::error::{CallSite, Result};

/// A coefficient or intercept, with its uncertainty under the model's [`Covariance`](crate::Covariance).
///
/// All but the value are NaN where they are undefined: for a constant feature, a ridge fit, an intercept that was not
/// fitted, or no residual degrees of freedom. The test and the interval are also NaN if it is not
/// [estimable](Self::is_estimable), or the fit is [exact](crate::LinearModel::is_exact).
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub(crate) value: f64,
    pub(crate) std_error: f64,
    pub(crate) df: f64,
    pub(crate) is_estimable: bool,
    pub(crate) is_exact: bool,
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
        tails(self.t_statistic().abs(), self.df)
    }

    /// The confidence interval at `level`, such as 0.95.
    #[track_caller]
    pub fn confidence_interval(&self, level: f64) -> Result<(f64, f64)> {
        let reach = t_quantile(level, self.df, CallSite::here("confidence_interval"))? * self.scale();
        Ok((self.value - reach, self.value + reach))
    }
}

/// The t that Student's distribution is within, to either side, with the probability `level`.
pub(crate) fn t_quantile(level: f64, df: f64, site: CallSite) -> Result<f64> {
    if !(level > 0.0 && level < 1.0) {
        return Err(site.invalid(format!("the level is {level} but must be between 0 and 1")));
    }
    // Positive doubles are ordered as their bits are, so bisecting those finds the quantile at any number of rows.
    let (mut low, mut high) = (0, 1e150_f64.to_bits());
    while high - low > 1 {
        let middle = u64::midpoint(low, high);
        *(if tails(f64::from_bits(middle), df) > 1.0 - level { &mut low } else { &mut high }) = middle;
    }
    Ok(if df > 0.0 { f64::from_bits(high) } else { f64::NAN })
}

/// The probability that Student's t is beyond ±`t`.
fn tails(t: f64, df: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, df) {
        Ok(distribution) if !t.is_nan() => 2.0 * distribution.sf(t),
        _ => f64::NAN,
    }
}
