//! The public accumulator.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::state::{Faulty, Stored};
use super::{Batch, Conversions, State, in_wide};
use crate::array::Real;
use crate::blas::Summation;
use crate::error::Result;
use crate::runtime::{Event, Queue};
use crate::storage::{Contents, Format};

const FORMAT: Format = Format { letter: b'S', name: "moments", version: 2 };

/// All that a regression or a PCA needs to know of any number of rows: their count, means and centred cross-products,
/// on the device.
///
/// Add batches and merge in any order, and [`finalize`](crate::LinearRegression::finalize) as often as you like. The
/// result is that of one pass over all of the rows. A clone is cheap, and independent from then on.
///
/// ```
/// use clflow::{Batch, LinearRegression, Moments, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let (mut monday, mut tuesday) = (Moments::new(&queue, 1, 1)?, Moments::new(&queue, 1, 1)?);
/// monday.partial_fit(&queue, Batch::new(&array![1.0_f32, 2.0], &array![3.0, 5.0]))?;
/// tuesday.partial_fit(&queue, Batch::new(&array![3.0], &array![7.0]))?;
/// monday.merge(&queue, &tuesday, &[])?;
/// let model = LinearRegression::new().finalize(&queue, &monday)?;
/// assert!((model.coefficients()[(0, 0)] - 2.0).abs() < 1e-6);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone)]
pub struct Moments<T> {
    features: usize,
    targets: usize,
    /// A `State` of the device's wide type. It is never changed, only replaced.
    state: Arc<dyn Any + Send + Sync>,
    summation: Summation,
    data: PhantomData<T>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    features: usize,
    targets: usize,
    /// Whether the sums were made in f64.
    is_wide: bool,
    state: Stored,
    conversions: Conversions,
}

impl Contents for Saved {
    /// Version 1 has no conversions, and zeros for the range of the weights.
    fn decode<T>(version: u32, bytes: &[u8]) -> postcard::Result<Self> {
        if version > 1 {
            return postcard::from_bytes(bytes);
        }
        let (features, targets, is_wide, state) = postcard::from_bytes(bytes)?;
        Ok(Self { features, targets, is_wide, state, conversions: Conversions::default() })
    }

    fn is_consistent(&self) -> bool {
        self.features > 0 && self.state.has_width(self.features.saturating_add(self.targets))
    }
}

impl<T: Real> Moments<T> {
    /// The moments of no rows yet.
    #[track_caller]
    pub fn new(queue: &Queue, features: usize, targets: usize) -> Result<Self> {
        let queue = &queue.call("Moments::new");
        queue.require::<T>()?;
        if features == 0 {
            return Err(queue.site().shape("there are no features; at least one is needed"));
        }
        in_wide!(queue, W => Ok(Self::of(features, State::<W>::empty(queue, features.saturating_add(targets))?)))
    }

    pub(crate) fn of<W: Real>(features: usize, state: State<W>) -> Self {
        let targets = state.width() - features;
        Self { features, targets, state: Arc::new(state), summation: Summation::Wide, data: PhantomData }
    }

    /// Says how many digits are wanted of what is fitted from these moments. With fewer than 6, a device whose f64 is
    /// slow sums f32 batches in pairs of f32, which serves up to a condition number of about 1000. It is not saved.
    #[must_use]
    pub fn digits(self, digits: u32) -> Self {
        Self { summation: Summation::of_stream(Some(digits)), ..self }
    }

