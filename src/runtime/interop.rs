//! Adopting a caller's OpenCL objects and lending ours, as `cl-sys` handles.
//!
//! Adopting takes a reference of our own, so the caller keeps and releases theirs. A lent handle carries no reference:
//! it lives as long as the value that lent it, unless the caller retains it.

use std::mem::ManuallyDrop;
use std::sync::Arc;

// The two sets are the same types. Naming `cl-sys` makes the linker want libOpenCL.so, so it is optional.
#[cfg(feature = "interop")]
pub(crate) use cl_sys::{cl_command_queue, cl_context, cl_device_id, cl_event, cl_mem};
#[cfg(not(feature = "interop"))]
pub(crate) use opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_event, cl_mem};

use super::command::Past;
use super::driver::{During, RawBuffer, RawContext, RawDevice, RawEvent, RawQueue};
use super::lanes::Lane;
use super::{
    Access, Allocation, Buffer, BufferRequest, Context, ContextBuilder, Device, Event, Queue, QueueBuilder, lock,
};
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
        self.assemble(raw, true, Device::describe(RawDevice::from_id(device), site)?, site)
    }

    /// As [`adopt`](Self::adopt), with the context and the device of the caller's `queue`. [`QueueBuilder::adopt`] then
    /// takes the queue itself.
    ///
    /// # Safety
    /// The handle must be valid.
    #[track_caller]
    pub unsafe fn adopt_from_queue(self, queue: cl_command_queue) -> Result<Context> {
        let site = CallSite::here("ContextBuilder::adopt_from_queue");
        // SAFETY: the caller vouches for the handle, and a queue keeps its context alive.
        unsafe {
            let (context, device) = RawQueue::retain(queue).and_then(|queue| queue.home()).during(site)?;
            self.adopt(context, device)
        }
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
        Ok(adopted.confined_to(raw))
    }

    /// As [`adopt`](Self::adopt), on a new in-order OpenCL queue, which [`Queue::as_raw`] lends.
    #[track_caller]
    pub fn build_in_order(self) -> Result<Queue> {
        let (site, queue) = (CallSite::here("QueueBuilder::build_in_order"), self.build());
        let raw = RawQueue::new(queue.context().raw(), queue.context().device().raw, queue.takes_times());
        Ok(queue.confined_to(raw.during(site)?))
    }
}

impl Queue {
    fn confined_to(self, raw: RawQueue) -> Self {
        self.with_lanes(|lanes| lanes.all.push(Lane::new(raw, false, true)));
        self
    }

    /// Lends the OpenCL queue, if this one was made by [`QueueBuilder::adopt`] or [`QueueBuilder::build_in_order`].
    /// Other queues have several, and choose among them.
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

    /// An OpenCL event that completes with this one. Unlike a lent handle, it carries a reference, which the caller
    /// must release. It may enqueue a marker on `queue`.
    #[track_caller]
    pub fn to_raw(&self, queue: &Queue) -> Result<cl_event> {
        let queue = &queue.call("Event::to_raw");
        let command = match &Past::of(queue.context().raw(), &[self], queue.site())?.commands[..] {
            [only] => Arc::clone(only),
            _ => queue.submit("marker", &[], &[self], RawQueue::marker)?.0,
        };
        // SAFETY: the command holds the event.
        let retained = unsafe { RawEvent::retain(command.raw.0) }.during(queue.site())?;
        Ok(ManuallyDrop::new(retained).0)
    }
}

impl BufferRequest<'_> {
    /// Lends the OpenCL context that the buffer must belong to.
    pub fn raw_context(&self) -> cl_context {
        self.context.0
    }

    /// The caller's `buffer` or sub-buffer, as an answer.
    ///
    /// # Safety
    /// The handle must be valid. Kernels must be able to read and write the memory, which must be aligned as the
    /// driver's own is, and nothing else may use it until it is [released](crate::Allocator::release).
    pub unsafe fn adopt(&self, buffer: cl_mem) -> Result<Buffer> {
        // SAFETY: the caller vouches for the handle.
        let (raw, bytes) = unsafe { retain_buffer(self.context, buffer, self.at) }?;
        Ok(Buffer { raw: Arc::new(raw), context: Arc::clone(self.context), bytes })
    }
}

impl Buffer {
    /// Lends the OpenCL buffer.
    pub fn as_raw(&self) -> cl_mem {
        self.raw.0
    }
}

/// The buffer, and its size.
///
/// # Safety
/// The handle must be valid.
unsafe fn retain_buffer(context: &RawContext, buffer: cl_mem, site: CallSite) -> Result<(RawBuffer, usize)> {
    // SAFETY: the caller vouches for the handle.
    let raw = unsafe { RawBuffer::retain(buffer) }.during(site)?;
    let bytes =
        raw.size_in(context).during(site)?.ok_or_else(|| site.invalid("the buffer belongs to another context"))?;
    Ok((raw, bytes))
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
    /// The caller's buffer, and its size.
    ///
    /// # Safety
    /// The handle must be valid.
    pub unsafe fn adopt(context: &Context, buffer: cl_mem, site: CallSite) -> Result<(Self, usize)> {
        // SAFETY: the caller vouches for the handle.
        let (raw, bytes) = unsafe { retain_buffer(context.raw(), buffer, site) }?;
        Ok((Self::foreign(context.pool(), raw), bytes))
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
        self.accesses.iter().map(|access| (access.allocation.raw.0, access.region.start())).collect()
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
