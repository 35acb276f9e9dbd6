//! Events.

use std::ffi::c_void;

use opencl3::event as cl;

use super::{DriverResult, RawContext, from, handle};

handle!(RawEvent, cl::release_event);

type Callback = Box<dyn FnOnce() + Send>;

impl RawEvent {
    /// An event that stays incomplete until [`Self::complete`].
    pub fn user(context: &RawContext) -> DriverResult<Self> {
        cl::create_user_event(context.0).map(Self).map_err(from("clCreateUserEvent"))
    }

    pub fn complete(&self) -> DriverResult<()> {
        cl::set_user_event_status(self.0, cl::CL_COMPLETE).map_err(from("clSetUserEventStatus"))
    }

    pub fn wait(&self) -> DriverResult<()> {
        cl::wait_for_events(&[self.0]).map_err(from("clWaitForEvents"))
    }

    /// Whether the command has completed, or the error that it ended with.
    pub fn poll(&self) -> DriverResult<bool> {
        let info = cl::get_event_info(self.0, cl::CL_EVENT_COMMAND_EXECUTION_STATUS).map_err(from("clGetEventInfo"))?;
        match info.to_int() {
            status if status < 0 => Err(from("a command on the device")(status)),
            status => Ok(status == cl::CL_COMPLETE),
        }
    }

    /// Whether the command has ended, well or badly.
    pub fn has_ended(&self) -> bool {
        self.poll().unwrap_or(true)
    }

    /// Runs `callback` on a driver's thread when the command ends. On failure it is leaked, not dropped, since it may
    /// own memory that the command is using.
    pub fn when_ended(&self, callback: impl FnOnce() + Send + 'static) -> DriverResult<()> {
        extern "C" fn run(_event: *mut c_void, _status: i32, callback: *mut c_void) {
            // SAFETY: the pointer is the box made below, and OpenCL calls back exactly once.
            let callback = unsafe { Box::from_raw(callback.cast::<Callback>()) };
            callback();
        }
        let boxed: *mut Callback = Box::into_raw(Box::new(Box::new(callback)));
        cl::set_event_callback(self.0, cl::CL_COMPLETE, run, boxed.cast()).map_err(from("clSetEventCallback"))
    }

    /// Drops `storage` once the command has stopped using it, without blocking.
    pub fn keep_until_ended(&self, storage: impl Send + 'static) {
        if !self.poll().unwrap_or(false)
            && let Err(failure) = self.when_ended(move || drop(storage))
        {
            log::warn!("leaking a transfer's host memory after {}", failure.code_name());
        }
    }

    /// The device's clock, in nanoseconds, when the command started. Fails if its queue takes no timestamps.
    pub fn start_time(&self) -> DriverResult<u64> {
        self.time(cl::CL_PROFILING_COMMAND_START)
    }

    /// The same when it ended.
    pub fn end_time(&self) -> DriverResult<u64> {
        self.time(cl::CL_PROFILING_COMMAND_END)
    }

    fn time(&self, moment: u32) -> DriverResult<u64> {
        cl::get_event_profiling_info(self.0, moment).map(u64::from).map_err(from("clGetEventProfilingInfo"))
    }
}
