//! The devices and the processes that share one piece of work.

mod communicator;
#[cfg(feature = "mpi")]
mod mpi;
mod parcel;
mod ranks;

use std::fmt;
use std::sync::Mutex;

pub use communicator::Communicator;
pub(crate) use parcel::{Packed, Portable};
pub(crate) use ranks::Ranks;

#[cfg(feature = "mpi")]
pub use self::mpi::MpiCommunicator;
use crate::error::Result;
use crate::runtime::{Queue, lock};

/// The queues of one process, and perhaps other processes with queues of their own, for
/// [`fit_across`](crate::LinearRegression::fit_across) and [`bin_across`](crate::binning::Binning::bin_across).
///
/// ```
/// use clflow::{Batch, Batches, Context, Device, LinearRegression, Queue, Team, ndarray::array};
///
/// let second = Context::builder().device(Device::preferred()?).build()?.queue();
/// let team = Team::new(&Queue::new()?).with_queue(&second);
/// let (x, y) = (array![1.0_f32, 2.0, 3.0], array![3.0, 5.0, 7.0]);
/// let model = LinearRegression::new().fit_across(&team, &mut Batches::new([Batch::new(&x, &y)]))?;
/// assert_eq!(team.rows_by_queue().iter().sum::<usize>(), model.rows());
/// # Ok::<(), clflow::Error>(())
/// ```
#[must_use]
pub struct Team<'a> {
    queues: Vec<Queue>,
    communicator: &'a dyn Communicator,
    rows_by_queue: Mutex<Vec<usize>>,
}

impl<'a> Team<'a> {
    /// This process alone, on `queue`. Whatever cannot be shared out runs there, so it should be the fastest.
    pub fn new(queue: &Queue) -> Self {
        Self { queues: vec![queue.clone()], communicator: &communicator::Alone, rows_by_queue: Mutex::default() }
    }

    /// Adds a queue, as a rule of another device. A fit shares each batch among the queues, and faster ones take more.
    pub fn with_queue(mut self, queue: &Queue) -> Self {
        self.queues.push(queue.clone());
        self
    }

    /// Joins the other ranks of `communicator`. Each must then make the same calls with the same options, on its own
    /// shard of the rows.
    pub fn with_ranks(self, communicator: &'a dyn Communicator) -> Self {
        Self { communicator, ..self }
    }

    /// How many rows each of this process's queues took in the last pass of a fit. Empty before the first.
    pub fn rows_by_queue(&self) -> Vec<usize> {
        lock(&self.rows_by_queue).clone()
    }

    pub(crate) fn note_rows(&self, rows: Vec<usize>) {
        *lock(&self.rows_by_queue) = rows;
    }

    pub(crate) fn queues(&self) -> &[Queue] {
        &self.queues
    }

    pub(crate) fn ranks(&self, queue: &Queue) -> Ranks<'a> {
        Ranks::new(self.communicator, queue.site())
    }

    /// Checks that every rank is about to do the same `work` on data of type `T`, given whether this one is `able` to.
    pub(crate) fn start<T>(&self, queue: &Queue, work: fmt::Arguments<'_>, able: Result<()>) -> Result<()> {
        let plan = format!("{work} on f{} data in clflow {}", 8 * size_of::<T>(), env!("CARGO_PKG_VERSION"));
        let plans = self.ranks(queue).all_gather(able.map(|()| plan))?;
        match plans.iter().position(|plan| *plan != plans[0]) {
            None => Ok(()),
            Some(rank) => Err(queue.site().invalid(format!(
                "rank {rank} runs {}, but rank 0 runs {}; they must be the same",
                plans[rank], plans[0]
            ))),
        }
    }
}

impl fmt::Debug for Team<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rank, size) = (self.communicator.rank(), self.communicator.size());
        write!(f, "Team({} queues, rank {rank} of {size})", self.queues.len())
    }
}
