//! The caching pool that all device memory comes from.
//!
//! An allocator is the caller's code, so it is never called with the pool locked.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::allocator::{Allocator, BufferRequest, Lease};
use super::clock::Clock;
use super::driver::RawContext;
use super::hazards::{History, Mode};
use super::pressure::{self, Busy, Growth};
use super::{Device, DeviceKind, lock};
use crate::error::{CallSite, Result};

/// A context's device memory: arrays and workspace, but not the pinned host memory that transfers pass through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Bytes in use.
    pub live_bytes: usize,
    /// Bytes freed that unfinished work still uses. Those kept for reuse count in `cached_bytes` too.
    pub pending_bytes: usize,
    /// The most that `live_bytes` has been since the last [`reset_peak_memory`](crate::Context::reset_peak_memory),
    /// together with what earlier calls had pending whenever the pool grew.
    pub peak_bytes: usize,
    /// Bytes freed and kept for reuse.
    pub cached_bytes: usize,
    /// How many buffers the pool has had from the driver or the [`Allocator`].
    pub allocations: u64,
}

/// A moment in a pool's life: how many blocks had been given back by then.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(u64);

/// A buffer, with the accesses to it that may be unfinished.
pub(super) struct Block {
    pub lease: Lease,
    pub bytes: usize,
    pub history: History,
    freed: Moment,
}

impl Block {
    fn is_idle(&self) -> bool {
        self.history.is_free_after(&Clock::default())
    }

    fn busy(&self) -> Option<(Moment, Busy)> {
        (!self.is_idle())
            .then(|| (self.freed, Busy { bytes: self.bytes, commands: self.history.conflicts(Mode::Write) }))
    }
}

/// How much a pool may hold, and where it gets it.
#[derive(Clone, Debug, Default)]
pub(super) struct PoolOptions {
    pub limit: Option<usize>,
    pub cache_limit: Option<usize>,
    pub allocator: Option<Arc<dyn Allocator>>,
}

pub(super) struct Pool {
    pub context: Arc<RawContext>,
    pub device: Device,
    limit: usize,
    cache_limit: usize,
    returns: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    allocator: Option<Arc<dyn Allocator>>,
    /// Freed blocks by size, oldest first.
    cache: BTreeMap<usize, VecDeque<Block>>,
    /// Blocks that are no longer wanted. The driver keeps a released buffer until its commands end, but an allocator's
    /// must stay here until then.
    leaving: Vec<Block>,
    /// Blocks that went back to the driver while they were in use.
    released: Vec<(Moment, Busy)>,
    growth: Growth,
    usage: MemoryUsage,
}

impl Pool {
    /// Blocks tried first at each end of a size's list: the newest are likeliest to precede the caller, the oldest to
    /// be done.
    const CANDIDATES: usize = 4;
    /// With this many blocks of a size lying unused, saving memory matters more than repeatable choices.
    const CROWD: usize = 32;

    pub fn new(context: Arc<RawContext>, device: Device, options: PoolOptions) -> Self {
        // Other programs need the device too.
        let quarter = usize::try_from(device.memory_bytes() / 4).unwrap_or(usize::MAX);
        let (limit, cache_limit) = (options.limit.unwrap_or(usize::MAX), options.cache_limit.unwrap_or(quarter));
        let state = Mutex::new(State { allocator: options.allocator, ..State::default() });
        Self { context, device, limit, cache_limit, returns: AtomicU64::new(0), state }
    }

    pub fn now(&self) -> Moment {
        Moment(self.returns.load(Ordering::Relaxed))
    }

    /// A block of at least `requested` bytes, for work that comes after `clock` in a call that `began` then.
    pub fn take(&self, requested: usize, clock: &Clock, began: Moment, at: CallSite) -> Result<Block> {
        let request = BufferRequest { context: &self.context, device: &self.device, bytes: requested, at };
        let (largest, limit) = (self.device.profile().max_allocation_bytes, self.limit);
        if requested > largest {
            return Err(request.refuse(format!("the device's largest allocation is {largest} bytes")));
        }
        let bytes = size_class(requested).min(largest);
        let mut state = lock(&self.state);
        let live = state.usage.live_bytes;
        if live + bytes > limit {
            return Err(request.refuse(format!("{live} bytes of the context's limit of {limit} are in use")));
        }
        state.usage.live_bytes += bytes;
        state.usage.peak_bytes = state.usage.peak_bytes.max(live + bytes);
        if let Some(block) = state.reuse(bytes, clock, began, Self::CANDIDATES) {
            return Ok(block);
        }
        if let Some(overdue) = state.before_growing(bytes, began) {
            drop(state);
            overdue.iter().for_each(Busy::wait);
            state = lock(&self.state);
            if let Some(block) = state.reuse(bytes, clock, began, usize::MAX) {
                return Ok(block);
            }
        }
        let (request, allocator) = (BufferRequest { bytes, ..request }, state.allocator.clone());
        shrink_cache_to(state, limit - live - bytes);
        let lease = request.lease(allocator.as_ref()).or_else(|_| {
            self.free_cache();
            request.lease(allocator.as_ref())
        });
        let usage = &mut lock(&self.state).usage;
        match lease {
            Ok(_) => usage.allocations += 1,
            Err(_) => usage.live_bytes -= bytes,
        }
        Ok(Block { lease: lease?, bytes, history: History::default(), freed: Moment::default() })
    }

