//! A graph in the making: its steps, and the arrays and events that they need.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::command::Past;
use super::graph::{Node, Step, Use};
use super::hazards::Mode;
use super::kernel::Kernel;
use super::{Access, Allocation, Context, Event, Queue, Region, lock};
use crate::error::{CallSite, Result};

/// A launch's share of a stream of random numbers.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    /// Of the argument that holds `place`.
    pub index: usize,
    /// The seed, the stream and the position.
    pub place: [u64; 3],
    pub blocks: u64,
}

/// The argument of a recorded launch that is set at each replay.
#[derive(Clone, Copy)]
pub(super) enum Varying {
    /// The first one, which tells apart the launches that share a kernel object.
    Step(i64),
    Draw(Draw),
}

/// What makes two launches able to share a kernel object: the kernel and buffers, the values, and whether one varies.
type KernelKey = (Vec<usize>, Vec<u8>, bool);

#[derive(Default)]
pub(super) struct Recorder(pub Mutex<Recording>);

#[derive(Default)]
pub(super) struct Recording {
    pub nodes: Vec<Node>,
    pub uses: Vec<Use>,
    /// The index in `uses`, by the allocation's address.
    indices: HashMap<usize, usize>,
    /// The indices in `uses` of the allocations made while recording.
    made: Vec<usize>,
    kernels: HashMap<KernelKey, Arc<Kernel>>,
    /// The events from outside that recorded calls depend on.
    pub after: Past,
    /// The positions drawn from, by seed and stream.
    pub draws: HashMap<[u64; 2], Range<u64>>,
    pub work: f64,
    has_ended: bool,
}

impl Recorder {
    /// The past of a recorded call.
    pub fn follow(&self, context: &Context, deps: &[&Event], site: CallSite) -> Result<Past> {
        let mut past = Past::of_any(context.raw(), deps, site)?;
        let mut recording = lock(&self.0);
        if recording.has_ended {
            return Err(site.invalid("the queue was lent to record a graph, and the recording has ended"));
        }
        deps.iter().try_for_each(|event| recording.after.absorb(event, site))?;
        past.is_recorded = true;
        Ok(past)
    }
}

impl Recording {
    /// Beyond this many parts of one array, a graph is taken to use all that lies between them.
    const MOST_PARTS: usize = 64;

    pub fn ended() -> Self {
        Self { has_ended: true, ..Self::default() }
    }

    pub fn kernel(&mut self, key: KernelKey, make: impl FnOnce() -> Result<Kernel>) -> Result<Arc<Kernel>> {
        if let Some(kernel) = self.kernels.get(&key) {
            return Ok(Arc::clone(kernel));
        }
        Ok(Arc::clone(self.kernels.entry(key).or_insert(Arc::new(make()?))))
    }

    pub fn push(&mut self, name: &str, site: CallSite, step: Step, accesses: &[Access<'_>], work: f64) -> Result<()> {
        for access in accesses {
            let borrowed = || site.invalid("a graph cannot keep host memory; upload the data first");
            let index = self.keep(access.allocation.handle().ok_or_else(borrowed)?);
            let Use { reads, writes, .. } = &mut self.uses[index];
            add_part(if access.mode == Mode::Read { reads } else { writes }, access.region);
        }
        if let Step::Launch {
            varying: Some(Varying::Draw(Draw { place: [seed, stream, first], blocks, .. })), ..
        } = step
        {
            let drawn = self.draws.entry([seed, stream]).or_insert(first..first);
            *drawn = drawn.start.min(first)..drawn.end.max(first.saturating_add(blocks));
        }
        self.nodes.push(Node { name: name.into(), site, step, mergeable: None });
        self.work += work;
        Ok(())
    }

    fn keep(&mut self, allocation: Arc<Allocation>) -> usize {
        *self.indices.entry(Arc::as_ptr(&allocation).addr()).or_insert_with(|| {
            self.uses.push(Use { allocation, reads: Vec::new(), writes: Vec::new(), is_private: false });
            self.uses.len() - 1
        })
    }

    /// Notes memory that later calls of the recording may have again, once its owner has dropped it.
    pub fn adopt(&mut self, allocation: &Arc<Allocation>) {
        let index = self.keep(Arc::clone(allocation));
        self.made.push(index);
    }

    /// Memory of `bytes`, or up to twice as much, that earlier calls of the recording have finished with.
    pub fn reuse(&self, bytes: usize) -> Option<Arc<Allocation>> {
        let fits = |it: &Allocation| (bytes..=bytes.saturating_mul(2).max(256)).contains(&it.capacity());
        let mut made = self.made.iter().rev().map(|&index| &self.uses[index].allocation);
        made.find(|allocation| Arc::strong_count(allocation) == 1 && fits(allocation)).cloned()
    }
}

fn add_part(parts: &mut Vec<Region>, part: Region) {
    if part.bytes() > 0 && !parts.iter().any(|known| known.contains(part)) {
        parts.retain(|known| !part.contains(*known));
        parts.push(part);
    }
    if parts.len() > Recording::MOST_PARTS {
        *parts = vec![parts.iter().copied().fold(part, Region::hull)];
    }
}

impl Queue {
    /// Enqueues a fill or a copy that initialises an array, or records it.
    pub(super) fn run_step(&self, name: &str, step: Step, accesses: &[Access<'_>]) -> Result<()> {
        let Some(recorder) = &self.recorder else {
            // SAFETY: neither is a launch.
            return self.submit(name, accesses, &[], |lane, waits| unsafe { step.enqueue(lane, waits) }).map(drop);
        };
        self.order(accesses, &[])?;
        lock(&recorder.0).push(name, self.site(), step, accesses, 0.0)
    }
}
