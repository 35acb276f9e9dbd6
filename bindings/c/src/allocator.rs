//! The caller's allocator.

use std::ffi::c_void;
use std::sync::Arc;

use clflow::{Buffer, BufferRequest};

use crate::pointers::null;
use crate::status::Result;
use crate::{cl_context, cl_mem};

/// A source of workspace. The handle keeps and reuses what it gets, so repeated work asks for nothing more. The
/// functions run on the thread that calls clflow, and must not use the handle.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Allocator {
    /// Passed to both functions.
    pub user_data: *mut c_void,
    /// Gives a read-write buffer or sub-buffer of at least `bytes` in `context`, or NULL if there is no memory.
    pub allocate: Option<unsafe extern "C" fn(user_data: *mut c_void, context: cl_context, bytes: usize) -> cl_mem>,
    /// Takes back a buffer that the device has finished with.
    pub release: Option<unsafe extern "C" fn(user_data: *mut c_void, buffer: cl_mem)>,
}

// SAFETY: the header says which threads call the functions, and a handle's calls take turns.
unsafe impl Send for Allocator {}
// SAFETY: as above.
unsafe impl Sync for Allocator {}

impl Allocator {
    pub fn checked(&self) -> Result<Arc<dyn clflow::Allocator>> {
        self.allocate.and(self.release).ok_or_else(|| null("one of the allocator's functions"))?;
        Ok(Arc::new(*self))
    }

    fn give_back(&self, buffer: cl_mem) {
        if let Some(release) = self.release {
            // SAFETY: the caller vouches for the function, and the buffer is one that it gave.
            unsafe { release(self.user_data, buffer) };
        }
    }
}

impl clflow::Allocator for Allocator {
    fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
        // SAFETY: the caller vouches for the function.
        let given = self.allocate.map(|ask| unsafe { ask(self.user_data, request.raw_context(), request.bytes()) });
        let raw = given.filter(|raw| !raw.is_null()).ok_or_else(|| request.refuse("the allocator returned NULL"))?;
        // SAFETY: the caller vouches for what the function gives.
        unsafe { request.adopt(raw) }.inspect_err(|_| self.give_back(raw))
    }

    fn release(&self, buffer: Buffer) {
        let raw = buffer.as_raw();
        drop(buffer);
        self.give_back(raw);
    }
}
