//! Binning new data with cuts that are known.

use super::cuts::Cuts;
use super::matrix::BinnedMatrix;
use super::survey::Census;
use crate::array::Real;
use crate::error::Result;
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, BatchSource, Reader};

impl<T: Real> Cuts<T> {
    /// Bins new data with these cuts and their missing value, and waits for the result.
    #[track_caller]
    pub fn bin(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<BinnedMatrix<T>> {
        self.read_and_bin(&queue.call("bin"), Reader::of_batch(batch))
    }

    /// As [`bin`](Self::bin), for data that comes in batches. The source must give the same ones twice.
    #[track_caller]
    pub fn bin_source(&self, queue: &Queue, source: &mut impl BatchSource<T>) -> Result<BinnedMatrix<T>> {
        self.read_and_bin(&queue.call("bin"), Reader::of_source(source))
    }

    fn read_and_bin(&self, queue: &Queue, data: Reader<'_, T>) -> Result<BinnedMatrix<T>> {
        queue.require::<T>()?;
        let (mut data, mut census) = (data.allowing_no_targets().refusing_streams(), Census::default());
        let (rules, features) = (self.rules(queue)?, self.features());
        data.for_each_batch(queue, |index, _, batch| match batch.widths().0 {
            found if found != features => {
                Err(queue.site().shape(format!("batch {index} has {found} features, but the cuts have {features}")))
            }
            _ => census.add(queue, &rules, index, batch, usize::MAX, |_, _, _| Ok(Event::default())),
        })?;
        BinnedMatrix::pack(queue, self.clone(), &census, data)
    }
}
