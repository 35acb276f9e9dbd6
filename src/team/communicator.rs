//! What clflow needs of a network.

use std::io;

use super::Ranks;
use crate::error::{CallSite, Result};

/// Messages between the processes, or threads, that share a piece of work. They are numbered from 0, and called ranks.
///
/// The feature `mpi` has one on MPI. Sockets or channels need only the four required methods.
pub trait Communicator {
    /// The number of this rank.
    fn rank(&self) -> usize;

    /// How many ranks there are.
    fn size(&self) -> usize;

    /// Sends a message to the rank `to`. It may block until that rank receives it.
    fn send(&self, to: usize, message: &[u8]) -> io::Result<()>;

    /// Waits for the next whole message from the rank `from`. Each rank's must arrive in order. It should fail if that
    /// rank has gone.
    fn receive(&self, from: usize) -> io::Result<Vec<u8>>;

    /// Gives every rank all of the ranks' bytes, in order. If any brings an error, all get one: so a rank that cannot
    /// open its files need not leave the others waiting.
    #[track_caller]
    fn all_gather(&self, own: Result<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        Ranks::new(&self, CallSite::here("all_gather")).all_gather(own)
    }
}

impl<C: Communicator + ?Sized> Communicator for &C {
    fn rank(&self) -> usize {
        C::rank(self)
    }

    fn size(&self) -> usize {
        C::size(self)
    }

    fn send(&self, to: usize, message: &[u8]) -> io::Result<()> {
        C::send(self, to, message)
    }

    fn receive(&self, from: usize) -> io::Result<Vec<u8>> {
        C::receive(self, from)
    }

    #[track_caller]
    fn all_gather(&self, own: Result<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        C::all_gather(self, own)
    }
}

/// A process with no others.
pub(super) struct Alone;

impl Communicator for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn send(&self, _: usize, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::NotConnected.into())
    }

    fn receive(&self, _: usize) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotConnected.into())
    }
}
