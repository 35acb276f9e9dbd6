//! In-order command queues. Every enqueue returns at once, with the command's event.

use std::ffi::c_void;
use std::ptr;

use opencl3::command_queue as cl;
use opencl3::error_codes::{CL_INVALID_OPERATION, CL_SUCCESS};
use opencl3::memory::CL_MAP_WRITE;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::{DriverResult, RawBuffer, RawContext, RawDevice, RawEvent, RawKernel, from, handle};

handle!(RawQueue, cl::release_command_queue);

/// Calls `enqueue` with `waits` as OpenCL wants them: a count, and a pointer that is null if there are none.
fn with_list<R>(waits: &[&RawEvent], enqueue: impl FnOnce(u32, *const *mut c_void) -> R) -> R {
    let handles: Vec<*mut c_void> = waits.iter().map(|event| event.0).collect();
    enqueue(handles.len() as u32, if handles.is_empty() { ptr::null() } else { handles.as_ptr() })
}

fn submit(
    function: &'static str,
    waits: &[&RawEvent],
    enqueue: impl FnOnce(u32, *const *mut c_void) -> Result<*mut c_void, i32>,
) -> DriverResult<RawEvent> {
    with_list(waits, enqueue).map(RawEvent).map_err(from(function))
}

/// Calls `enqueue` with no place for an event. opencl3 always asks for one, so this uses the functions that it loaded.
fn unwatched(
    function: &'static str,
    waits: &[&RawEvent],
    enqueue: impl FnOnce(&cl3::OpenCl, u32, *const *mut c_void, *mut *mut c_void) -> Option<i32>,
) -> DriverResult<()> {
    let runtime = cl3::load_library().as_ref().ok();
    let status =
        runtime.and_then(|runtime| with_list(waits, |count, list| enqueue(runtime, count, list, ptr::null_mut())));
    match status.unwrap_or(CL_INVALID_OPERATION) {
        CL_SUCCESS => Ok(()),
        code => Err(from(function)(code)),
    }
}

impl RawQueue {
    pub fn new(context: &RawContext, device: RawDevice, timestamps: bool) -> DriverResult<Self> {
        let properties = if timestamps { cl::CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the context holds the device.
        let created = unsafe { cl::create_command_queue(context.0, device.0.id(), properties) };
        created.map(Self).map_err(from("clCreateCommandQueue"))
    }

    pub fn flush(&self) -> DriverResult<()> {
        cl::flush(self.0).map_err(from("clFlush"))
    }

    pub fn finish(&self) -> DriverResult<()> {
        cl::finish(self.0).map_err(from("clFinish"))
    }

    /// Sets the first `bytes`, a multiple of four, to copies of `word`.
    pub fn fill(&self, buffer: &RawBuffer, word: u32, bytes: usize, waits: &[&RawEvent]) -> DriverResult<RawEvent> {
        submit("clEnqueueFillBuffer", waits, |count, list| {
            // SAFETY: the driver copies the pattern and checks the range.
            unsafe { cl::enqueue_fill_buffer(self.0, buffer.0, ptr::from_ref(&word).cast(), 4, 0, bytes, count, list) }
        })
    }

    /// Copies the first `bytes` of one buffer to `offset` in another, or in the same.
    pub fn copy(
        &self,
        from: &RawBuffer,
        to: &RawBuffer,
        offset: usize,
        bytes: usize,
        waits: &[&RawEvent],
    ) -> DriverResult<RawEvent> {
        submit("clEnqueueCopyBuffer", waits, |count, list| {
            // SAFETY: the driver checks the ranges, and that they do not overlap.
            unsafe { cl::enqueue_copy_buffer(self.0, from.0, to.0, 0, offset, bytes, count, list) }
        })
    }

    /// # Safety
    /// `from` must stay alive and unchanged until the command ends.
    pub unsafe fn write(
        &self,
        buffer: &RawBuffer,
        offset: usize,
        from: *const [u8],
        waits: &[&RawEvent],
    ) -> DriverResult<RawEvent> {
        submit("clEnqueueWriteBuffer", waits, |count, list| {
            // SAFETY: the driver checks the range, and the caller keeps the host memory.
            unsafe {
                cl::enqueue_write_buffer(
                    self.0,
                    buffer.0,
                    CL_NON_BLOCKING,
                    offset,
                    from.len(),
                    from.cast(),
                    count,
                    list,
                )
            }
        })
    }

    /// # Safety
    /// `to` must stay alive and unused until the command ends.
    pub unsafe fn read(
        &self,
        buffer: &RawBuffer,
        offset: usize,
        to: *mut [u8],
        waits: &[&RawEvent],
    ) -> DriverResult<RawEvent> {
        submit("clEnqueueReadBuffer", waits, |count, list| {
            // SAFETY: the driver checks the range, and the caller keeps the host memory.
            unsafe {
                cl::enqueue_read_buffer(self.0, buffer.0, CL_NON_BLOCKING, offset, to.len(), to.cast(), count, list)
            }
        })
    }

    /// # Safety
    /// Every argument must be set, and the kernel must be sound on them at this geometry.
    pub unsafe fn launch(
        &self,
        kernel: &RawKernel,
        global: &[usize; 3],
        local: &[usize; 3],
        waits: &[&RawEvent],
    ) -> DriverResult<RawEvent> {
        submit("clEnqueueNDRangeKernel", waits, |count, list| {
            let (global, local) = (global.as_ptr(), local.as_ptr());
            // SAFETY: both sizes have three dimensions; the caller vouches for the kernel.
            unsafe { cl::enqueue_nd_range_kernel(self.0, kernel.0, 3, ptr::null(), global, local, count, list) }
        })
    }

    /// As [`Self::launch`], with no event.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn launch_unwatched(
        &self,
        kernel: &RawKernel,
        global: &[usize; 3],
        local: &[usize; 3],
        waits: &[&RawEvent],
    ) -> DriverResult<()> {
        let (global, local) = (global.as_ptr(), local.as_ptr());
        unwatched("clEnqueueNDRangeKernel", waits, |runtime, count, list, none| {
            runtime.clEnqueueNDRangeKernel(self.0, kernel.0, 3, ptr::null(), global, local, count, list, none)
        })
    }

