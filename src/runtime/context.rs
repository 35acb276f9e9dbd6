//! The owner of a device's programs and memory.

use std::fmt;
use std::hash::Hash;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use super::command::Command;
use super::driver::{DriverResult, During, RawContext, RawQueue};
use super::lanes::Lane;
use super::pinned::Slot;
use super::pool::{Pool, PoolOptions};
#[cfg(test)]
use super::program::Planted;
use super::program::Programs;
use super::staging::Ring;
use super::task;
use super::verdict::Verdicts;
use super::{
    Allocator, Capabilities, Device, MemoryUsage, Program, Source, Variant, disk_cache, environment, f64_rate, lock,
    programs,
};
use crate::error::{CallSite, Result};

/// One device's programs, memory pool and pinned upload ring. Clones share them. Arrays and events work with any
/// [`Queue`](crate::Queue) of the context that they came from.
///
/// Dropping the last clone, queue or gate waits for the work in flight. Arrays and events may outlive it.
///
/// ```
/// use clflow::{Context, Device};
///
/// let context = Context::builder().device(Device::preferred()?).memory_limit(1 << 30).build()?;
/// let queue = context.queue();
/// assert_eq!(queue.context().memory_usage().live_bytes, 0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    pool: Arc<Pool>,
    programs: Programs,
    capabilities: Capabilities,
    /// The work whose own kernels have failed here, if that is remembered.
    failed: Option<Mutex<Vec<&'static str>>>,
    /// Kept if the tile engine's results are checked on first use.
    verdicts: Option<Verdicts>,
    f64_rate: f64,
    poison: bool,
    stacks_groups: bool,
    macros: String,
    ring: Mutex<Ring>,
    /// Where small downloads land. It is made on first use.
    mailbox: Mutex<Option<Slot>>,
    /// The lanes of queues that have gone, for new queues to take over.
    spare_lanes: Mutex<Vec<Lane>>,
    /// The host tasks of queues that have gone.
    orphans: Mutex<Vec<Arc<Command>>>,
    /// Held from a command's hazard check until it is on record.
    submission: Mutex<()>,
}

impl Drop for Inner {
    /// Some drivers crash if the process exits with work in flight.
    fn drop(&mut self) {
        let (tasks, lanes) = (take(&mut *lock(&self.orphans)), take(&mut *lock(&self.spare_lanes)));
        let is_within_task = tasks.iter().any(task::is_running);
        let drain = move || {
            let ends = tasks.iter().map(|task| task.raw.wait()).chain(lanes.iter().map(|lane| lane.raw.finish()));
            for failure in ends.filter_map(Result::err) {
                log::warn!("draining a context failed with {}", failure.code_name());
            }
        };
        // A task that owned the last queue would be waiting for itself.
        if is_within_task { blocking::unblock(drain).detach() } else { drain() }
    }
}

/// Options for a [`Context`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ContextBuilder {
    device: Option<Device>,
    variant: Option<Variant>,
    f64_rate: Option<f64>,
    launch_work: Option<f64>,
    remembers_failures: bool,
    asks_for_proof: bool,
    #[cfg(test)]
    planted: Option<Planted>,
    pool: PoolOptions,
    poison: bool,
    cache_dir: Option<PathBuf>,
}

impl ContextBuilder {
    /// The device. By default, [`Device::preferred`].
    pub fn device(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Forces one of the device's [`variants`](Device::variants). By default, the one that `CLFLOW_VARIANT` names, or
    /// else the first. The matrix units are passed over if the device's f64 is slow.
    pub fn variant(self, variant: Variant) -> Self {
        Self { variant: Some(variant), ..self }
    }

    /// Takes the device to run f64 at this share of its f32 rate, as `CLFLOW_F64_RATE` does.
    #[cfg(test)]
    pub(crate) fn f64_rate(self, rate: f64) -> Self {
        Self { f64_rate: Some(rate), ..self }
    }

    /// The most multiplications in f32 that one launch makes.
    #[cfg(test)]
    pub(crate) fn launch_work(self, work: f64) -> Self {
        Self { launch_work: Some(work), ..self }
    }

    /// Has every call try the variant's own kernels, however often they have failed.
    #[cfg(test)]
    pub(crate) fn retry_failures(self) -> Self {
        Self { remembers_failures: false, ..self }
    }

    /// Checks the tile engine on an untested GPU, as outside the tests.
    #[cfg(test)]
    pub(crate) fn ask_for_proof(self) -> Self {
        Self { asks_for_proof: true, ..self }
    }

    /// Changes the text of a program before it is built.
    #[cfg(test)]
    pub(crate) fn plant(self, fault: Planted) -> Self {
        Self { planted: Some(fault), ..self }
    }

    /// Caps the bytes that the pool holds, in use and cached. By default there is no cap.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { pool: PoolOptions { limit: Some(bytes), ..self.pool }, ..self }
    }

    /// Caps the bytes that the pool keeps for reuse. By default, a quarter of the device's memory.
    pub fn cache_limit(self, bytes: usize) -> Self {
        Self { pool: PoolOptions { cache_limit: Some(bytes), ..self.pool }, ..self }
    }

