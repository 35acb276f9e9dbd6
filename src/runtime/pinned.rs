//! Page-locked host memory, which a discrete GPU reads and writes directly.

use std::slice;
use std::sync::Arc;

use super::Context;
use super::driver::{DriverResult, RawBuffer, RawEvent, RawQueue};

/// A pinned buffer that stays mapped.
pub(super) struct Slot {
    buffer: RawBuffer,
    mapper: RawQueue,
    pub start: *mut u8,
    bytes: usize,
    /// The transfer that last used it.
    pub transfer: Option<Arc<RawEvent>>,
}

// SAFETY: the mapping belongs to the slot, not to the thread that made it.
unsafe impl Send for Slot {}

impl Slot {
    pub fn new(context: &Context, bytes: usize) -> DriverResult<Self> {
        let buffer = RawBuffer::pinned(context.raw(), bytes)?;
        let mapper = RawQueue::new(context.raw(), context.device().raw, false)?;
        let start = mapper.map(&buffer, bytes)?;
        // SAFETY: the mapping is `bytes` long. Zeroing makes it valid as a slice.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self { buffer, mapper, start, bytes, transfer: None })
    }

    /// The slot's memory, once the device has finished with it.
    pub fn reclaim(&mut self) -> DriverResult<&mut [u8]> {
        self.transfer.take().map_or(Ok(()), |transfer| transfer.wait())?;
        // SAFETY: the mapping is alive, initialised, and no longer used by the device.
        Ok(unsafe { slice::from_raw_parts_mut(self.start, self.bytes) })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: the context has drained its transfers, and the pointer goes with the slot.
        let unmapping = unsafe { self.mapper.unmap(&self.buffer, self.start) };
        if let Err(failure) = unmapping.and_then(|unmapped| unmapped.wait()) {
            log::warn!("unmapping a pinned buffer failed with {}", failure.code_name());
        }
    }
}
