//! Platforms, devices and contexts.

use std::ptr;

use opencl3::context::context as cl_context;
use opencl3::device as cl;
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;

use super::{DriverResult, During, from, handle};
use crate::error::{CallSite, Error, Result};
use crate::runtime::{DeviceKind, Profile};

const SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
const EUS_PER_SUB_SLICE_INTEL: u32 = 0x4254;
/// PCI's vendor numbers.
const AMD: u32 = 0x1002;
const NVIDIA: u32 = 0x10de;
const NO_LOADER: &str = "no OpenCL loader (libOpenCL) was found; install your GPU's OpenCL driver, or PoCL to run on \
                         the CPU (Debian and Ubuntu: apt install pocl-opencl-icd)";
const NO_DEVICE: &str = "the OpenCL loader found no device; install your GPU's OpenCL driver, or PoCL to run on the \
                         CPU (Debian and Ubuntu: apt install pocl-opencl-icd), and check OCL_ICD_VENDORS if it is set";
const IDLE_POCL: &str = "PoCL is installed but offers no device, as happens when it cannot write its cache under the home \
                         folder; set POCL_CACHE_DIR to a folder that can be written, and check POCL_DEVICES if it is set";

/// A root device, which OpenCL does not reference-count.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawDevice(pub(in crate::runtime) cl::Device);

impl RawDevice {
    /// Every device of every platform; never an empty list.
    pub fn all(site: CallSite) -> Result<Vec<Self>> {
        // The ICD loader's first scan is not thread-safe: a second thread can see a platform with no devices.
        static FIRST_SCAN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _alone = crate::runtime::lock(&FIRST_SCAN);

        let platforms = match get_platforms().map_err(|error| error.0) {
            Err(DLOPEN_RUNTIME_LOAD_FAILED) => return Err(Error::NoDevice { message: NO_LOADER.into() }),
            Err(CL_PLATFORM_NOT_FOUND_KHR) => Vec::new(),
            other => other.map_err(from("clGetPlatformIDs")).during(site)?,
        };
        // A platform whose hardware is absent must not hide the others.
        let ids =
            platforms.iter().flat_map(|platform| platform.get_devices(cl::CL_DEVICE_TYPE_ALL).unwrap_or_default());
        let devices: Vec<Self> = ids.map(|id| Self(cl::Device::new(id))).collect();
        let has_pocl = || platforms.iter().any(|it| it.name().is_ok_and(|name| name.contains("Portable Computing")));
        if devices.is_empty() {
            return Err(Error::NoDevice { message: if has_pocl() { IDLE_POCL } else { NO_DEVICE }.into() });
        }
        Ok(devices)
    }

    pub fn profile(self) -> DriverResult<Profile> {
        self.query().map_err(|error| from("clGetDeviceInfo")(error.0))
    }

