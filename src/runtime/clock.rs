//! Vector clocks: which commands are ordered before which, by declared edges and host waits alone.
//!
//! Commands are grouped into chains, each ordered from first to last. A clock holds the latest step of each chain that
//! lies in its past. A new command extends a chain whose tip it follows, so there are about as many chains as the graph
//! is wide. Clocks hold chains weakly and forget those that no command or allocation can ask about any more.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

#[derive(Debug, Default)]
struct Chain {
    /// The step of the latest command.
    tip: AtomicU64,
    /// The latest step that the host has waited for.
    waited: AtomicU64,
}

/// A command's place in its chain.
#[derive(Debug)]
pub(super) struct Stamp {
    chain: Arc<Chain>,
    step: u64,
}

impl Stamp {
    /// Whether the host has waited for the command, or for one ordered after it.
    pub fn is_waited(&self) -> bool {
        self.chain.waited.load(Ordering::Acquire) >= self.step
    }
}

/// A set of commands, closed under "is ordered before": each chain's latest step, in order of the chain's address.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(SmallVec<[(Weak<Chain>, u64); 2]>);

impl Clock {
    pub fn covers(&self, stamp: &Stamp) -> bool {
        self.find(Arc::as_ptr(&stamp.chain)).is_ok_and(|index| self.0[index].1 >= stamp.step) || stamp.is_waited()
    }

    pub fn absorb(&mut self, other: &Self) {
        for (chain, step) in other.0.iter().filter(|(chain, _)| chain.strong_count() > 0) {
            match self.find(chain.as_ptr()) {
                Ok(index) => self.0[index].1 = self.0[index].1.max(*step),
                Err(index) => self.0.insert(index, (chain.clone(), *step)),
            }
        }
    }

    /// Stamps a new command that follows everything here, and adds it.
    pub fn advance(&mut self) -> Stamp {
        let claim = |(chain, step): &mut (Weak<Chain>, u64)| {
            let chain = chain.upgrade()?;
            chain.tip.compare_exchange(*step, *step + 1, Ordering::AcqRel, Ordering::Acquire).ok()?;
            *step += 1;
            Some(Stamp { chain, step: *step })
        };
        self.0.iter_mut().find_map(claim).unwrap_or_else(|| {
            let chain = Arc::new(Chain { tip: AtomicU64::new(1), ..Chain::default() });
            let (Ok(index) | Err(index)) = self.find(Arc::as_ptr(&chain));
            self.0.insert(index, (Arc::downgrade(&chain), 1));
            Stamp { chain, step: 1 }
        })
    }

    /// Notes that the host has waited for everything here.
    pub fn mark_waited(&self) {
        for (chain, step) in &self.0 {
            if let Some(chain) = chain.upgrade() {
                chain.waited.fetch_max(*step, Ordering::AcqRel);
            }
        }
    }

    pub fn forget_dead_chains(&mut self) {
        self.0.retain(|(chain, _)| chain.strong_count() > 0);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    fn find(&self, chain: *const Chain) -> Result<usize, usize> {
        self.0.binary_search_by_key(&chain, |(other, _)| other.as_ptr())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(pasts: &[&Clock]) -> (Clock, Stamp) {
        let mut clock = Clock::default();
        pasts.iter().for_each(|past| clock.absorb(past));
        let stamp = clock.advance();
        (clock, stamp)
    }

    #[test]
    fn siblings_are_unordered_until_joined_or_waited_for() {
        let root = after(&[]);
        let (left, right) = (after(&[&root.0]), after(&[&root.0]));
        assert!(left.0.covers(&root.1) && right.0.covers(&root.1));
        assert!(!left.0.covers(&right.1) && !right.0.covers(&left.1));
        let joined = after(&[&left.0, &right.0]);
        assert!(joined.0.covers(&left.1) && joined.0.covers(&right.1));
        right.0.mark_waited();
        assert!(left.0.covers(&right.1) && !right.0.covers(&left.1));
    }

    #[test]
    fn clocks_stay_small_in_a_loop_that_forks_and_takes_in_new_roots() {
        let mut tip = after(&[]);
        for _ in 0..1000 {
            let (left, right, root) = (after(&[&tip.0]), after(&[&tip.0]), after(&[]));
            tip = after(&[&left.0, &right.0, &root.0]);
            assert!(tip.0.len() <= 4);
        }
    }
}
