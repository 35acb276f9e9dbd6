//! The caching pool that all device memory comes from.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::clock::Clock;
use super::driver::{RawBuffer, RawContext};
use super::hazards::History;
use super::{Device, lock};
use crate::error::{CallSite, Error, Result};

/// A context's device memory: arrays and workspace, but not the pinned ring that uploads pass through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Bytes in use.
    pub live_bytes: usize,
    /// The most that `live_bytes` has been since the last [`reset_peak_memory`](crate::Context::reset_peak_memory).
    pub peak_bytes: usize,
    /// Bytes freed and kept for reuse.
    pub cached_bytes: usize,
    /// How many buffers have been requested from the driver.
    pub driver_allocations: u64,
}

/// A buffer, with the accesses to it that may be unfinished.
pub(super) struct Block {
    pub raw: Arc<RawBuffer>,
    pub bytes: usize,
    pub history: History,
}

pub(super) struct Pool {
    pub context: Arc<RawContext>,
    pub device: Device,
    limit: Option<usize>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Freed blocks by size, oldest first.
    cache: BTreeMap<usize, VecDeque<Block>>,
    usage: MemoryUsage,
}

impl Pool {
    /// Blocks tried at each end of a size's list: the newest are likeliest to precede the caller, the oldest to be
    /// done.
    const CANDIDATES: usize = 4;

    pub fn new(context: Arc<RawContext>, device: Device, limit: Option<usize>) -> Self {
        Self { context, device, limit, state: Mutex::default() }
    }

    /// A block of at least `requested` bytes, for work that comes after `clock`.
    pub fn take(&self, requested: usize, clock: &Clock, at: CallSite) -> Result<Block> {
        let refuse = |reason: String| Error::OutOfMemory { requested, reason, at };
        let largest = self.device.profile().max_allocation_bytes;
        if requested > largest {
            return Err(refuse(format!("the device's largest allocation is {largest} bytes")));
        }
        let bytes = size_class(requested).min(largest);
        let mut state = lock(&self.state);
        let (live, limit) = (state.usage.live_bytes, self.limit.unwrap_or(usize::MAX));
        if live + bytes > limit {
            return Err(refuse(format!("{live} bytes of the context's limit of {limit} are in use")));
        }
        let block = match state.reuse(bytes, clock) {
            Some(block) => block,
            None => {
                state.shrink_cache_to(limit - live - bytes);
                let retry = |_| {
                    state.shrink_cache_to(0);
                    RawBuffer::new(&self.context, bytes)
                };
                let raw = RawBuffer::new(&self.context, bytes).or_else(retry).map_err(|failure| {
                    if failure.is_out_of_memory() { refuse(failure.code_name().into()) } else { failure.at(at) }
                })?;
                state.usage.driver_allocations += 1;
                Block { raw: Arc::new(raw), bytes, history: History::default() }
            }
        };
        state.usage.live_bytes += bytes;
        state.usage.peak_bytes = state.usage.peak_bytes.max(state.usage.live_bytes);
        Ok(block)
    }

    pub fn give_back(&self, block: Block) {
        let mut state = lock(&self.state);
        state.usage.live_bytes -= block.bytes;
        state.usage.cached_bytes += block.bytes;
        state.cache.entry(block.bytes).or_default().push_back(block);
        // Other programs need the device too.
        state.shrink_cache_to(usize::try_from(self.device.memory_bytes() / 4).unwrap_or(usize::MAX));
    }

    pub fn free_cache(&self) {
        lock(&self.state).shrink_cache_to(0);
    }

    pub fn usage(&self) -> MemoryUsage {
        lock(&self.state).usage
    }

    pub fn reset_peak(&self) {
        let usage = &mut lock(&self.state).usage;
        usage.peak_bytes = usage.live_bytes;
    }
}

impl State {
    fn reuse(&mut self, bytes: usize, clock: &Clock) -> Option<Block> {
        let blocks = self.cache.get_mut(&bytes)?;
        let (newest, oldest) =
            ((0..blocks.len()).rev().take(Pool::CANDIDATES), (0..blocks.len()).take(Pool::CANDIDATES));
        let index = newest.chain(oldest).find(|&index| blocks[index].history.is_free_after(clock))?;
        let mut block = blocks.remove(index)?;
        block.history.change_owner();
        self.usage.cached_bytes -= bytes;
        Some(block)
    }

    /// Releases the largest blocks first. The driver keeps a released buffer until its commands end.
    fn shrink_cache_to(&mut self, bytes: usize) {
        while self.usage.cached_bytes > bytes
            && let Some(mut largest) = self.cache.last_entry()
        {
            match largest.get_mut().pop_front() {
                Some(block) => self.usage.cached_bytes -= block.bytes,
                None => drop(largest.remove()),
            }
        }
    }
}

/// Rounds up by at most an eighth, and at most 2 MiB, so that nearly equal requests share blocks.
fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).clamp(256, 2 << 20);
    bytes.max(1).next_multiple_of(step)
}
