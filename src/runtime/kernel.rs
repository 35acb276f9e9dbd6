//! A kernel object, which remembers its arguments so that the driver hears only of those that change.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::driver::{DriverResult, RawBuffer, RawKernel};
use super::lock;
use super::parameters::Parameter;

enum Held {
    Unknown,
    /// Weak, so that the memory can go while its address cannot be mistaken for another's.
    Buffer(Weak<RawBuffer>),
    Value(Vec<u8>),
}

pub(super) struct Kernel {
    pub raw: RawKernel,
    held: Vec<Mutex<Held>>,
    /// Asked for when a caller's arguments are first checked.
    pub declared: OnceLock<Vec<Option<Parameter>>>,
}

impl Kernel {
    pub fn new(raw: RawKernel) -> DriverResult<Self> {
        let held = (0..raw.parameter_count()?).map(|_| Mutex::new(Held::Unknown)).collect();
        Ok(Self { raw, held, declared: OnceLock::new() })
    }

    pub fn parameters(&self) -> usize {
        self.held.len()
    }

    /// # Safety
    /// No other thread may be using the kernel.
    pub unsafe fn set_buffer(&self, index: usize, buffer: &Arc<RawBuffer>) -> DriverResult<()> {
        let mut held = lock(&self.held[index]);
        if !matches!(&*held, Held::Buffer(same) if same.as_ptr() == Arc::as_ptr(buffer)) {
            *held = Held::Unknown;
            // SAFETY: the caller has the kernel to itself.
            unsafe { self.raw.set_buffer(index, buffer) }?;
            *held = Held::Buffer(Arc::downgrade(buffer));
        }
        Ok(())
    }

    /// # Safety
    /// No other thread may be using the kernel.
    pub unsafe fn set_local(&self, index: usize, bytes: usize) -> DriverResult<()> {
        *lock(&self.held[index]) = Held::Unknown;
        // SAFETY: the caller has the kernel to itself.
        unsafe { self.raw.set_local(index, bytes) }
    }

    /// # Safety
    /// No other thread may be using the kernel, and the parameter must be passed by value.
    pub unsafe fn set_value(&self, index: usize, bytes: &[u8]) -> DriverResult<()> {
        let mut held = lock(&self.held[index]);
        if !matches!(&*held, Held::Value(same) if same == bytes) {
            let mut copy =
                if let Held::Value(old) = std::mem::replace(&mut *held, Held::Unknown) { old } else { Vec::new() };
            // SAFETY: the caller vouches for both.
            unsafe { self.raw.set_value(index, bytes) }?;
            bytes.clone_into(&mut copy);
            *held = Held::Value(copy);
        }
        Ok(())
    }
}
