//! A Python callable as the source of device memory.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use clflow::{Allocator, Buffer, BufferRequest};
use pyo3::prelude::*;

pub struct Callable {
    allocate: Py<PyAny>,
    /// What it returned, by the address of the buffer. Dropping one gives the memory back, in Python's manner.
    owners: Mutex<HashMap<usize, Py<PyAny>>>,
}

impl Callable {
    pub fn new(allocate: Py<PyAny>) -> Self {
        Self { allocate, owners: Mutex::default() }
    }
}

impl Allocator for Callable {
    fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
        let (address, owner) = Python::attach(|py| {
            let ask = || {
                let owner = self.allocate.call1(py, (request.bytes(),))?;
                PyResult::Ok((owner.getattr(py, "int_ptr")?.extract::<usize>(py)?, owner))
            };
            ask().map_err(|error| request.refuse(format!("the allocator raised {error}")))
        })?;
        // SAFETY: `int_ptr` is by convention the object's own cl_mem, and the object is kept until the release.
        let buffer = unsafe { request.adopt(address as _) }?;
        self.owners.lock().unwrap_or_else(PoisonError::into_inner).insert(address, owner);
        Ok(buffer)
    }

    fn release(&self, buffer: Buffer) {
        // Without the GIL, PyO3 puts off the object's release until it next has it.
        let owner = self.owners.lock().unwrap_or_else(PoisonError::into_inner).remove(&(buffer.as_raw() as usize));
        drop((buffer, owner));
    }
}
