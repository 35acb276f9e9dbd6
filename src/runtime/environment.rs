//! The environment variables that override a context's capabilities. An empty one counts as unset.

use std::env;

use super::Variant;
use crate::error::{CallSite, Result};

pub(super) fn variant(site: CallSite) -> Result<Option<Variant>> {
    let parse = |text: &str| Variant::ALL.into_iter().find(|variant| variant.to_string().eq_ignore_ascii_case(text));
    read("CLFLOW_VARIANT", "cpu, portable-gpu or nvidia-mma", parse, site)
}

pub(super) fn f64_rate(site: CallSite) -> Result<Option<f64>> {
    read("CLFLOW_F64_RATE", "f64's speed over f32's, from 0 to 1, such as 0.5 or 1/64", parse_rate, site)
}

fn read<T>(name: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>, site: CallSite) -> Result<Option<T>> {
    match env::var_os(name).unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or_else(|| site.invalid(format!("{name} is {text:?}, but must be {wanted}"))),
    }
}

fn parse_rate(text: &str) -> Option<f64> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    Some(above.trim().parse::<f64>().ok()? / below.trim().parse::<f64>().ok()?)
        .filter(|rate| (0.0..=1.0).contains(rate))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_a_number_or_a_fraction_from_zero_to_one() {
        assert_eq!(["0.5", "1/64", "1 / 2", "0"].map(parse_rate), [0.5, 1.0 / 64.0, 0.5, 0.0].map(Some));
        assert_eq!(["fast", "64", "-0.5", "1/0", "0/0", "nan", "1/"].map(parse_rate), [None; 7]);
    }
}
