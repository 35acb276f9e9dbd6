//! Buffers.

use std::ptr;

use opencl3::memory as cl;

use super::{DriverResult, RawContext, from, handle};

handle!(RawBuffer, cl::release_mem_object);

impl RawBuffer {
    pub fn new(context: &RawContext, bytes: usize) -> DriverResult<Self> {
        Self::allocate(context, cl::CL_MEM_READ_WRITE, bytes)
    }

    /// Host memory from the driver. For a discrete GPU it is page-locked, and so read at full speed.
    pub fn pinned(context: &RawContext, bytes: usize) -> DriverResult<Self> {
        Self::allocate(context, cl::CL_MEM_READ_WRITE | cl::CL_MEM_ALLOC_HOST_PTR, bytes)
    }

    fn allocate(context: &RawContext, flags: u64, bytes: usize) -> DriverResult<Self> {
        // SAFETY: no host pointer is passed, and the flags ask for none.
        unsafe { cl::create_buffer(context.0, flags, bytes, ptr::null_mut()) }.map(Self).map_err(from("clCreateBuffer"))
    }

    /// A read-only buffer over host memory.
    ///
    /// # Safety
    /// The memory must outlive every command that uses the buffer.
    pub unsafe fn over_host(context: &RawContext, start: *const u8, bytes: usize) -> DriverResult<Self> {
        // Intel's GPU driver refuses read-only pages unless the host gives up its access through the buffer.
        let flags = cl::CL_MEM_READ_ONLY | cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_HOST_NO_ACCESS;
        // SAFETY: the caller keeps the memory alive, and a read-only buffer never writes it.
        let created = unsafe { cl::create_buffer(context.0, flags, bytes, start.cast_mut().cast()) };
        created.map(Self).map_err(from("clCreateBuffer"))
    }
}
