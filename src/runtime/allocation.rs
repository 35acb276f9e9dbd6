//! Device memory in use: allocating it and initialising it.

use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use super::allocator::Lease;
use super::clock::Clock;
use super::driver::{During, RawBuffer};
use super::graph::Step;
use super::hazards::{History, Mode};
use super::pool::{Block, Pool};
use super::{Event, Queue, Region, lock};
use crate::error::Result;

/// One buffer. Dropping it never blocks: a pooled one goes back with its unfinished accesses on record.
pub(crate) struct Allocation {
    pub(super) raw: Arc<RawBuffer>,
    pub(super) history: Mutex<History>,
    pub(super) pool: Arc<Pool>,
    /// The pool's block and its size, or `None` for memory that is someone else's.
    pooled: Option<(Lease, usize)>,
    /// Empty if the memory is only borrowed.
    this: Weak<Self>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some((lease, bytes)) = self.pooled.take() {
            let history = std::mem::take(&mut *lock(&self.history));
            self.pool.give_back(lease, bytes, history);
        }
    }
}

/// A command's use of part of an allocation.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub allocation: &'a Allocation,
    pub region: Region,
    pub(super) mode: Mode,
}

impl Access<'_> {
    pub fn overlaps(&self, other: &Self) -> bool {
        ptr::eq(self.allocation, other.allocation) && self.region.overlaps(other.region)
    }
}

impl Allocation {
    /// Dirty memory, for commands that come after `deps`.
    pub fn new(queue: &Queue, requested: usize, deps: &[&Event]) -> Result<Arc<Self>> {
        let after = queue.order([], deps)?.clock;
        let allocation = match &queue.recorder {
            None => Self::take(queue, requested, &after)?,
            Some(recorder) => {
                let reused = lock(&recorder.0).reuse(requested);
                let adopt = |made: &_| lock(&recorder.0).adopt(made);
                reused.map_or_else(|| Self::take(queue, requested, &after).inspect(adopt), Ok)?
            }
        };
        // Nothing would ever follow an empty array's fill, so its block could not be used again during the call.
        if queue.context().poisons_memory() && requested > 0 {
            allocation.initialise(queue, u32::MAX, allocation.capacity() / 4 * 4)?;
        }
        Ok(allocation)
    }

    fn take(queue: &Queue, requested: usize, after: &Clock) -> Result<Arc<Self>> {
        let pool = Arc::clone(queue.context().pool());
        let Block { lease, bytes, history, .. } = pool.take(requested, after, queue.began(), queue.site())?;
        let (raw, history) = (Arc::clone(&lease.raw), Mutex::new(history));
        Ok(Self { raw, history, pool, pooled: Some((lease, bytes)), this: Weak::new() }.shared())
    }

    pub(super) fn foreign(pool: &Arc<Pool>, raw: RawBuffer) -> Self {
        Self { raw: Arc::new(raw), history: Mutex::default(), pool: Arc::clone(pool), pooled: None, this: Weak::new() }
    }

    pub fn shared(mut self) -> Arc<Self> {
        Arc::new_cyclic(|this| {
            self.this = this.clone();
            self
        })
    }

    /// A handle that keeps it alive, unless it is only borrowed.
    pub fn handle(&self) -> Option<Arc<Self>> {
        self.this.upgrade()
    }

    /// Whether it is the host's own memory, which only kernels may read.
    pub fn is_borrowed(&self) -> bool {
        self.this.strong_count() == 0
    }

    /// The size of the pool's block.
    pub(super) fn capacity(&self) -> usize {
        self.pooled.as_ref().map_or(0, |&(_, bytes)| bytes)
    }

    /// Runs `work` on a read-only buffer over host memory, and waits for every command that used it, however `work`
    /// ends.
    ///
    /// # Safety
    /// The `bytes` from `start` must stay allocated during the call, and those that `work` reads unchanged.
    pub unsafe fn with_host_memory<R>(
        queue: &Queue,
        start: *const u8,
        bytes: usize,
        work: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        struct Borrowed(Allocation);
        impl Drop for Borrowed {
            fn drop(&mut self) {
                // A failed command has ended too, and its event reports the failure.
                let _ = self.0.wait_for_conflicts(Mode::Write);
            }
        }
        queue.refuse_recording()?;
        // SAFETY: `Borrowed` outwaits the commands, and `work` cannot keep the allocation.
        let raw = unsafe { RawBuffer::over_host(queue.context().raw(), start, bytes) }.during(queue.site())?;
        work(&Borrowed(Self::foreign(queue.context().pool(), raw)).0)
    }

    pub fn read(&self, region: Region) -> Access<'_> {
        Access { allocation: self, region, mode: Mode::Read }
    }

    pub fn write(&self, region: Region) -> Access<'_> {
        Access { allocation: self, region, mode: Mode::Write }
    }

    pub(super) fn first_write(&self, start: usize, bytes: usize) -> Access<'_> {
        Access { allocation: self, region: Region::span(start, bytes), mode: Mode::Initialise }
    }

    /// Sets the first `bytes` of a new allocation to copies of `word`.
    pub fn initialise(&self, queue: &Queue, word: u32, bytes: usize) -> Result<()> {
        /// NVIDIA's fill goes wrong past a buffer's 2³¹st word, so whatever lies beyond this many bytes is copied.
        const FILLED: usize = 1 << 30;

        for start in (0..bytes).step_by(FILLED) {
            let (buffer, bytes) = (Arc::clone(&self.raw), FILLED.min(bytes - start));
            let step = match start {
                0 => Step::Fill { buffer, word, bytes },
                _ => Step::Copy { from: Arc::clone(&buffer), to: buffer, offset: start, bytes },
            };
            queue.run_step("fill", step, &[self.first_write(0, start + bytes)])?;
        }
        Ok(())
    }

    /// Lets later commands follow the writes made so far without declaring it. For constructors that run kernels.
    pub fn count_writes_as_initialisation(&self) {
        lock(&self.history).change_owner();
    }

    /// Waits for all of them, even after one has failed.
    pub(super) fn wait_for_conflicts(&self, mode: Mode) -> Result<()> {
        let commands = lock(&self.history).conflicts(mode);
        let outcomes: Vec<Result<()>> =
            commands.iter().map(|command| command.raw.wait().during(command.site)).collect();
        outcomes.into_iter().collect()
    }
}
