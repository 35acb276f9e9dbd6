//! Programs and kernels.

use std::ffi::CString;
use std::ptr;

use opencl3::error_codes::{CL_INVALID_BUILD_OPTIONS, CL_INVALID_KERNEL_NAME};
use opencl3::{kernel, program as cl};

use super::{DriverResult, RawBuffer, RawContext, RawDevice, from, handle};

handle!(RawProgram, cl::release_program);
handle!(RawKernel, kernel::release_kernel);

/// Where a kernel's parameter lies. Constant memory counts as global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Local,
    Private,
}

impl RawProgram {
    pub fn from_source(context: &RawContext, source: &str) -> DriverResult<Self> {
        cl::create_program_with_source(context.0, &[source]).map(Self).map_err(from("clCreateProgramWithSource"))
    }

    pub fn from_binary(context: &RawContext, device: RawDevice, binary: &[u8]) -> DriverResult<Self> {
        // SAFETY: the context holds the device, and there is one binary for it.
        let created = unsafe { cl::create_program_with_binary(context.0, &[device.0.id()], &[binary]) };
        created.map(Self).map_err(from("clCreateProgramWithBinary"))
    }

    pub fn build(&self, device: RawDevice, options: &str) -> DriverResult<()> {
        let options = CString::new(options).map_err(|_| CL_INVALID_BUILD_OPTIONS);
        options
            .and_then(|options| cl::build_program(self.0, &[device.0.id()], &options, None, ptr::null_mut()))
            .map_err(from("clBuildProgram"))
    }

    pub fn log(&self, device: RawDevice) -> String {
        cl::get_program_build_info(self.0, device.0.id(), cl::CL_PROGRAM_BUILD_LOG)
            .map(String::from)
            .unwrap_or_default()
    }

    /// The compiled program, if the driver gives it out.
    pub fn binary(&self) -> Option<Vec<u8>> {
        let binaries = cl::get_program_info(self.0, cl::CL_PROGRAM_BINARIES).ok()?;
        binaries.to_vec_vec_uchar().into_iter().find(|binary| !binary.is_empty())
    }

    pub fn kernel(&self, name: &str) -> DriverResult<RawKernel> {
        let name = CString::new(name).map_err(|_| CL_INVALID_KERNEL_NAME);
        name.and_then(|name| kernel::create_kernel(self.0, &name)).map(RawKernel).map_err(from("clCreateKernel"))
    }
}

impl RawKernel {
    pub fn parameter_count(&self) -> DriverResult<usize> {
        let count = kernel::get_kernel_info(self.0, kernel::CL_KERNEL_NUM_ARGS).map_err(from("clGetKernelInfo"))?;
        Ok(count.to_uint() as usize)
    }

    /// A parameter's name, address space and type, if the driver has kept them.
    pub fn parameter(&self, index: usize) -> Option<(String, Space, String)> {
        let ask = |question| kernel::get_kernel_arg_info(self.0, index as u32, question).ok();
        let space = match ask(kernel::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.to_uint() {
            kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => Space::Local,
            kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE => Space::Private,
            _ => Space::Global,
        };
        Some((ask(kernel::CL_KERNEL_ARG_NAME)?.into(), space, ask(kernel::CL_KERNEL_ARG_TYPE_NAME)?.into()))
    }

    /// # Safety
    /// No other thread may be using the kernel.
    pub unsafe fn set_local(&self, index: usize, bytes: usize) -> DriverResult<()> {
        // SAFETY: local memory takes a size and no value; the caller vouches for the rest.
        unsafe { kernel::set_kernel_arg(self.0, index as u32, bytes, ptr::null()) }.map_err(from("clSetKernelArg"))
    }

    /// # Safety
    /// No other thread may be using the kernel, and the parameter must be passed by value.
    pub unsafe fn set_value(&self, index: usize, bytes: &[u8]) -> DriverResult<()> {
        // SAFETY: the driver copies the bytes; the caller vouches for the rest.
        unsafe { kernel::set_kernel_arg(self.0, index as u32, bytes.len(), bytes.as_ptr().cast()) }
            .map_err(from("clSetKernelArg"))
    }

    /// # Safety
    /// No other thread may be using the kernel.
    pub unsafe fn set_buffer(&self, index: usize, buffer: &RawBuffer) -> DriverResult<()> {
        // SAFETY: the value is a live cl_mem; the caller vouches for the rest.
        unsafe { kernel::set_kernel_arg(self.0, index as u32, size_of_val(&buffer.0), ptr::from_ref(&buffer.0).cast()) }
            .map_err(from("clSetKernelArg"))
    }
}
