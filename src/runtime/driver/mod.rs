//! The OpenCL boundary: owned handles, and the calls that clflow makes on them.
//!
//! These wrap opencl3's functions and not its handle types, whose `Drop` panics when a release fails.

mod device;
mod event;
mod foreign;
mod memory;
mod program;
mod queue;

pub(super) use device::{RawContext, RawDevice};
pub(super) use event::RawEvent;
pub(super) use memory::RawBuffer;
use opencl3::error_codes as codes;
pub(crate) use program::Space;
pub(super) use program::{RawKernel, RawProgram};
pub(super) use queue::RawQueue;

use crate::error::{CallSite, Error, Result};

/// A failed OpenCL call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failure {
    function: &'static str,
    pub code: i32,
}

pub(super) type DriverResult<T> = Result<T, Failure>;

impl Failure {
    pub fn code_name(self) -> &'static str {
        codes::error_text(self.code)
    }

    pub fn is_out_of_memory(self) -> bool {
        [codes::CL_MEM_OBJECT_ALLOCATION_FAILURE, codes::CL_OUT_OF_RESOURCES, codes::CL_OUT_OF_HOST_MEMORY]
            .contains(&self.code)
    }

    pub fn at(self, at: CallSite) -> Error {
        Error::Driver { function: self.function, code: self.code, code_name: self.code_name(), at }
    }
}

/// Names the function that an error code came from.
fn from(function: &'static str) -> impl Fn(i32) -> Failure {
    move |code| Failure { function, code }
}

/// Blames a driver's failure on the user's call.
pub(super) trait During<T> {
    fn during(self, site: CallSite) -> Result<T>;
}

impl<T> During<T> for DriverResult<T> {
    fn during(self, site: CallSite) -> Result<T> {
        self.map_err(|failure| failure.at(site))
    }
}

/// Declares a type that owns one reference to an OpenCL object.
macro_rules! handle {
    ($name:ident, $release:path) => {
        #[derive(Debug)]
        pub(crate) struct $name(pub(in crate::runtime) *mut std::ffi::c_void);

        // SAFETY: OpenCL objects may be used and released from any thread.
        unsafe impl Send for $name {}
        // SAFETY: every OpenCL call is thread-safe but clSetKernelArg, whose wrapper is unsafe.
        unsafe impl Sync for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this value owns the reference, and nothing uses it afterwards.
                if let Err(code) = unsafe { $release(self.0) } {
                    log::warn!("{} failed with {code}", stringify!($release));
                }
            }
        }
    };
}
use handle;