    /// Where the pool gets its memory. By default, from the driver.
    pub fn allocator(self, allocator: Arc<dyn Allocator>) -> Self {
        Self { pool: PoolOptions { allocator: Some(allocator), ..self.pool }, ..self }
    }

    /// Fills all memory with NaN as it leaves the pool, to expose reads of what was never written. Off by default.
    pub fn poison_memory(self, poison: bool) -> Self {
        Self { poison, ..self }
    }

    /// Where compiled programs and tuned tile sizes are kept, or `None` to keep none. By default `CLFLOW_CACHE_DIR` if
    /// that is set, else `clflow` in the user's cache folder.
    pub fn cache_dir(self, cache_dir: Option<PathBuf>) -> Self {
        Self { cache_dir, ..self }
    }

    /// Makes the context.
    #[track_caller]
    pub fn build(self) -> Result<Context> {
        let site = CallSite::here("Context::new");
        let device = match self.device.clone() {
            Some(device) => device,
            None => Device::preferred()?,
        };
        if let Some(obstacle) = device.profile().obstacle() {
            return Err(site.unsupported(format!("{} cannot be used: {obstacle}", device.name())));
        }
        self.assemble(RawContext::new(device.raw).during(site)?, false, device, site)
    }

    pub(super) fn assemble(self, raw: RawContext, is_adopted: bool, device: Device, site: CallSite) -> Result<Context> {
        let variant = self.variant.map_or_else(|| environment::variant(site), |variant| Ok(Some(variant)))?;
        if let Some(variant) = variant.filter(|variant| !device.variants().contains(variant)) {
            let asker = if self.variant.is_none() { " that CLFLOW_VARIANT asks for" } else { "" };
            let others = device.variants().iter().map(Variant::to_string).collect::<Vec<_>>().join(" or ");
            let name = device.name();
            return Err(site.unsupported(format!("{name} cannot run the {variant} kernels{asker}; use {others}")));
        }
        let (given, folder) = (self.f64_rate.or(environment::f64_rate(site)?), self.cache_dir.as_deref());
        let f64_rate = given.unwrap_or_else(|| f64_rate::of(&device, (!is_adopted).then_some(&raw), folder));
        let mut capabilities = Capabilities::new(device.profile(), variant, f64_rate, folder);
        capabilities.f32_launch_work = self.launch_work.unwrap_or(capabilities.f32_launch_work);
        log::info!("{}: {capabilities}", device.name());
        if device.profile().cuts_loops_short() {
            log::warn!("{} stops long loops early, so results on large arrays can be wrong", device.name());
        }
        let programs = Programs::new(self.cache_dir, device.profile());
        #[cfg(test)]
        let programs = programs.with_planted(self.planted);
        Ok(Context(Arc::new(Inner {
            capabilities,
            failed: self.remembers_failures.then(Mutex::default),
            verdicts: (self.asks_for_proof && device.profile().is_untested()).then(Mutex::default),
            f64_rate,
            stacks_groups: device.profile().stacks_groups(),
            macros: device.profile().macros(),
            pool: Arc::new(Pool::new(Arc::new(raw), device, self.pool)),
            programs,
            poison: self.poison,
            ring: Mutex::default(),
            mailbox: Mutex::default(),
            spare_lanes: Mutex::default(),
            orphans: Mutex::default(),
            submission: Mutex::default(),
        })))
    }
}

impl Context {
    /// A context on [`Device::preferred`], with the default options.
    #[track_caller]
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts from the default options.
    pub fn builder() -> ContextBuilder {
        let cache_dir = disk_cache::default_folder();
        ContextBuilder {
            device: None,
            variant: None,
            f64_rate: None,
            launch_work: None,
            remembers_failures: true,
            // The library's own tests give one device many profiles, and few of them are about this.
            asks_for_proof: cfg!(not(test)),
            #[cfg(test)]
            planted: None,
            pool: PoolOptions::default(),
            poison: false,
            cache_dir,
        }
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.0.pool.device
    }

    /// The kernels in use.
    pub fn variant(&self) -> Variant {
        self.0.capabilities.variant
    }

    /// Where compiled programs and tuned tile sizes are kept, if anywhere.
    pub fn cache_dir(&self) -> Option<&Path> {
        self.0.programs.folder.as_deref()
    }

    /// Builds OpenCL C 1.2 of your own, or finds it in the caches. The source can use these macros to take the arrays
    /// that a [`Launch`](crate::Launch) passes, whatever their offset and strides:
    ///
    /// | Macro | Meaning |
    /// |---|---|
    /// | `MATRIX(type, a)` | Declares the parameters for a matrix, vector or scalar `a`. |
    /// | `ROWS(a)`, `COLS(a)`, `LENGTH(a)` | Its shape, as `long`. A vector is one column. |
    /// | `AT(a, i, j)`, `ITEM(a, i)`, `VALUE(a)` | An element of a matrix, a vector, a scalar. |
    /// | `PASS(a)` | Hands `a` to a function that declares it with `MATRIX`. |
    #[track_caller]
    pub fn program(&self, source: &str) -> Result<Program> {
        self.program_with(source, "")
    }

