//! Reading device memory back.

use std::ptr;
use std::sync::Arc;

use bytemuck::Pod;

use super::driver::{During, RawQueue};
use super::hazards::Mode;
use super::lanes::transfer_weight;
use super::pinned::Slot;
use super::{Allocation, Event, Pending, Queue, Region};
use crate::error::{CallSite, Error, Result};

const MAILBOX_BYTES: usize = 1 << 20;

impl Allocation {
    /// Starts to read `len` elements from element `offset` into host memory that the result owns.
    pub fn download<T: Pod + Send>(
        &self,
        queue: &Queue,
        offset: usize,
        len: usize,
        deps: &[&Event],
    ) -> Result<Pending<Vec<T>>> {
        queue.refuse_recording()?;
        let mut host = host_vec::<T>(len, queue.site())?;
        if len == 0 {
            return Ok(Pending::ready_after(queue.after(deps)?, host));
        }
        // SAFETY: the elements are on the heap.
        unsafe { self.read_into(queue, offset, ptr::from_mut(&mut host[..]), host, deps) }
    }

    /// Starts to read from element `offset` on into the `elements` of `host`, which the result keeps.
    ///
    /// # Safety
    /// The elements must not move when `host` does.
    pub unsafe fn read_into<T: Pod, H: Send + 'static>(
        &self,
        queue: &Queue,
        offset: usize,
        elements: *mut [T],
        host: H,
        deps: &[&Event],
    ) -> Result<Pending<H>> {
        let to = ptr::slice_from_raw_parts_mut(elements.cast::<u8>(), elements.len() * size_of::<T>());
        let (start, weight) = (offset * size_of::<T>(), transfer_weight(to.len()));
        let accesses = [self.read(Region::span(start, to.len()))];
        let (command, event) = queue.submit_weighing(weight, "download", &accesses, deps, |lane, waits| {
            // SAFETY: the `Pending` keeps `host` untouched until the command ends, even if it is dropped or leaked.
            unsafe { lane.read(&self.raw, start, to, waits) }
        })?;
        Ok(Pending::new(event, Some(Arc::clone(&command.raw)), host))
    }

    /// As [`Self::download`], and waits. A small read lands in the context's pinned mailbox if that is free, which
    /// spares a discrete GPU's driver a copy on a thread of its own: about 50 µs on an H100.
    pub fn fetch<T: Pod + Send>(&self, queue: &Queue, offset: usize, len: usize, deps: &[&Event]) -> Result<Vec<T>> {
        let (context, site, bytes) = (queue.context(), queue.site(), len * size_of::<T>());
        // The mailbox must not be left to a read that cannot be waited for.
        let read = self.read(Region::span(offset * size_of::<T>(), bytes));
        queue.refuse_waiting_in_task(&[read], deps)?;
        let is_small = (1..=MAILBOX_BYTES).contains(&bytes) && !context.reads_host_memory();
        let Some(mut mailbox) = is_small.then(|| context.mailbox().try_lock().ok()).flatten() else {
            return self.download(queue, offset, len, deps)?.wait();
        };
        let slot = match &mut *mailbox {
            Some(slot) => slot,
            none => none.insert(Slot::new(context, MAILBOX_BYTES).during(site)?),
        };
        let (start, to) = (offset * size_of::<T>(), ptr::slice_from_raw_parts_mut(slot.start, bytes));
        let (_, event) = queue.submit("download", &[read], deps, |lane, waits| {
            // SAFETY: the mailbox stays locked until the command has ended.
            unsafe { lane.read(&self.raw, start, to, waits) }
        })?;
        event.wait()?;
        Ok(bytemuck::pod_collect_to_vec(&slot.reclaim().during(site)?[..bytes]))
    }

    /// `len` elements from element `offset`, once every write so far has ended. For callers that have no queue.
    pub fn snapshot<T: Pod>(&self, offset: usize, len: usize, site: CallSite) -> Result<Vec<T>> {
        self.wait_for_conflicts(Mode::Read)?;
        let mut host = host_vec::<T>(len, site)?;
        if len > 0 {
            let lane = RawQueue::new(&self.pool.context, self.pool.device.raw, false).during(site)?;
            // SAFETY: the wait ends the command before `host` is used or dropped.
            let read =
                unsafe { lane.read(&self.raw, offset * size_of::<T>(), bytemuck::cast_slice_mut(&mut host), &[]) };
            read.and_then(|event| event.wait()).during(site)?;
        }
        Ok(host)
    }
}

pub(crate) fn host_vec<T: Pod>(len: usize, at: CallSite) -> Result<Vec<T>> {
    let refuse = |()| Error::OutOfMemory {
        requested: len.saturating_mul(size_of::<T>()),
        reason: "host memory is full".into(),
        at,
    };
    bytemuck::allocation::try_zeroed_vec(len).map_err(refuse)
}
