//! Devices, queues, events, memory and programs. No other module names OpenCL's API.

mod allocation;
mod allocator;
mod cancel;
mod capabilities;
mod clock;
mod command;
mod compiling;
mod context;
mod device;
mod disk_cache;
mod download;
mod driver;
mod environment;
mod event;
mod f64_rate;
mod fallback;
mod gate;
mod graph;
mod hazards;
mod interop;
mod kernel;
mod lanes;
mod launch;
mod merge;
mod parameters;
mod pending;
mod pinned;
mod pool;
mod pressure;
mod profile;
mod program;
mod queue;
mod recorder;
mod region;
mod registry;
mod staging;
mod submit;
mod task;
mod trace;
mod tuning;
mod verdict;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use allocation::{Access, Allocation};
pub use allocator::{Allocator, Buffer, BufferRequest};
pub(crate) use capabilities::Capabilities;
pub(crate) use compiling::Build;
pub use context::{Context, ContextBuilder};
pub use device::{Device, DeviceKind};
pub(crate) use download::host_vec;
pub(crate) use driver::Space;
pub use event::Event;
pub use gate::Gate;
pub use graph::Graph;
pub use hazards::Hazards;
pub use interop::Loan;
pub(crate) use interop::cl_mem;
pub use launch::Launch;
pub use pending::Pending;
pub use pool::MemoryUsage;
pub(crate) use profile::Profile;
pub use profile::Variant;
pub use program::Program;
pub(crate) use program::{Source, programs};
pub use queue::{Queue, QueueBuilder};
pub(crate) use region::Region;
pub use registry::{Devices, DevicesBuilder, HostGenerator};
pub(crate) use task::{Link, Port};
pub use trace::{Span, Trace};
pub(crate) use verdict::Proof;

/// Locks `mutex`, poisoned or not: the runtime's state is valid between any two of its statements that can panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
