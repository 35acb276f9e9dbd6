//! Collective steps, on a binomial tree whose root is rank 0.
//!
//! Each takes the rank's own outcome so far, and a rank that has failed goes through all of the same sends and receives
//! as one that has not. So no rank is left waiting.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Communicator;
use crate::error::{CallSite, Error, Result};

/// A value, or the rank that failed and why.
type Message<V> = Result<V, (usize, String)>;

#[derive(Clone, Copy)]
pub(crate) struct Ranks<'a> {
    communicator: &'a dyn Communicator,
    site: CallSite,
}

impl<'a> Ranks<'a> {
    pub(super) fn new(communicator: &'a dyn Communicator, site: CallSite) -> Self {
        Self { communicator, site }
    }

    pub fn rank(self) -> usize {
        self.communicator.rank()
    }

    pub fn are_many(self) -> bool {
        self.communicator.size() > 1
    }

    /// Runs `work`, which may call the user's code. If others depend on this rank, a panic there becomes an error.
    pub fn guard<V>(self, work: impl FnOnce() -> Result<V>) -> Result<V> {
        match self.are_many() {
            true => catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::from_source("it panicked"))),
            false => work(),
        }
    }

    /// Combines the ranks' values in order. Rank 0 gets the result, and the others only a part of it.
    pub fn reduce<V, P: Serialize + DeserializeOwned>(
        self,
        mut held: Result<V>,
        pack: impl FnOnce(&V) -> Result<P>,
        mut combine: impl FnMut(V, P) -> Result<V>,
    ) -> Result<V> {
        for child in self.children() {
            let theirs = self.receive(child).and_then(|bytes| self.decode(child, &bytes));
            held = held.and_then(|own| combine(own, theirs?));
        }
        let Some(parent) = self.parent() else { return held };
        let packed = held.and_then(|held| Ok((pack(&held)?, held)));
        let sent = self.send(parent, &self.encode(packed.as_ref().map(|(parcel, _)| parcel)));
        packed.and_then(|(_, held)| sent.map(|()| held))
    }

    /// Gives every rank the outcome of rank 0's `finish`. A failure is its own typed error on the rank where it began,
    /// and [`Error::Rank`] on the others.
    pub fn broadcast<V, P: Serialize + DeserializeOwned>(
        self,
        own: Result<V>,
        finish: impl FnOnce(V) -> Result<P>,
    ) -> Result<P> {
        let (bytes, outcome) = match self.parent() {
            None if !self.are_many() => return own.and_then(finish),
            None => {
                let outcome = own.and_then(finish);
                (self.encode(outcome.as_ref()), outcome)
            }
            Some(parent) => {
                let bytes = self.receive(parent).unwrap_or_else(|error| self.encode::<()>(Err(&error)));
                let outcome = match (self.decode(parent, &bytes), own) {
                    (Err(Error::Rank { rank, .. }), Err(own)) if rank == self.rank() => Err(own),
                    (outcome, _) => outcome,
                };
                (bytes, outcome)
            }
        };
        let sent: Vec<_> = self.children().into_iter().rev().map(|child| self.send(child, &bytes)).collect();
        outcome.and_then(|value| sent.into_iter().collect::<Result<()>>().map(|()| value))
    }

    pub fn all_gather<V: Clone + Serialize + DeserializeOwned>(self, own: Result<V>) -> Result<Vec<V>> {
        let join = |earlier: Vec<V>, later| Ok([earlier, later].concat());
        self.broadcast(self.reduce(own.map(|own| vec![own]), |held| Ok(held.clone()), join), Ok)
    }

    /// `own`, unless any rank has failed.
    pub fn agree<V>(self, own: Result<V>) -> Result<V> {
        let succeeded = own.as_ref().map(drop).map_err(Error::clone);
        self.broadcast(self.reduce(succeeded, |()| Ok(()), |(), ()| Ok(())), Ok).and(own)
    }

    /// A rank's parent is itself without its lowest bit.
    fn parent(self) -> Option<usize> {
        self.rank().checked_sub(1).map(|before| self.rank() & before)
    }

    fn children(self) -> Vec<usize> {
        let children = (0..self.rank().trailing_zeros()).map(|bit| self.rank() + (1 << bit));
        children.take_while(|&child| child < self.communicator.size()).collect()
    }

    fn send(self, to: usize, bytes: &[u8]) -> Result<()> {
        self.communicator.send(to, bytes).map_err(|error| self.unreachable(to, &error))
    }

    fn receive(self, from: usize) -> Result<Vec<u8>> {
        self.communicator.receive(from).map_err(|error| self.unreachable(from, &error))
    }

    fn unreachable(self, rank: usize, error: &io::Error) -> Error {
        Error::Rank { rank, message: format!("it cannot be reached: {error}"), at: self.site }
    }

    fn encode<V: Serialize>(self, outcome: Result<&V, &Error>) -> Vec<u8> {
        let message: Message<&V> = outcome.map_err(|error| match error {
            Error::Rank { rank, message, .. } => (*rank, message.clone()),
            own => (self.rank(), own.message().trim_start_matches(&format!("{}: ", self.site.operation)).to_owned()),
        });
        postcard::to_allocvec(&message).expect("numbers, text and lists always encode")
    }

    fn decode<V: DeserializeOwned>(self, from: usize, bytes: &[u8]) -> Result<V> {
        let garbled = |_| Err((from, "its message makes no sense here; every rank must make the same calls".into()));
        let message: Message<V> = postcard::from_bytes(bytes).unwrap_or_else(garbled);
        message.map_err(|(rank, message)| Error::Rank { rank, message, at: self.site })
    }
}
