//! Devices, queues, events, memory and programs. No other module names OpenCL's API.

mod allocation;
mod clock;
mod context;
mod device;
mod disk_cache;
mod download;
mod driver;
mod event;
mod fallback;
mod gate;
mod hazards;
#[cfg(feature = "interop")]
mod interop;
mod kernel;
mod lanes;
mod launch;
mod pending;
mod pinned;
mod pool;
mod profile;
mod program;
mod queue;
mod region;
mod staging;
mod trace;
mod tuning;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use allocation::{Access, Allocation};
pub use context::{Context, ContextBuilder};
pub use device::{Device, DeviceKind};
pub use event::Event;
pub use gate::Gate;
pub use hazards::Hazards;
#[cfg(feature = "interop")]
pub use interop::Loan;
pub use launch::Launch;
pub use pending::Pending;
pub use pool::MemoryUsage;
pub use profile::Variant;
pub(crate) use profile::{Profile, Vendor};
pub use program::Program;
pub(crate) use program::{Source, programs};
pub use queue::{Queue, QueueBuilder};
pub(crate) use region::Region;
pub use trace::{Span, Trace};

/// Locks `mutex`, poisoned or not: the runtime's state is valid between any two of its statements that can panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
