//! Keeping a host that runs ahead of the device from piling up freed memory that unfinished work still uses.

use std::sync::Arc;

use super::command::Command;

/// The largest few blocks are never waited for, so that every lane can have work of any size.
const FREE_BLOCKS: usize = 4;
/// The most that the others may come to.
const MOST_BYTES: usize = 64 << 20;
const MOST_BLOCKS: usize = 256;

/// Memory that has been freed, and the commands that may still be using it.
#[derive(Clone)]
pub(super) struct Busy {
    pub bytes: usize,
    pub commands: Vec<Arc<Command>>,
}

impl Busy {
    pub fn has_ended(&self) -> bool {
        self.commands.iter().all(|command| command.stamp.is_waited() || command.raw.has_ended())
    }

    /// A failure is for whoever waits on that command to report.
    pub fn wait(&self) {
        let _ = self.commands.iter().try_for_each(|command| command.raw.wait());
    }
}

/// The blocks to wait for before the pool grows, out of those `pending`, which are oldest first. Work that may be
/// behind a gate, a host task or a foreign event is never among them.
pub(super) fn overdue(mut pending: Vec<Busy>) -> Vec<Busy> {
    pending.retain(|busy| !busy.commands.iter().any(|command| command.is_held()));
    pending.truncate(excess(&pending.iter().map(|busy| busy.bytes).collect::<Vec<_>>()));
    pending
}

/// How many of the oldest `sizes` are too many.
fn excess(sizes: &[usize]) -> usize {
    let (mut largest, mut rest) = ([0; FREE_BLOCKS], 0);
    let kept = sizes.iter().rev().take(MOST_BLOCKS).take_while(|&&bytes| {
        rest += bytes.min(largest[0]);
        largest[0] = bytes.max(largest[0]);
        largest.sort_unstable();
        rest <= MOST_BYTES
    });
    sizes.len() - kept.count()
}

/// When the pool next looks through its blocks, which takes time in proportion to their number.
#[derive(Default)]
pub(super) struct Growth {
    blocks: usize,
    bytes: usize,
}

impl Growth {
    /// Notes a new block, and says whether it is time to look through so many `known` ones.
    pub fn is_notable(&mut self, bytes: usize, known: usize) -> bool {
        (self.blocks, self.bytes) = (self.blocks + 1, self.bytes + bytes);
        let is_due = known <= 2 * MOST_BLOCKS || self.blocks > known / 16 || self.bytes >= MOST_BYTES / 4;
        if is_due {
            *self = Self::default();
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_blocks_of_any_size_may_be_pending_and_more_only_if_they_are_small() {
        assert_eq!(excess(&[1 << 30; 4]), 0);
        assert_eq!(excess(&[1 << 30; 6]), 2);
        assert_eq!(excess(&[1 << 30, 256, 256, 256, 256, 256]), 0);
        assert_eq!(excess(&[2 << 20; 40]), 4);
        assert_eq!(excess(&[256; 300]), 44);
    }
}
