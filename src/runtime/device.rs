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
    /// Every device of every platform, but for any whose driver fails to describe it. With none, the error says what to
    /// install.
    #[track_caller]
    pub fn all() -> Result<Vec<Self>> {
        let site = CallSite::here("Device::all");
        those_described(RawDevice::all(site)?.into_iter().map(|raw| Self::describe(raw, site)))
    }

    /// The device that `CLFLOW_DEVICE` selects if that is set. Otherwise a discrete GPU, an integrated GPU or any other
    /// device, in that order. One that cannot run OpenCL C 1.2 comes last.
    #[track_caller]
    pub fn preferred() -> Result<Self> {
        Self::select(&env::var("CLFLOW_DEVICE").unwrap_or_default())
    }

    /// As [`preferred`](Self::preferred), but any device with f64 comes before one without.
    #[track_caller]
    pub fn preferred_for_f64() -> Result<Self> {
        Self::best(&env::var("CLFLOW_DEVICE").unwrap_or_default(), true)
    }

    /// The best device that matches `selector`: `cpu`, `gpu`, an index into [`Device::all`], or part of the device's or
    /// its platform's name, in any case. A number that is no index counts as part of a name, as in `4090`.
    #[track_caller]
    pub fn select(selector: &str) -> Result<Self> {
        Self::best(selector, false)
    }

    #[track_caller]
    fn best(selector: &str, wants_f64: bool) -> Result<Self> {
        let mut devices = Self::all()?;
        match choose(&devices.iter().map(Self::profile).collect::<Vec<_>>(), selector, wants_f64) {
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

    /// The size of the largest array.
    pub fn max_allocation_bytes(&self) -> usize {
        self.profile.max_allocation_bytes
    }

    /// The most work-items in a group. A kernel that needs many registers may be allowed fewer.
    pub fn max_group_size(&self) -> usize {
        self.profile.max_group_size
    }

    /// The local memory that a work-group can have.
    pub fn local_memory_bytes(&self) -> usize {
        self.profile.local_bytes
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

/// One driver's failure must not hide the devices of the others. It is the result only if there are none.
fn those_described<D>(devices: impl Iterator<Item = Result<D>>) -> Result<Vec<D>> {
    let (described, failed): (Vec<_>, Vec<_>) = devices.partition(Result::is_ok);
    for failure in failed.iter().filter_map(|device| device.as_ref().err()) {
        log::warn!("a device is left out: {failure}");
    }
    if described.is_empty() { failed } else { described }.into_iter().collect()
}

/// The index of the best profile that matches `selector`.
fn choose(profiles: &[&Profile], selector: &str, wants_f64: bool) -> Option<usize> {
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
        _ => (0..profiles.len()).filter(|&index| matches(profiles[index])).min_by_key(|&index| {
            let it = profiles[index];
            (it.obstacle().is_some(), wants_f64 && !it.fp64, it.kind != DeviceKind::Gpu, it.shares_host_memory)
        }),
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
            assert_eq!(choose(&all, selector, false), Some(index), "{selector}");
        }
        assert_eq!(choose(&all, "7", false), None);
        assert_eq!(choose(&[&cpu], "gpu", false), None);
    }

    #[test]
    fn a_device_that_cannot_run_the_kernels_comes_last_and_says_why() {
        type Fault = fn(&mut Profile);
        let faults: [(Fault, &str); 3] = [
            (|it| (it.platform, it.language) = ("Clover".into(), Some((1, 1))), "Clover, has OpenCL C 1.1"),
            (|it| it.language = None, "no compiler"),
            (|it| it.is_available = false, "not available"),
        ];
        let (rocm, cpu) = (Profile::example(DeviceKind::Gpu, 40), Profile::example(DeviceKind::Cpu, 2));
        for (fault, cause) in faults {
            let mut broken = rocm.clone();
            fault(&mut broken);
            assert_eq!(choose(&[&broken, &rocm], "gpu", false), Some(1));
            assert_eq!(choose(&[&broken, &cpu], "", false), Some(1));
            let device = Device::preferred().unwrap().with_profile(fault);
            let error = crate::Context::builder().device(device).build().unwrap_err();
            assert!(matches!(error, Error::Unsupported { .. }) && error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn work_in_f64_passes_over_a_gpu_without_it_unless_that_is_asked_for() {
        let arc = Profile { name: "Arc A770".into(), fp64: false, ..Profile::example(DeviceKind::Gpu, 512) };
        let all = [&Profile::example(DeviceKind::Cpu, 2), &arc];
        assert_eq!([choose(&all, "", false), choose(&all, "", true), choose(&all, "arc", true)], [1, 0, 1].map(Some));
        assert_eq!(choose(&[&arc], "", true), Some(0));
    }

    #[test]
    fn a_failed_query_hides_only_its_own_device() {
        let failed = || Err(CallSite::here("Device::all").invalid("no answer"));
        assert_eq!(those_described([failed(), Ok(1), failed(), Ok(2)].into_iter()).unwrap(), [1, 2]);
        assert!(those_described([failed()].into_iter()).unwrap_err().to_string().contains("no answer"));
    }
}
