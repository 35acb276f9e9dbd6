//! Vector clocks: which commands are ordered before which, by declared edges and host waits alone.
//!
//! Commands are grouped into chains, each ordered from first to last. A clock holds the latest step of each chain that
//! lies in its past. A new command extends a chain whose tip it follows, so there are about as many chains as the graph
//! is wide. Clocks hold chains weakly and forget those that no command or allocation can ask about any more.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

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

/// A set of commands, closed under "is ordered before". Entries are keyed by the chain's address.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(BTreeMap<usize, (Weak<Chain>, u64)>);

impl Clock {
    pub fn covers(&self, stamp: &Stamp) -> bool {
        self.0.get(&Arc::as_ptr(&stamp.chain).addr()).is_some_and(|(_, step)| *step >= stamp.step) || stamp.is_waited()
    }

    pub fn absorb(&mut self, other: &Self) {
        for (key, (chain, step)) in other.0.iter().filter(|(_, (chain, _))| chain.strong_count() > 0) {
            let entry = self.0.entry(*key).or_insert_with(|| (chain.clone(), 0));
            entry.1 = entry.1.max(*step);
        }
    }

    /// Stamps a new command that follows everything here, and adds it.
    pub fn advance(&mut self) -> Stamp {
        let claim = |(chain, step): &(Weak<Chain>, u64)| {
            let chain = chain.upgrade()?;
            chain.tip.compare_exchange(*step, step + 1, Ordering::AcqRel, Ordering::Acquire).ok()?;
            Some(Stamp { chain, step: step + 1 })
        };
        let open = || Stamp { chain: Arc::new(Chain { tip: AtomicU64::new(1), ..Chain::default() }), step: 1 };
        let stamp = self.0.values().find_map(claim).unwrap_or_else(open);
        self.0.insert(Arc::as_ptr(&stamp.chain).addr(), (Arc::downgrade(&stamp.chain), stamp.step));
        stamp
    }

    /// Notes that the host has waited for everything here.
    pub fn mark_waited(&self) {
        for (chain, step) in self.0.values() {
            if let Some(chain) = chain.upgrade() {
                chain.waited.fetch_max(*step, Ordering::AcqRel);
            }
        }
    }

    pub fn forget_dead_chains(&mut self) {
        self.0.retain(|_, (chain, _)| chain.strong_count() > 0);
    }

    pub fn len(&self) -> usize {
        self.0.len()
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
