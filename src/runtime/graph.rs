//! Calls that are recorded once and replayed many times.

use std::collections::HashMap;
use std::fmt;
use std::mem::replace;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::driver::{DriverResult, RawBuffer, RawEvent, RawQueue};
use super::hazards::Mode;
use super::kernel::Kernel;
use super::merge::{Mergeable, merged};
use super::pool::Pool;
use super::recorder::{Draw, Recorder, Recording, Varying};
use super::{Access, Allocation, Event, Queue, Region, lock};
use crate::error::{CallSite, Result};

/// Something to enqueue, that owns all that it needs.
#[derive(Clone)]
pub(super) enum Step {
    Launch {
        kernel: Arc<Kernel>,
        global: [usize; 3],
        local: [usize; 3],
        varying: Option<Varying>,
    },
    Fill {
        buffer: Arc<RawBuffer>,
        word: u32,
        bytes: usize,
    },
    /// Of the first `bytes`, to `offset`.
    Copy {
        from: Arc<RawBuffer>,
        to: Arc<RawBuffer>,
        offset: usize,
        bytes: usize,
    },
}

impl Step {
    /// # Safety
    /// A kernel must be sound on its arguments, and no other thread may be using it.
    pub unsafe fn enqueue(&self, lane: &RawQueue, waits: &[&RawEvent]) -> DriverResult<RawEvent> {
        match self {
            // SAFETY: the caller vouches for the kernel.
            Self::Launch { kernel, global, local, .. } => unsafe { lane.launch(&kernel.raw, global, local, waits) },
            Self::Fill { buffer, word, bytes } => lane.fill(buffer, *word, *bytes, waits),
            Self::Copy { from, to, offset, bytes } => lane.copy(from, to, *offset, *bytes, waits),
        }
    }

    /// # Safety
    /// As for [`Self::enqueue`].
    unsafe fn enqueue_unwatched(&self, lane: &RawQueue, waits: &[&RawEvent]) -> DriverResult<()> {
        match self {
            // SAFETY: the caller vouches for the kernel.
            Self::Launch { kernel, global, local, .. } => unsafe {
                lane.launch_unwatched(&kernel.raw, global, local, waits)
            },
            Self::Fill { buffer, word, bytes } => lane.fill_unwatched(buffer, *word, *bytes, waits),
            Self::Copy { from, to, offset, bytes } => lane.copy_unwatched(from, to, *offset, *bytes, waits),
        }
    }
}

pub(super) struct Node {
    pub name: String,
    pub site: CallSite,
    pub step: Step,
    pub mergeable: Option<Mergeable>,
}

/// A graph's use of an allocation.
pub(super) struct Use {
    pub allocation: Arc<Allocation>,
    pub reads: Vec<Region>,
    pub writes: Vec<Region>,
    /// Whether only the graph has it. Replays then take turns with it unasked.
    pub is_private: bool,
}

impl Use {
    fn make_private(&mut self) {
        self.is_private = true;
        if !self.writes.is_empty() {
            self.writes = Vec::from_iter(self.writes.iter().chain(&self.reads).copied().reduce(Region::hull));
        }
    }

    fn accesses(&self) -> impl Iterator<Item = Access<'_>> {
        let write = if self.is_private { Mode::Initialise } else { Mode::Write };
        let reads = self.reads.iter().filter(|&&read| !self.writes.iter().any(|write| write.contains(read)));
        let parts =
            reads.map(|region| (region, Mode::Read)).chain(self.writes.iter().map(move |region| (region, write)));
        parts.map(|(&region, mode)| Access { allocation: &self.allocation, region, mode })
    }
}

/// Calls that were recorded once, to be replayed many times for less than it costs to make them. Their checks, plans
/// and workspace are made while recording, and a replay gives the same bits as the calls would.
///
/// A graph keeps its arrays alive, and reads them as they are at each replay. Host numbers are fixed, so keep whatever
/// changes in a [`Scalar`](crate::Scalar). Any thread may replay it, on any queue of its context.
///
/// ```
/// use clflow::{Graph, Queue, Vector, blas, ndarray::array};
///
/// let queue = Queue::new()?;
/// let (x, mut y) = (Vector::from_ndarray(&queue, &[1.0_f32, 2.0])?, Vector::zeros(&queue, 2)?);
/// let step = Graph::record(&queue, |queue| {
///     blas::scale(queue, 2.0, &mut y, &[])?;
///     blas::axpy(queue, 1.0, &x, &mut y, &[])
/// })?;
/// for _ in 0..3 {
///     step.replay(&queue, &[])?;
/// }
/// assert_eq!(y.to_ndarray(&queue, &[])?, array![7.0, 14.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
pub struct Graph {
    pool: Arc<Pool>,
    nodes: Vec<Node>,
    /// The same work in fewer launches.
    merged: Vec<Node>,
    uses: Vec<Use>,
    after: Event,
    draws: HashMap<[u64; 2], Range<u64>>,
    work: f64,
    replays: AtomicU64,
}

