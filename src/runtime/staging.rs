//! Uploads. Large ones pass through a ring of pinned chunks, which several threads fill while the device drains them.

use std::num::NonZero;
use std::sync::Arc;
use std::{ptr, thread};

use bytemuck::Pod;
use rayon::prelude::*;

use super::driver::{DriverResult, During, RawEvent};
use super::graph::Step;
use super::lanes::transfer_weight;
use super::pinned::Slot;
use super::{Allocation, Context, Event, Pending, Queue, Region, lock};
use crate::error::Result;

const SLOTS: usize = 3;
/// Waking the threads for a slot costs about what copying 4 MiB does.
const SLOT_BYTES: usize = 32 << 20;
/// What one thread copies at a time.
const PIECE_BYTES: usize = 128 << 10;
/// An upload no larger than this skips the ring.
const DIRECT_BYTES: usize = 256 << 10;
/// The host's memory bandwidth runs out near here.
const MAX_THREADS: usize = 16;

/// A context's pinned chunks and the threads that fill them, all made on first use.
#[derive(Default)]
pub(super) struct Ring {
    slots: Vec<Slot>,
    turn: usize,
    threads: Option<rayon::ThreadPool>,
}

impl Ring {
    /// The next slot, with its first `len` elements set by `gather`.
    fn fill<T: Pod + Send>(
        &mut self,
        context: &Context,
        len: usize,
        gather: impl Fn(usize, &mut [T]) + Sync,
    ) -> DriverResult<&mut Slot> {
        let index = self.turn % SLOTS;
        if index == self.slots.len() {
            self.slots.push(Slot::new(context, SLOT_BYTES)?);
        }
        self.turn += 1;
        if self.threads.is_none() {
            let count = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
            self.threads = rayon::ThreadPoolBuilder::new().num_threads(count).build().ok();
        }
        let elements: &mut [T] = bytemuck::cast_slice_mut(&mut self.slots[index].reclaim()?[..len * size_of::<T>()]);
        let piece = PIECE_BYTES / size_of::<T>();
        match &self.threads {
            Some(threads) => {
                threads
                    .install(|| elements.par_chunks_mut(piece).enumerate().for_each(|(i, to)| gather(i * piece, to)));
            }
            None => gather(0, elements),
        }
        Ok(&mut self.slots[index])
    }
}

impl Allocation {
    /// A new allocation of `len` elements. `gather(first, to)` must fill `to` with the elements from `first` on, and is
    /// finished with on return; the transfer itself may still be in flight.
    pub fn upload<T: Pod + Send>(
        queue: &Queue,
        len: usize,
        gather: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Arc<Self>> {
        if queue.recorder.is_some() && len > 0 {
            // Recorded calls may change the array, so each replay starts it from a copy of the values.
            let (values, bytes) = (Self::upload(&queue.with_recorder(None), len, gather)?, len * size_of::<T>());
            let array = Self::new(queue, bytes, &[])?;
            let step = Step::Copy { from: Arc::clone(&values.raw), to: Arc::clone(&array.raw), offset: 0, bytes };
            queue.run_step("upload", step, &[values.read(Region::span(0, bytes)), array.first_write(0, bytes)])?;
            return Ok(array);
        }
        // With no dependencies the memory is idle, so no transfer can be held by a gate while it occupies the ring.
        let allocation = Self::new(queue, len.saturating_mul(size_of::<T>()), &[])?;
        if len * size_of::<T>() > DIRECT_BYTES {
            allocation.upload_through_ring(queue, len, gather)?;
        } else if len > 0 {
            let mut host = vec![T::zeroed(); len];
            gather(0, &mut host);
            // SAFETY: the transfer keeps `host`.
            unsafe { allocation.transfer(queue, 0, bytemuck::cast_slice(&host)) }?.keep_until_ended(host);
        }
        Ok(allocation)
    }

    /// Starts to write the `elements` of `host` from element `offset` on. The result keeps `host`.
    ///
    /// # Safety
    /// The elements must not move when `host` does.
    pub unsafe fn write_from<T: Pod, H: Send + 'static>(
        &self,
        queue: &Queue,
        offset: usize,
        elements: *const [T],
        host: H,
        deps: &[&Event],
    ) -> Result<Pending<H>> {
        let from = ptr::slice_from_raw_parts(elements.cast::<u8>(), elements.len() * size_of::<T>());
        let (start, weight) = (offset * size_of::<T>(), transfer_weight(from.len()));
        let accesses = [self.write(Region::span(start, from.len()))];
        let (command, event) = queue.submit_weighing(weight, "upload", &accesses, deps, |lane, waits| {
            // SAFETY: the `Pending` keeps `host` untouched until the command ends, even if it is dropped or leaked.
            unsafe { lane.write(&self.raw, start, from, waits) }
        })?;
        Ok(Pending::new(event, Some(Arc::clone(&command.raw)), host))
    }

    fn upload_through_ring<T: Pod + Send>(
        &self,
        queue: &Queue,
        len: usize,
        gather: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let (context, chunk) = (queue.context(), SLOT_BYTES / size_of::<T>());
        for first in (0..len).step_by(chunk) {
            let (mut ring, count) = (lock(context.ring()), chunk.min(len - first));
            let slot = ring.fill(context, count, |at, to| gather(first + at, to)).during(queue.site())?;
            let filled = ptr::slice_from_raw_parts(slot.start, count * size_of::<T>());
            // SAFETY: the slot waits for this transfer before it is filled again, and the context before it is freed.
            slot.transfer = Some(unsafe { self.transfer(queue, first * size_of::<T>(), filled) }?);
        }
        Ok(())
    }

    /// # Safety
    /// `from` must stay alive and unchanged until the returned event ends.
    unsafe fn transfer(&self, queue: &Queue, offset: usize, from: *const [u8]) -> Result<Arc<RawEvent>> {
        let (command, _) = queue.submit("upload", &[self.first_write(offset, from.len())], &[], |lane, waits| {
            // SAFETY: the caller keeps the host memory.
            unsafe { lane.write(&self.raw, offset, from, waits) }
        })?;
        Ok(Arc::clone(&command.raw))
    }
}
