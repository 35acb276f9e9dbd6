//! What a check has found.

use std::any::type_name;
use std::fmt;

use serde::Serialize;

use crate::error::Result;
use crate::runtime::Context;

/// What [`check`](super::check) has found. It displays as text for a bug report, and serializes with these names.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether every outcome has passed.
    pub passed: bool,
    /// clflow's version.
    pub version: &'static str,
    /// The operating system and the host's architecture.
    pub host: String,
    /// The device's name.
    pub device: String,
    /// Its OpenCL platform.
    pub platform: String,
    /// Its driver's version.
    pub driver: String,
    /// The kernels that were run.
    pub variant: String,
    /// One for each call and type.
    pub outcomes: Vec<Outcome>,
    /// Some for each type.
    pub speeds: Vec<Speed>,
}

/// One call against its reference.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The call.
    pub name: &'static str,
    /// `f32` or `f64`.
    pub precision: &'static str,
    /// Whether the error is within the tolerance.
    pub passed: bool,
    /// The largest error over the largest element, if the call gave a finite result.
    pub error: Option<f64>,
    /// The most that the error may be.
    pub tolerance: f64,
    /// Otherwise, what went wrong.
    pub failure: Option<String>,
}

/// A call's speed, beside the most that the device gave to a kernel that only reads, or only multiplies and adds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Speed {
    /// The call.
    pub name: String,
    /// `f32` or `f64`.
    pub precision: &'static str,
    /// `GB/s` or `GFLOP/s`.
    pub unit: &'static str,
    /// The call's.
    pub achieved: f64,
    /// The device's.
    pub peak: f64,
    /// The first over the second. Matrix units can take it above 1, since the peak is that of the ordinary ones.
    pub share: f64,
}

impl Report {
    pub(super) fn on(context: &Context) -> Self {
        let device = context.device();
        Self {
            passed: true,
            version: env!("CARGO_PKG_VERSION"),
            host: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            device: device.name().into(),
            platform: device.platform().into(),
            driver: device.driver().into(),
            variant: context.variant().to_string(),
            outcomes: Vec::new(),
            speeds: Vec::new(),
        }
    }

    pub(super) fn add<T>(&mut self, name: &'static str, error: Result<f64>, tolerance: f64) {
        let (error, failure) = match error {
            Ok(error) if error.is_finite() => (Some(error), None),
            Ok(_) => (None, Some("the result is not finite".into())),
            Err(failure) => (None, Some(failure.message())),
        };
        let passed = error.is_some_and(|error| error <= tolerance);
        self.passed &= passed;
        self.outcomes.push(Outcome { name, precision: type_name::<T>(), passed, error, tolerance, failure });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { version, host, device, platform, driver, variant, outcomes, speeds, .. } = self;
        writeln!(
            f,
            "clflow {version} on {host}\nDevice:  {device}\nDriver:  {platform}, {driver}\nKernels: {variant}\n"
        )?;
        for Speed { name, precision, unit, achieved, peak, share } in speeds {
            writeln!(f, "{precision} {name:<16} {achieved:>9.1} of {peak:>9.1} {unit:<7} {:>4.0}%", 100.0 * share)?;
        }
        writeln!(f)?;
        for Outcome { name, precision, error, tolerance, failure, .. } in outcomes.iter().filter(|it| !it.passed) {
            let excess = error.map(|error| format!("its error is {error:.1e}, and {tolerance:.1e} is allowed"));
            writeln!(
                f,
                "FAILED: {name} in {precision}: {}",
                excess.as_ref().or(failure.as_ref()).map_or("", |why| why)
            )?;
        }
        write!(f, "{} of {} checks passed", outcomes.iter().filter(|it| it.passed).count(), outcomes.len())
    }
}