    /// As [`program`](Self::program), with further `options` for the compiler, such as `-DTILE=16`.
    #[track_caller]
    pub fn program_with(&self, source: &str, options: &str) -> Result<Program> {
        let text = format!("{}#line 1 \"source\"\n{source}\n", programs::PRELUDE.text);
        let source = Source { name: "user", hash: xxhash_rust::xxh3::xxh3_128(text.as_bytes()), text: &text };
        self.build_program(source, format!("-cl-kernel-arg-info {options}"), CallSite::here("Context::program"))
    }

    /// The pool's byte counts.
    pub fn memory_usage(&self) -> MemoryUsage {
        self.0.pool.usage()
    }

    /// Starts [`MemoryUsage::peak_bytes`] again from what is in use now.
    pub fn reset_peak_memory(&self) {
        self.0.pool.reset_peak();
    }

    /// Gets memory from `allocator` from now on, or with `None` from the driver. The cache is released, and what is in
    /// use goes back in time to where it came from.
    pub fn set_allocator(&self, allocator: Option<Arc<dyn Allocator>>) {
        self.0.pool.set_allocator(allocator);
    }

    /// Returns the pool's cached memory to the driver or the allocator.
    pub fn free_cached_memory(&self) {
        self.0.pool.free_cache();
    }

    pub(crate) fn build_program(
        &self,
        source: Source<'_>,
        options: impl Hash + fmt::Display,
        site: CallSite,
    ) -> Result<Program> {
        self.0.programs.get(self, source, options, site)
    }

    pub(crate) fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    /// The name and the options of each program that has been given to the compiler, whether or not it built.
    #[cfg(test)]
    pub(crate) fn attempted_builds(&self) -> std::collections::BTreeSet<(String, String)> {
        lock(&self.0.programs.attempted).clone()
    }

    pub(super) fn programs(&self) -> &Programs {
        &self.0.programs
    }

    /// Puts every program built so far in the disk cache whole.
    pub(crate) fn store_binaries(&self) {
        self.0.programs.store_binaries();
    }

    pub(super) fn verdicts(&self) -> Option<&Verdicts> {
        self.0.verdicts.as_ref()
    }

    /// A new context that runs `variant` as this one would, and takes its results on trust.
    pub(crate) fn twin(&self, variant: Variant) -> Result<Self> {
        let options =
            Self::builder().device(self.device().clone()).variant(variant).cache_dir(self.0.programs.folder.clone());
        #[cfg(test)]
        let options = ContextBuilder { planted: self.0.programs.planted, ..options };
        ContextBuilder { f64_rate: Some(self.0.f64_rate), asks_for_proof: false, ..options }.build()
    }

    pub(super) fn has_failed(&self, work: &'static str) -> bool {
        self.0.failed.as_ref().is_some_and(|failed| lock(failed).contains(&work))
    }

    pub(super) fn note_failure(&self, work: &'static str) {
        self.0.failed.iter().for_each(|failed| lock(failed).push(work));
    }

    pub(crate) fn reads_host_memory(&self) -> bool {
        self.0.capabilities.reads_host_memory
    }

    pub(crate) fn macros(&self) -> &str {
        &self.0.macros
    }

    pub(super) fn stacks_groups(&self) -> bool {
        self.0.stacks_groups
    }

    pub(super) fn raw(&self) -> &Arc<RawContext> {
        &self.0.pool.context
    }

    pub(super) fn pool(&self) -> &Arc<Pool> {
        &self.0.pool
    }

    pub(super) fn ring(&self) -> &Mutex<Ring> {
        &self.0.ring
    }

    pub(super) fn mailbox(&self) -> &Mutex<Option<Slot>> {
        &self.0.mailbox
    }

    pub(super) fn poisons_memory(&self) -> bool {
        self.0.poison
    }

    pub(super) fn begin_submission(&self) -> MutexGuard<'_, ()> {
        lock(&self.0.submission)
    }

    pub(super) fn open_lane(&self, timestamps: bool) -> DriverResult<Lane> {
        let mut spares = lock(&self.0.spare_lanes);
        match spares.iter().position(|lane| lane.timestamps == timestamps && !lane.is_foreign && lane.is_idle()) {
            Some(index) => Ok(spares.swap_remove(index)),
            None => Ok(Lane::new(RawQueue::new(self.raw(), self.device().raw, timestamps)?, timestamps, false)),
        }
    }

    /// Takes over what a queue leaves behind.
    pub(super) fn retire(&self, lanes: &mut Vec<Lane>, tasks: &mut Vec<Arc<Command>>) {
        let mut orphans = lock(&self.0.orphans);
        orphans.append(tasks);
        orphans.retain(|task| !task.raw.has_ended());
        let mut spares = lock(&self.0.spare_lanes);
        spares.append(lanes);
        // A caller's queue is kept only to be drained.
        spares.retain(|lane| !lane.is_foreign || !lane.is_idle());
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("device", &self.device().name()).field("variant", &self.variant()).finish()
    }
}
