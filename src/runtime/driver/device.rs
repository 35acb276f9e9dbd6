//! Platforms, devices and contexts.

use std::ptr;

use opencl3::context::context as cl_context;
use opencl3::device as cl;
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;

use super::{DriverResult, During, from, handle};
use crate::error::{CallSite, Error, Result};
use crate::runtime::{DeviceKind, Profile, Vendor};

const SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
const NO_LOADER: &str = "no OpenCL loader (libOpenCL) was found; install your GPU's OpenCL driver, or PoCL to run on \
                         the CPU (Debian and Ubuntu: apt install pocl-opencl-icd)";
const NO_DEVICE: &str = "the OpenCL loader found no device; install your GPU's OpenCL driver, or PoCL to run on the \
                         CPU (Debian and Ubuntu: apt install pocl-opencl-icd), and check OCL_ICD_VENDORS if it is set";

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
        if devices.is_empty() { Err(Error::NoDevice { message: NO_DEVICE.into() }) } else { Ok(devices) }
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
        Ok(Profile {
            name: device.name()?.trim().to_owned(),
            platform: opencl3::platform::Platform::new(device.platform()?).name()?.trim().to_owned(),
            driver: device.driver_version()?.trim().to_owned(),
            kind,
            // PCI's vendor numbers.
            vendor: match device.vendor_id()? {
                0x1002 => Vendor::Amd,
                0x8086 => Vendor::Intel,
                0x10de => Vendor::Nvidia,
                _ => Vendor::Other,
            },
            compute_units: device.max_compute_units()?.max(1) as usize,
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

handle!(RawContext, cl_context::release_context);

impl RawContext {
    pub fn new(device: RawDevice) -> DriverResult<Self> {
        let created = cl_context::create_context(&[device.0.id()], ptr::null(), None, ptr::null_mut());
        created.map(Self).map_err(from("clCreateContext"))
    }
}
