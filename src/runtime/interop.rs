//! Adopting a caller's OpenCL objects and lending ours, as `cl-sys` handles.
//!
//! Adopting takes a reference of our own, so the caller keeps and releases theirs. A lent handle carries no reference:
//! it lives as long as the value that lent it, unless the caller retains it.

use std::sync::Arc;

use cl_sys::{cl_command_queue, cl_context, cl_device_id, cl_event, cl_mem};

use super::driver::{During, RawBuffer, RawContext, RawDevice, RawEvent, RawQueue};
use super::event::Past;
use super::lanes::Lane;
use super::{Access, Allocation, Context, ContextBuilder, Device, Event, Queue, QueueBuilder, lock};
use crate::error::{CallSite, Result};

impl ContextBuilder {
    /// Makes the context over the caller's `context` and one of its devices, in place of any chosen before.
    ///
    /// # Safety
    /// Both handles must be valid, and the device must belong to the context.
    #[track_caller]
    pub unsafe fn adopt(self, context: cl_context, device: cl_device_id) -> Result<Context> {
        let site = CallSite::here("ContextBuilder::adopt");
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { RawContext::retain(context) }.during(site)?;
        self.assemble(raw, Device::describe(RawDevice::from_id(device), site)?, site)
    }
}

impl Context {
    /// Lends the OpenCL context.
    pub fn as_raw(&self) -> cl_context {
        self.raw().0
    }
}

impl Device {
    /// The OpenCL device.
    pub fn as_raw(&self) -> cl_device_id {
        self.raw.0.id()
    }
}

impl QueueBuilder {
    /// Makes a queue that puts all of its work on the caller's in-order `queue`, in line with the caller's own
    /// commands. Nothing then overlaps, and a closed gate holds everything after it.
    ///
    /// # Safety
    /// The handle must be valid.
    #[track_caller]
    pub unsafe fn adopt(self, queue: cl_command_queue) -> Result<Queue> {
        let (site, adopted) = (CallSite::here("QueueBuilder::adopt"), self.build());
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { RawQueue::retain(queue) }.during(site)?;
        let context = adopted.context();
        if !raw.is_in_order_on(context.raw(), context.device().raw).during(site)? {
            return Err(site.invalid("the queue must be in-order, and belong to this context and its device"));
        }
        adopted.with_lanes(|lanes| lanes.all.push(Lane { raw, timestamps: false, is_foreign: true, tail: None }));
        Ok(adopted)
    }
}

impl Queue {
    /// Lends the OpenCL queue, if this one was made by [`QueueBuilder::adopt`]. Other queues have several, and choose
    /// among them.
    pub fn as_raw(&self) -> Option<cl_command_queue> {
        self.with_lanes(|lanes| lanes.all.iter().find(|lane| lane.is_foreign).map(|lane| lane.raw.0))
    }
}

impl Event {
    /// An event that completes with the caller's. Flush the command's own queue, or work that depends on it may not
    /// start.
    ///
    /// # Safety
    /// The handle must be valid, and its command must not fail: drivers hang or crash on a failed dependency.
    #[track_caller]
    pub unsafe fn adopt(context: &Context, event: cl_event) -> Result<Self> {
        let site = CallSite::here("Event::adopt");
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { retain_event(context, event, site) }?;
        Ok(Past::of(context.raw(), &[], site)?.then_hold(raw, site).1)
    }
}

/// # Safety
/// The handle must be valid.
unsafe fn retain_event(context: &Context, event: cl_event, site: CallSite) -> Result<Arc<RawEvent>> {
    // SAFETY: the caller vouches for the handle.
    let raw = unsafe { RawEvent::retain(event) }.during(site)?;
    if !raw.belongs_to(context.raw()).during(site)? {
        return Err(site.invalid("the event belongs to another context"));
    }
    Ok(Arc::new(raw))
}

impl Allocation {
    /// The caller's buffer, which must hold at least `bytes`.
    ///
    /// # Safety
    /// The handle must be valid.
    pub unsafe fn adopt(context: &Context, buffer: cl_mem, bytes: usize, site: CallSite) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { RawBuffer::retain(buffer) }.during(site)?;
        match raw.size_in(context.raw()).during(site)? {
            None => Err(site.invalid("the buffer belongs to another context")),
            Some(size) if size < bytes => {
                Err(site.shape(format!("the buffer has {size} bytes but {bytes} are needed")))
            }
            Some(_) => Ok(Self::foreign(context.pool(), raw)),
        }
    }
}

/// Arrays lent to the caller's own OpenCL code, by a [`Lending`](crate::Lending). Enqueue commands on the
/// [`buffers`](Self::buffers) after [`ready`](Self::ready), then [`give_back`](Self::give_back) the event of the last
/// one. With no arrays, a loan just turns dependencies into a raw event.
#[must_use = "give the loan back, so that later calls follow the work done with it"]
pub struct Loan<'a> {
    queue: Queue,
    accesses: Vec<Access<'a>>,
    marker: (Arc<RawEvent>, Event),
}

impl<'a> Loan<'a> {
    pub(crate) fn new(queue: &Queue, accesses: Vec<Access<'a>>, deps: &[&Event]) -> Result<Self> {
        let (command, event) = queue.submit("loan", &accesses, deps, RawQueue::marker)?;
        Ok(Self { queue: queue.clone(), accesses, marker: (Arc::clone(&command.raw), event) })
    }

    /// Each array's buffer and the offset of its first element there, in bytes, in the order in which they were given.
    pub fn buffers(&self) -> Vec<(cl_mem, usize)> {
        self.accesses.iter().map(|access| (access.allocation.raw.0, access.region.start)).collect()
    }

    /// Completes when the arrays may be used.
    pub fn ready(&self) -> cl_event {
        self.marker.0.0
    }

    /// Records that the caller's work ends with `done`, and returns that as an event.
    ///
    /// # Safety
    /// As for [`Event::adopt`]. The work must follow [`ready`](Self::ready), and use the arrays only as they were lent.
    pub unsafe fn give_back(self, done: cl_event) -> Result<Event> {
        let (context, site) = (self.queue.context(), self.queue.site());
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { retain_event(context, done, site) }?;
        let (command, event) = Past::of(context.raw(), &[&self.marker.1], site)?.then_hold(raw, site);
        let _alone = context.begin_submission();
        for access in &self.accesses {
            lock(&access.allocation.history).record(access.region, access.mode, &command);
        }
        Ok(event)
    }
}
