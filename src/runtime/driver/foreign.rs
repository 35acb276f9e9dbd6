//! Taking references to handles that come from outside, and asking what they belong to.

use std::ffi::c_void;

use opencl3::context::context;
use opencl3::{command_queue as queue, event, memory};

use super::{DriverResult, RawBuffer, RawContext, RawDevice, RawEvent, RawQueue, from};

macro_rules! retainable {
    ($($name:ident: $retain:path, $function:literal;)*) => {$(
        impl $name {
            /// # Safety
            /// `handle` must be null or a valid object of this kind.
            pub unsafe fn retain(handle: *mut c_void) -> DriverResult<Self> {
                // SAFETY: the caller vouches for the handle, and the loader refuses a null one.
                unsafe { $retain(handle) }.map(|()| Self(handle)).map_err(from($function))
            }
        }
    )*};
}
retainable! {
    RawContext: context::retain_context, "clRetainContext";
    RawQueue: queue::retain_command_queue, "clRetainCommandQueue";
    RawBuffer: memory::retain_mem_object, "clRetainMemObject";
    RawEvent: event::retain_event, "clRetainEvent";
}

impl RawDevice {
    pub fn from_id(id: *mut c_void) -> Self {
        Self(opencl3::device::Device::new(id))
    }
}

impl RawQueue {
    /// Its context and its device.
    pub fn home(&self) -> DriverResult<(*mut c_void, *mut c_void)> {
        let ask = |what| queue::get_command_queue_info(self.0, what).map_err(from("clGetCommandQueueInfo"));
        Ok((
            ask(queue::CL_QUEUE_CONTEXT)?.to_ptr() as *mut c_void,
            ask(queue::CL_QUEUE_DEVICE)?.to_ptr() as *mut c_void,
        ))
    }

    pub fn is_in_order_on(&self, context: &RawContext, device: RawDevice) -> DriverResult<bool> {
        let flags = queue::get_command_queue_info(self.0, queue::CL_QUEUE_PROPERTIES);
        let flags = flags.map_err(from("clGetCommandQueueInfo"))?.to_ulong();
        Ok(self.home()? == (context.0, device.0.id()) && flags & queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0)
    }
}

impl RawBuffer {
    /// The size in bytes, if the buffer belongs to `context`.
    pub fn size_in(&self, context: &RawContext) -> DriverResult<Option<usize>> {
        let ask = |what| memory::get_mem_object_info(self.0, what).map_err(from("clGetMemObjectInfo"));
        Ok((ask(memory::CL_MEM_CONTEXT)?.to_ptr() == context.0 as isize).then_some(ask(memory::CL_MEM_SIZE)?.to_size()))
    }
}

impl RawEvent {
    pub fn belongs_to(&self, context: &RawContext) -> DriverResult<bool> {
        let owner = event::get_event_info(self.0, event::CL_EVENT_CONTEXT).map_err(from("clGetEventInfo"))?;
        Ok(owner.to_ptr() == context.0 as isize)
    }
}