impl Graph {
    /// Records the calls that `calls` makes with the queue that it is lent. Nothing runs, and what it returns is
    /// dropped.
    ///
    /// A replay runs them one after another, so they need no dependencies on each other. One on an event from outside
    /// holds for every replay. An array that they make gets its values at each replay, and holds anything before the
    /// first. Each replay draws the random numbers that repeating the calls would, without moving the
    /// [`Generator`](crate::random::Generator) again: give a graph a generator of its own.
    ///
    /// It is an error to wait, download, fit, start a transfer or a host task, or replay a graph with that queue.
    #[track_caller]
    pub fn record<R>(queue: &Queue, calls: impl FnOnce(&Queue) -> Result<R>) -> Result<Self> {
        let own = &queue.call("Graph::record");
        own.refuse_recording()?;
        let recorder = Arc::new(Recorder::default());
        let outcome = calls(&queue.with_recorder(Some(Arc::clone(&recorder)))).map(drop);
        let Recording { nodes, mut uses, mut after, draws, work, .. } =
            replace(&mut *lock(&recorder.0), Recording::ended());
        uses.iter_mut().filter(|it| Arc::strong_count(&it.allocation) == 1).for_each(Use::make_private);
        after.is_recorded = false;
        let (pool, after) = (Arc::clone(queue.context().pool()), after.into_event());
        let merged = outcome.and_then(|()| merged(own, &nodes, &mut uses))?;
        Ok(Self { pool, nodes, merged, uses, after, draws, work, replays: AtomicU64::new(0) })
    }

    /// The number of kernel launches, fills and copies in a replay. Small elementwise calls in a row, such as `axpy`
    /// and `scale`, share a launch.
    pub fn launches(&self) -> usize {
        self.merged.len()
    }

    /// Runs the calls after `deps`, without waiting. For hazards they are one call, which uses all of their arrays.
    #[track_caller]
    pub fn replay(&self, queue: &Queue, deps: &[&Event]) -> Result<Event> {
        let queue = &queue.call("replay");
        queue.refuse_recording()?;
        if !Arc::ptr_eq(&self.pool, queue.context().pool()) {
            return Err(queue.site().invalid("the graph belongs to another context; record it again with this one"));
        }
        let accesses: Vec<Access<'_>> = self.uses.iter().flat_map(Use::accesses).collect();
        let ready = queue.order(&accesses, &[deps, &[&self.after]].concat())?.into_event();
        queue.paced(
            || self.work,
            || {
                let replay = self.replays.fetch_add(1, Ordering::Relaxed);
                // A trace needs every launch's times.
                let mut series = if queue.is_tracing() { self.nodes.chunks(1) } else { self.merged.chunks(usize::MAX) };
                series.try_fold(ready, |ready, nodes| self.submit(queue, nodes, replay, &accesses, &ready))
            },
        )
    }

    fn submit(
        &self,
        queue: &Queue,
        nodes: &[Node],
        replay: u64,
        accesses: &[Access<'_>],
        ready: &Event,
    ) -> Result<Event> {
        let queue = &queue.serving(if queue.is_tracing() { nodes[0].site } else { queue.site() });
        // SAFETY: a context's submissions run one at a time, and each launch was vouched for when it was recorded.
        queue.submit_series(&nodes[0].name, nodes.len(), accesses, &[ready], |lane, index, waits, is_last| unsafe {
            let step = &nodes[index].step;
            if let Step::Launch { kernel, varying: Some(varying), .. } = step {
                match *varying {
                    Varying::Step(number) => kernel.set_value(0, &number.to_ne_bytes()),
                    Varying::Draw(draw) => kernel.set_value(draw.index, bytemuck::bytes_of(&self.place(draw, replay))),
                }?;
            }
            if is_last {
                step.enqueue(lane, waits).map(Some)
            } else {
                step.enqueue_unwatched(lane, waits).map(|()| None)
            }
        })
    }

    /// Where `draw` starts after so many earlier replays.
    fn place(&self, Draw { place: [seed, stream, position], .. }: Draw, replays: u64) -> [u64; 3] {
        let each = self.draws.get(&[seed, stream]).map_or(0, |drawn| drawn.end - drawn.start);
        [seed, stream, position.wrapping_add(replays.wrapping_mul(each))]
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("launches", &self.launches()).finish_non_exhaustive()
    }
}