    /// Why `bytes` more cannot be had, if that is known without taking them.
    pub fn lack_of_room(&self, bytes: usize) -> Option<String> {
        /// Less is found out soon enough by asking for it.
        const LEAST: usize = 64 << 20;

        if bytes < LEAST {
            return None;
        }
        let (MemoryUsage { live_bytes, cached_bytes, .. }, memory) =
            (lock(&self.state).usage, self.device.memory_bytes());
        // Reserving touches no page, and fails where the process has a limit.
        let host_has_room = || Vec::<u8>::new().try_reserve_exact(bytes.saturating_sub(cached_bytes)).is_ok();
        if bytes.saturating_add(live_bytes) > self.limit {
            Some(format!("{live_bytes} bytes of the context's limit of {} are in use", self.limit))
        } else if self.device.kind() == DeviceKind::Cpu {
            (!host_has_room()).then(|| "the process cannot have so much memory".into())
        } else {
            (bytes as u64 > memory).then(|| format!("the device has {memory}"))
        }
    }

    pub fn give_back(&self, lease: Lease, bytes: usize, history: History) {
        let block = Block { lease, bytes, history, freed: Moment(self.returns.fetch_add(1, Ordering::Relaxed)) };
        let mut state = lock(&self.state);
        state.usage.live_bytes -= block.bytes;
        let address = |allocator: &Option<Arc<dyn Allocator>>| allocator.as_ref().map(|it| Arc::as_ptr(it).addr());
        if address(&block.lease.allocator) == address(&state.allocator) {
            state.usage.cached_bytes += block.bytes;
            state.cache.entry(block.bytes).or_default().push_back(block);
        } else {
            state.leaving.push(block);
        }
        shrink_cache_to(state, self.cache_limit);
    }

    pub fn set_allocator(&self, allocator: Option<Arc<dyn Allocator>>) {
        let mut state = lock(&self.state);
        let _old = std::mem::replace(&mut state.allocator, allocator);
        shrink_cache_to(state, 0);
    }

    pub fn free_cache(&self) {
        shrink_cache_to(lock(&self.state), 0);
    }

    pub fn usage(&self) -> MemoryUsage {
        let mut state = lock(&self.state);
        MemoryUsage { pending_bytes: state.pending().iter().map(|(_, busy)| busy.bytes).sum(), ..state.usage }
    }

    pub fn reset_peak(&self) {
        let usage = &mut lock(&self.state).usage;
        usage.peak_bytes = usage.live_bytes;
    }
}

impl Drop for Pool {
    /// The context has drained its own work, but a loan's may still be running.
    fn drop(&mut self) {
        self.free_cache();
        for Block { lease, history, .. } in std::mem::take(&mut lock(&self.state).leaving) {
            let lease = Arc::new(lease);
            history.conflicts(Mode::Write).iter().for_each(|command| command.raw.keep_until_ended(Arc::clone(&lease)));
        }
    }
}

impl State {
    /// The freed memory that unfinished work still uses.
    fn pending(&mut self) -> Vec<(Moment, Busy)> {
        self.released.retain(|(_, busy)| !busy.has_ended());
        let held = self.cache.values().flatten().chain(&self.leaving).filter_map(Block::busy);
        held.chain(self.released.iter().cloned()).collect()
    }

    /// Counts what calls before the one that `began` have pending, and gives what must end before the pool grows.
    /// With very many blocks it looks only now and then.
    fn before_growing(&mut self, bytes: usize, began: Moment) -> Option<Vec<Busy>> {
        let known = self.cache.values().map(VecDeque::len).sum::<usize>() + self.leaving.len() + self.released.len();
        if !self.growth.is_notable(bytes, known) {
            return None;
        }
        let mut pending = self.pending();
        pending.retain(|(freed, _)| *freed < began);
        pending.sort_by_key(|&(freed, _)| freed);
        let total: usize = pending.iter().map(|(_, busy)| busy.bytes).sum();
        self.usage.peak_bytes = self.usage.peak_bytes.max(self.usage.live_bytes + total);
        Some(pressure::overdue(pending.into_iter().map(|(_, busy)| busy).collect()))
    }

    /// A block that the same call freed must be ordered before `clock`. If it were enough for its work to have ended, a
    /// first fit, slowed by compiling, would get by on fewer blocks than the second, which would then allocate.
    fn reuse(&mut self, bytes: usize, clock: &Clock, began: Moment, candidates: usize) -> Option<Block> {
        let blocks = self.cache.get_mut(&bytes)?;
        let is_free = |Block { history, freed, .. }: &Block| match *freed < began || blocks.len() >= Pool::CROWD {
            true => history.is_free_after(clock),
            false => history.precedes(clock),
        };
        let (newest, oldest) = ((0..blocks.len()).rev().take(candidates), (0..blocks.len()).take(candidates));
        let index = newest.chain(oldest).find(|&index| is_free(&blocks[index]))?;
        let mut block = blocks.remove(index)?;
        block.history.change_owner();
        self.usage.cached_bytes -= bytes;
        Some(block)
    }
}

/// Evicts the largest blocks first, unlocks, and releases those that can go.
fn shrink_cache_to(mut guard: MutexGuard<'_, State>, bytes: usize) {
    let State { cache, leaving, released, usage, .. } = &mut *guard;
    while usage.cached_bytes > bytes
        && let Some(mut largest) = cache.last_entry()
    {
        match largest.get_mut().pop_front() {
            Some(block) => {
                usage.cached_bytes -= block.bytes;
                leaving.push(block);
            }
            None => drop(largest.remove()),
        }
    }
    let gone: Vec<Block> = leaving.extract_if(.., |block| block.lease.allocator.is_none() || block.is_idle()).collect();
    released.extend(gone.iter().filter_map(Block::busy));
    drop((guard, gone));
}

/// Rounds up by at most an eighth, and at most 2 MiB, so that nearly equal requests share blocks.
fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).clamp(256, 2 << 20);
    bytes.max(1).next_multiple_of(step)
}
