//! Listing and selecting devices.

use std::sync::Arc;
use std::{env, fmt};

use super::driver::{During, RawDevice};
use super::{Profile, Variant};
use crate::error::{CallSite, Error, Result};

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor.
    Cpu,
    /// A discrete or integrated GPU.
    Gpu,
    /// Anything else.
    Accelerator,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Accelerator => "accelerator",
        })
    }
}

/// An OpenCL device.
///
/// ```
/// for device in clflow::Device::all()? {
///     println!("{} ({})", device.name(), device.kind());
/// }
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Device {
    pub(super) raw: RawDevice,
    profile: Arc<Profile>,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.raw.0.id() == other.raw.0.id()
    }
}

impl Eq for Device {}

impl Device {
    /// Every device of every platform. With none, the error says what to install.
    #[track_caller]
    pub fn all() -> Result<Vec<Self>> {
        let site = CallSite::here("Device::all");
        RawDevice::all(site)?.into_iter().map(|raw| Self::describe(raw, site)).collect()
    }

    /// The device that `CLFLOW_DEVICE` selects if that is set. Otherwise a discrete GPU, an integrated GPU or any other
    /// device, in that order.
    #[track_caller]
    pub fn preferred() -> Result<Self> {
        Self::select(&env::var("CLFLOW_DEVICE").unwrap_or_default())
    }

    /// The best device that matches `selector`: `cpu`, `gpu`, an index into [`Device::all`], or part of the device's or
    /// its platform's name, in any case. A number that is no index counts as part of a name, as in `4090`.
    #[track_caller]
    pub fn select(selector: &str) -> Result<Self> {
        let mut devices = Self::all()?;
        match choose(&devices.iter().map(Self::profile).collect::<Vec<_>>(), selector) {
            Some(index) => Ok(devices.swap_remove(index)),
            None => Err(Error::DeviceNotFound {
                selector: selector.to_owned(),
                available: devices.iter().enumerate().map(|(i, device)| format!("{i} ({})", device.name())).collect(),
            }),
        }
    }

    pub(super) fn describe(raw: RawDevice, site: CallSite) -> Result<Self> {
        Ok(Self { raw, profile: Arc::new(raw.profile().during(site)?) })
    }

    pub(crate) fn profile(&self) -> &Profile {
        &self.profile
    }

    #[cfg(test)]
    pub(crate) fn with_profile(mut self, change: impl FnOnce(&mut Profile)) -> Self {
        change(Arc::make_mut(&mut self.profile));
        self
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// The name of the OpenCL platform that offers it.
    pub fn platform(&self) -> &str {
        &self.profile.platform
    }

    /// The driver's version.
    pub fn driver(&self) -> &str {
        &self.profile.driver
    }

    /// Whether it is a CPU or a GPU.
    pub fn kind(&self) -> DeviceKind {
        self.profile.kind
    }

    /// The number of cores or multiprocessors.
    pub fn compute_units(&self) -> usize {
        self.profile.compute_units
    }

    /// The size of its memory.
    pub fn memory_bytes(&self) -> u64 {
        self.profile.memory_bytes
    }

    /// Whether it can compute in f64.
    pub fn supports_f64(&self) -> bool {
        self.profile.fp64
    }

    /// The kernel variants that it can run, best first. A context passes over the matrix units if it finds f64 slow.
    pub fn variants(&self) -> Vec<Variant> {
        self.profile.variants()
    }
}

/// The index of the best profile that matches `selector`.
fn choose(profiles: &[&Profile], selector: &str) -> Option<usize> {
    let selector = selector.trim().to_lowercase();
    let matches = |profile: &Profile| match selector.as_str() {
        "cpu" => profile.kind == DeviceKind::Cpu,
        "gpu" => profile.kind == DeviceKind::Gpu,
        part => [&profile.name, &profile.platform].iter().any(|name| name.to_lowercase().contains(part)),
    };
    match selector.parse::<usize>() {
        Ok(index) if index < profiles.len() => Some(index),
        // A mistaken index must not pick the device whose name happens to hold that digit.
        Ok(index) if index < 100 => None,
        _ => (0..profiles.len())
            .filter(|&index| matches(profiles[index]))
            .min_by_key(|&index| (profiles[index].kind != DeviceKind::Gpu, profiles[index].shares_host_memory)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_pick_by_kind_index_or_name_and_prefer_a_discrete_gpu() {
        let cpu = Profile { name: "EPYC 7763".into(), platform: "PoCL".into(), ..Profile::example(DeviceKind::Cpu, 2) };
        let integrated =
            Profile { name: "Iris".into(), shares_host_memory: true, ..Profile::example(DeviceKind::Gpu, 8) };
        let discrete = Profile { name: "RTX 4090".into(), ..Profile::example(DeviceKind::Gpu, 128) };
        let all = [&cpu, &integrated, &discrete];
        for (selector, index) in [("", 2), ("GPU", 2), ("cpu", 0), ("1", 1), ("iris", 1), ("pocl", 0), ("4090", 2)] {
            assert_eq!(choose(&all, selector), Some(index), "{selector}");
        }
        assert_eq!(choose(&all, "7"), None);
        assert_eq!(choose(&[&cpu], "gpu"), None);
    }
}
