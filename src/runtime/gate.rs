//! Holding work back from the host.

use std::sync::Arc;

use super::command::Past;
use super::driver::{During, RawEvent};
use super::{Context, Event};
use crate::error::{CallSite, Result};

/// An event that the host completes. Work that depends on it waits until the gate is opened or dropped; other work
/// goes ahead. Waiting for held work on the thread that owns the closed gate never returns.
///
/// ```
/// use clflow::{Gate, Queue, Vector, ops};
///
/// let queue = Queue::new()?;
/// let mut x = Vector::<f32>::zeros(&queue, 8)?;
/// let gate = Gate::new(queue.context())?;
/// let filled = ops::fill(&queue, &mut x, 1.0, &[gate.event()])?;
/// assert!(!filled.is_complete()?);
/// gate.open();
/// filled.wait()?;
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Debug)]
pub struct Gate {
    raw: Arc<RawEvent>,
    event: Event,
    /// A context drains its work when it goes, which must not happen behind a closed gate.
    _context: Context,
}

impl Gate {
    /// A closed gate, for any queue of `context`.
    #[track_caller]
    pub fn new(context: &Context) -> Result<Self> {
        let site = CallSite::here("Gate::new");
        let raw = Arc::new(RawEvent::user(context.raw()).during(site)?);
        let (_, event) = Past::of(context.raw(), &[], site)?.then_hold(Arc::clone(&raw), site);
        Ok(Self { raw, event, _context: context.clone() })
    }

    /// The event to depend on.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Lets the held work run.
    pub fn open(self) {}
}

impl Drop for Gate {
    fn drop(&mut self) {
        if let Err(failure) = self.raw.complete() {
            log::error!("opening a gate failed with {}", failure.code_name());
        }
    }
}
