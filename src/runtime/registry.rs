//! A registry that binds threads to devices.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, ThreadId};

use rand_chacha::ChaCha8Rng;
use rand_core::{SeedableRng, TryRng};

use super::{Context, ContextBuilder, Device, Queue, lock};
use crate::error::{CallSite, Result};

/// Binds a program's threads to devices, and hands each its queue and its own random generator.
///
/// It is an ordinary value: share it by reference or in an `Arc`, and no primitive knows of it. A device's context is
/// made on first use. Dropping the registry releases everything that was not handed out and kept.
///
/// ```
/// use clflow::{Devices, Vector};
///
/// let devices = Devices::builder().seed(7).build()?;
/// std::thread::scope(|scope| {
///     let worker = scope.spawn(|| {
///         let queue = devices.bind(0)?;
///         Vector::<f32>::zeros(&queue, 8)?.get(&queue, 0, &[])
///     });
///     assert!(devices.queue().is_none(), "this thread is host-only");
///     worker.join().unwrap()
/// })?;
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Debug)]
pub struct Devices {
    devices: Vec<Device>,
    /// Each has a lock of its own, so that one device's start does not hold up another's.
    contexts: Vec<Mutex<Option<Context>>>,
    options: ContextBuilder,
    seed: u64,
    threads: Mutex<Threads>,
}

#[derive(Debug, Default)]
struct Threads {
    known: HashMap<ThreadId, Member>,
    /// How many there have been.
    count: u64,
}

#[derive(Debug)]
struct Member {
    /// Dangles once the thread has ended.
    life: Weak<()>,
    binding: Option<(usize, Queue)>,
    generator: HostGenerator,
}

/// Options for [`Devices`].
#[derive(Clone, Debug)]
#[must_use]
pub struct DevicesBuilder {
    devices: Option<Vec<Device>>,
    options: ContextBuilder,
    seed: u64,
}

impl DevicesBuilder {
    /// The devices, in the order of their indices. By default, [`Device::all`]. One that is listed twice gets two
    /// contexts, and with none the registry needs no OpenCL.
    pub fn devices(self, devices: impl IntoIterator<Item = Device>) -> Self {
        Self { devices: Some(devices.into_iter().collect()), ..self }
    }

    /// The options that every context is made with, but for its device.
    pub fn context(self, options: ContextBuilder) -> Self {
        Self { options, ..self }
    }

    /// The seed of the threads' generators. By default, 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Makes the registry.
    #[track_caller]
    pub fn build(self) -> Result<Devices> {
        let Self { devices, options, seed } = self;
        let devices = if let Some(devices) = devices { devices } else { Device::all()? };
        let contexts = devices.iter().map(|_| Mutex::default()).collect();
        Ok(Devices { devices, contexts, options, seed, threads: Mutex::default() })
    }
}

impl Devices {
    /// Starts from the default options.
    pub fn builder() -> DevicesBuilder {
        DevicesBuilder { devices: None, options: Context::builder(), seed: 0 }
    }

    /// The devices, by index.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The context of device `index`.
    #[track_caller]
    pub fn context(&self, index: usize) -> Result<Context> {
        let Some(slot) = self.contexts.get(index) else {
            let message = format!("there is no device {index}; the registry has {}", self.devices.len());
            return Err(CallSite::here("Devices").invalid(message));
        };
        match &mut *lock(slot) {
            Some(context) => Ok(context.clone()),
            none => Ok(none.insert(self.options.clone().device(self.devices[index].clone()).build()?).clone()),
        }
    }

    /// Binds the calling thread to device `index`, in place of any other, and gives its queue there.
    #[track_caller]
    pub fn bind(&self, index: usize) -> Result<Queue> {
        let fresh = self.context(index)?.queue();
        Ok(self.with_member(|member| {
            let kept = member.binding.take().filter(|(bound, _)| *bound == index);
            member.binding.insert(kept.unwrap_or((index, fresh))).1.clone()
        }))
    }

    /// Makes the calling thread host-only again. It keeps its generator.
    pub fn unbind(&self) {
        self.with_member(|member| member.binding = None);
    }

    /// The index of the calling thread's device, or `None` if it is host-only.
    pub fn bound(&self) -> Option<usize> {
        self.binding().map(|(index, _)| index)
    }

    /// The calling thread's own queue, or `None` if it is host-only.
    pub fn queue(&self) -> Option<Queue> {
        self.binding().map(|(_, queue)| queue)
    }

    /// The calling thread's own generator, bound or not. The nth thread to bind or to ask gets stream n of the
    /// registry's seed; where threads race to be first, [`reseed`](HostGenerator::reseed) makes a run repeatable.
    pub fn generator(&self) -> HostGenerator {
        self.with_member(|member| member.generator.clone())
    }

    fn binding(&self) -> Option<(usize, Queue)> {
        lock(&self.threads).known.get(&thread::current().id())?.binding.clone()
    }

    fn with_member<R>(&self, work: impl FnOnce(&mut Member) -> R) -> R {
        thread_local!(static LIFE: Arc<()> = Arc::new(()));

        let (Threads { known, count }, id) = (&mut *lock(&self.threads), thread::current().id());
        if !known.contains_key(&id) {
            known.retain(|_, member| member.life.strong_count() > 0);
        }
        work(known.entry(id).or_insert_with(|| {
            let generator = HostGenerator(Arc::new(Mutex::new(stream(self.seed, *count))));
            *count += 1;
            Member { life: LIFE.try_with(Arc::downgrade).unwrap_or_default(), binding: None, generator }
        }))
    }
}

/// A thread's random numbers on the host, from [`Devices::generator`]. It is ChaCha8, and works wherever the `rand`
/// crate (0.10) takes an `Rng`. Clones draw from the same stream.
#[derive(Clone, Debug)]
pub struct HostGenerator(Arc<Mutex<ChaCha8Rng>>);

fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(number);
    generator
}

impl HostGenerator {
    /// Starts again, as stream `number` of `seed`.
    pub fn reseed(&self, seed: u64, number: u64) {
        *lock(&self.0) = stream(seed, number);
    }
}

impl TryRng for HostGenerator {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        lock(&self.0).try_next_u32()
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        lock(&self.0).try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        lock(&self.0).try_fill_bytes(bytes)
    }
}