    /// As [`Self::fill`], with no event.
    pub fn fill_unwatched(&self, buffer: &RawBuffer, word: u32, bytes: usize, waits: &[&RawEvent]) -> DriverResult<()> {
        unwatched("clEnqueueFillBuffer", waits, |runtime, count, list, none| {
            runtime.clEnqueueFillBuffer(self.0, buffer.0, ptr::from_ref(&word).cast(), 4, 0, bytes, count, list, none)
        })
    }

    /// As [`Self::copy`], with no event.
    pub fn copy_unwatched(
        &self,
        from: &RawBuffer,
        to: &RawBuffer,
        offset: usize,
        bytes: usize,
        waits: &[&RawEvent],
    ) -> DriverResult<()> {
        unwatched("clEnqueueCopyBuffer", waits, |runtime, count, list, none| {
            runtime.clEnqueueCopyBuffer(self.0, from.0, to.0, 0, offset, bytes, count, list, none)
        })
    }

    /// A command that does nothing but wait.
    pub fn marker(&self, waits: &[&RawEvent]) -> DriverResult<RawEvent> {
        submit("clEnqueueMarkerWithWaitList", waits, |count, list| {
            // SAFETY: the queue and the events are alive.
            unsafe { cl::enqueue_marker_with_wait_list(self.0, count, list) }
        })
    }

    /// Maps the first `bytes` of `buffer` for writing, and waits for that.
    pub fn map(&self, buffer: &RawBuffer, bytes: usize) -> DriverResult<*mut u8> {
        let mut start = ptr::null_mut();
        submit("clEnqueueMapBuffer", &[], |count, list| {
            // SAFETY: the driver checks the range.
            unsafe {
                cl::enqueue_map_buffer(self.0, buffer.0, CL_BLOCKING, CL_MAP_WRITE, 0, bytes, &mut start, count, list)
            }
        })?;
        Ok(start.cast())
    }

    /// # Safety
    /// `start` must come from [`Self::map`] on this buffer, and not be used again.
    pub unsafe fn unmap(&self, buffer: &RawBuffer, start: *mut u8) -> DriverResult<RawEvent> {
        submit("clEnqueueUnmapMemObject", &[], |count, list| {
            // SAFETY: the caller vouches for the mapping.
            unsafe { cl::enqueue_unmap_mem_object(self.0, buffer.0, start.cast(), count, list) }
        })
    }
}
