//! A communicator on MPI.

use std::{fmt, io};

use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator as _, Destination, Source};

use super::Communicator;

/// MPI counts in 32 bits, so a message goes in pieces of this size, and ends with a shorter one.
const PIECE_BYTES: usize = 1 << 20;

/// A [`Communicator`] on MPI. Drop it before MPI is finalised.
///
/// ```no_run
/// use clflow::{Batch, Batches, LinearRegression, MpiCommunicator, Queue, Team, mpi, ndarray::Array2};
///
/// let universe = mpi::initialize().unwrap();
/// let ranks = MpiCommunicator::new(&universe.world());
/// # let (x, y) = (Array2::<f32>::eye(3), Array2::eye(3));
/// let team = Team::new(&Queue::new()?).with_ranks(&ranks);
/// let model = LinearRegression::new().fit_across(&team, &mut Batches::new([Batch::new(&x, &y)]))?;
/// # Ok::<(), clflow::Error>(())
/// ```
pub struct MpiCommunicator(SimpleCommunicator);

impl MpiCommunicator {
    /// Duplicates `ranks`, so that clflow's messages never meet the program's own. Every rank must call it.
    pub fn new(ranks: &impl mpi::traits::Communicator) -> Self {
        Self(ranks.duplicate())
    }

    fn process(&self, rank: usize) -> io::Result<Process<'_>> {
        match rank < Communicator::size(self) {
            true => Ok(self.0.process_at_rank(rank as mpi::Rank)),
            false => Err(io::Error::new(io::ErrorKind::InvalidInput, format!("there is no rank {rank}"))),
        }
    }
}

impl Communicator for MpiCommunicator {
    fn rank(&self) -> usize {
        self.0.rank() as usize
    }

    fn size(&self) -> usize {
        self.0.size() as usize
    }

    fn send(&self, to: usize, message: &[u8]) -> io::Result<()> {
        let (process, pieces) = (self.process(to)?, message.chunks_exact(PIECE_BYTES));
        pieces.clone().chain([pieces.remainder()]).for_each(|piece| process.send(piece));
        Ok(())
    }

    fn receive(&self, from: usize) -> io::Result<Vec<u8>> {
        let (process, mut message) = (self.process(from)?, Vec::new());
        loop {
            let (piece, _) = process.receive_vec::<u8>();
            message.extend_from_slice(&piece);
            if piece.len() < PIECE_BYTES {
                return Ok(message);
            }
        }
    }
}

impl fmt::Debug for MpiCommunicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MpiCommunicator(rank {} of {})", self.rank(), self.size())
    }
}