    fn query(self) -> opencl3::Result<Profile> {
        let device = self.0;
        let (types, extensions) = (device.dev_type()?, device.extensions()?);
        let kind = match (types & cl::CL_DEVICE_TYPE_GPU, types & cl::CL_DEVICE_TYPE_CPU) {
            (0, 0) => DeviceKind::Accelerator,
            (0, _) => DeviceKind::Cpu,
            _ => DeviceKind::Gpu,
        };
        let nvidia_capability = match extensions.contains("cl_nv_compiler_options") {
            true => Some((device.compute_capability_major_nv()?, device.compute_capability_minor_nv()?)),
            false => None,
        };
        let sub_group_sizes = match extensions.contains("cl_intel_required_subgroup_size") {
            true => cl::get_device_data(device.id(), SUB_GROUP_SIZES_INTEL).unwrap_or_default(),
            false => Vec::new(),
        };
        let sub_group_sizes = sub_group_sizes.as_chunks().0.iter().map(|&size| usize::from_ne_bytes(size));
        let (name, compute_units) = (device.name()?.trim().to_owned(), device.max_compute_units()?.max(1) as usize);
        let units_in_core = match kind == DeviceKind::Gpu && extensions.contains("cl_intel_device_attribute_query") {
            true => cl::get_device_data(device.id(), EUS_PER_SUB_SLICE_INTEL).unwrap_or_default(),
            false => Vec::new(),
        };
        let units_in_core = units_in_core.first_chunk().map_or(1, |&count| u32::from_ne_bytes(count) as usize);
        Ok(Profile {
            cores: cores_of(&name, compute_units, units_in_core),
            name,
            platform: opencl3::platform::Platform::new(device.platform()?).name()?.trim().to_owned(),
            driver: device.driver_version()?.trim().to_owned(),
            kind,
            // OpenCL 1.0 does not know the question.
            language: device.compiler_available()?.then(|| language_of(&device.opencl_c_version().unwrap_or_default())),
            is_available: device.available()?,
            compute_units,
            // AMD's can have 256 only with half of the waves. On Intel's, 16 work-items share 4 KiB.
            registers: match device.vendor_id()? {
                NVIDIA => 255,
                AMD => 128,
                _ => 64,
            },
            memory_bytes: device.global_mem_size()?,
            max_allocation_bytes: usize::try_from(device.max_mem_alloc_size()?).unwrap_or(usize::MAX),
            max_group_size: device.max_work_group_size()?,
            local_bytes: usize::try_from(device.local_mem_size()?).unwrap_or(usize::MAX),
            vector_bytes: 4 * device.native_vector_width_float()? as usize,
            fp64: extensions.contains("cl_khr_fp64"),
            exact_f32_division: device.single_fp_config()? & cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            // Deprecated since OpenCL 2.0, so a driver may refuse the question.
            shares_host_memory: device.host_unified_memory().unwrap_or(kind == DeviceKind::Cpu),
            sub_groups_start_at_16: sub_group_sizes.min() == Some(16),
            nvidia_capability,
        })
    }
}

/// The version in "OpenCL C 1.2 and whatever the vendor adds".
fn language_of(answer: &str) -> (u32, u32) {
    let numbers = answer.split_whitespace().nth(2).and_then(|version| version.split_once('.'));
    numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok())).unwrap_or((1, 0))
}

/// Intel's drivers count the execution units within cores. AMD's counts pairs of cores from RDNA on, whose chips are
/// named gfx1010 and up.
fn cores_of(name: &str, compute_units: usize, units_in_core: usize) -> usize {
    let is_rdna =
        name.strip_prefix("gfx").is_some_and(|chip| chip.chars().take_while(char::is_ascii_digit).count() == 4);
    if is_rdna { 2 * compute_units } else { compute_units.div_ceil(units_in_core.max(1)) }
}

handle!(RawContext, cl_context::release_context);

impl RawContext {
    pub fn new(device: RawDevice) -> DriverResult<Self> {
        let created = cl_context::create_context(&[device.0.id()], ptr::null(), None, ptr::null_mut());
        created.map(Self).map_err(from("clCreateContext"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_language_is_read_from_each_drivers_answer() {
        let answers = ["OpenCL C 1.1 ", "OpenCL C 1.2 PoCL", "OpenCL C 2.0 ", "OpenCL C 3.0", ""];
        assert_eq!(answers.map(language_of), [(1, 1), (1, 2), (2, 0), (3, 0), (1, 0)]);
    }

    #[test]
    fn cores_are_counted_alike_whatever_the_driver_calls_a_unit() {
        assert_eq!(cores_of("Intel(R) Arc(TM) A770 Graphics", 512, 16), 32);
        assert_eq!(cores_of("gfx1030", 40, 1), 80);
        assert_eq!(cores_of("gfx942:sramecc+:xnack-", 304, 1), 304);
        assert_eq!(cores_of("NVIDIA H100 80GB HBM3", 132, 0), 132);
    }
}