    pub(crate) fn state<W: Real>(&self, queue: &Queue) -> Result<&State<W>> {
        self.state
            .downcast_ref()
            .ok_or_else(|| queue.site().invalid("the moments belong to another context; save and load them"))
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The number of targets.
    pub fn targets(&self) -> usize {
        self.targets
    }

    /// Adds a batch after `deps`. It does not wait for a batch that is on the device. Host data is only borrowed, so
    /// for that it may block until `deps` are complete and the device has read it. To avoid that, send the data with
    /// [`host::upload`](crate::host::upload), and pass the device array and the upload's event.
    ///
    /// A batch with NaN, infinity or a bad weight is left out whole. That is reported by [`check`](Self::check), and
    /// until then by everything that reads the moments.
    #[track_caller]
    pub fn update(&mut self, queue: &Queue, batch: Batch<'_, T>, deps: &[&Event]) -> Result<Event> {
        let queue = &queue.call("Moments::update");
        queue.refuse_recording()?;
        batch.refuse_extras(queue.site())?;
        self.check_widths("batch", batch.widths(), queue)?;
        in_wide!(queue, W => self.update_in::<W>(queue, &batch.after(deps)))
    }

    fn update_in<W: Real>(&mut self, queue: &Queue, batch: &Batch<'_, T>) -> Result<Event> {
        let mut added = None;
        let read = batch.for_each_part(queue, usize::MAX, |first_row, rows, ready| {
            State::<W>::accumulate(queue, &mut added, rows, first_row, self.summation, ready)
        })?;
        match added {
            Some(added) => self.absorb(queue, &added, Faulty::Reject),
            None => Event::join([&read, &self.state::<W>(queue)?.ready]),
        }
    }

    /// Adds a batch, and waits. If the batch is refused, the moments are as they were.
    #[track_caller]
    pub fn partial_fit(&mut self, queue: &Queue, batch: Batch<'_, T>) -> Result<()> {
        let queue = &queue.call("partial_fit");
        self.update(queue, batch, &[])?;
        self.check(queue)
    }

    /// Adds `other`'s rows after `deps`, without waiting. Both must be of the queue's context.
    #[track_caller]
    pub fn merge(&mut self, queue: &Queue, other: &Self, deps: &[&Event]) -> Result<Event> {
        let queue = &queue.call("Moments::merge");
        queue.refuse_recording()?;
        self.check_widths("other", (other.features, other.targets), queue)?;
        let deps = queue.after(deps)?;
        let merged = in_wide!(queue, W => self.absorb(queue, other.state::<W>(queue)?, Faulty::Keep))?;
        Event::join([merged, deps])
    }

    fn absorb<W: Real>(&mut self, queue: &Queue, other: &State<W>, faulty: Faulty) -> Result<Event> {
        let merged = self.state::<W>(queue)?.merge(queue, other, faulty)?;
        let ready = merged.ready.clone();
        self.state = Arc::new(merged);
        Ok(ready)
    }

    /// Waits, and fails with the first batch that was left out since the last check. The moments are then usable again.
    #[track_caller]
    pub fn check(&mut self, queue: &Queue) -> Result<()> {
        let queue = &queue.call("Moments::check");
        let outcome = self.rows(queue);
        if outcome.is_err() {
            in_wide!(queue, W => self.state = Arc::new(self.state::<W>(queue)?.without_fault(queue)?));
        }
        outcome.map(drop)
    }

    /// Waits, and gives the number of rows so far, not counting those of weight zero.
    #[track_caller]
    pub fn rows(&self, queue: &Queue) -> Result<usize> {
        let queue = &queue.call("Moments::rows");
        in_wide!(queue, W => self.state::<W>(queue)?.checked_rows(queue, self.features))
    }

    /// Waits, and saves the moments exactly. An old file at `path` stays whole until the new one is.
    #[track_caller]
    pub fn save(&self, queue: &Queue, path: impl AsRef<Path>) -> Result<()> {
        FORMAT.save::<T>(path.as_ref(), &self.store(&queue.call("Moments::save"))?)
    }

    /// Loads saved moments onto the queue's device.
    #[track_caller]
    pub fn load(queue: &Queue, path: impl AsRef<Path>) -> Result<Self> {
        Self::restore(&queue.call("Moments::load"), FORMAT.load::<T, _>(path.as_ref())?)
    }

    /// Waits, and gives what [`save`](Self::save) would write.
    #[track_caller]
    pub fn to_bytes(&self, queue: &Queue) -> Result<Vec<u8>> {
        Ok(FORMAT.encode::<T>(&self.store(&queue.call("Moments::to_bytes"))?))
    }

    /// As [`load`](Self::load), from a file's contents.
    #[track_caller]
    pub fn from_bytes(queue: &Queue, bytes: &[u8]) -> Result<Self> {
        Self::restore(&queue.call("Moments::from_bytes"), FORMAT.parse::<T, _>(bytes)?)
    }

    fn store(&self, queue: &Queue) -> Result<Saved> {
        let (features, targets, is_wide) = (self.features, self.targets, queue.profile().fp64);
        in_wide!(queue, W => {
            let state = self.state::<W>(queue)?;
            Ok(Saved { features, targets, is_wide, state: state.store(queue, features)?, conversions: state.conversions })
        })
    }

    fn restore(queue: &Queue, Saved { features, targets, is_wide, state, conversions }: Saved) -> Result<Self> {
        if is_wide {
            queue.require::<f64>()?;
        }
        in_wide!(queue, W => {
            let mut state = State::<W>::restore(queue, state, features + targets)?;
            state.conversions = conversions;
            Ok(Self::of(features, state))
        })
    }

    fn check_widths(&self, name: &str, (features, targets): (usize, usize), queue: &Queue) -> Result<()> {
        if (features, targets) != (self.features, self.targets) {
            return Err(queue.site().shape(format!(
                "the {name} has {features} features and {targets} targets, but the moments have {} and {}",
                self.features, self.targets
            )));
        }
        Ok(())
    }
}

impl Moments<f32> {
    /// The same moments, to go on with f64 batches or to merge with their moments. The rows so far count as
    /// [`Converted`](crate::Converted).
    #[track_caller]
    pub fn widen(&self, queue: &Queue) -> Result<Moments<f64>> {
        let queue = &queue.call("Moments::widen");
        queue.require::<f64>()?;
        let mut state = self.state::<f64>(queue)?.share();
        state.conversions = state.conversions.or(Conversions::WIDENED);
        Ok(Moments::of(self.features, state))
    }
}

impl<T> fmt::Debug for Moments<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Moments({} features, {} targets)", self.features, self.targets)
    }
}
