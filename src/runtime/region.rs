//! The bytes of an allocation that an access touches.

/// `count` runs of `run` bytes, `pitch` bytes apart: a rectangle in the coordinates of the matrix that owns them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub(super) start: usize,
    run: usize,
    pitch: usize,
    count: usize,
}

impl Region {
    pub fn span(start: usize, bytes: usize) -> Self {
        Self { start, run: bytes, pitch: bytes.max(1), count: 1 }
    }

    pub fn strided(start: usize, run: usize, pitch: usize, count: usize) -> Self {
        match count {
            _ if count == 0 || run == 0 => Self::span(start, 0),
            _ if count == 1 || pitch <= run => Self::span(start, (count - 1) * pitch + run),
            _ => Self { start, run, pitch, count },
        }
    }

    pub(super) fn bytes(self) -> usize {
        self.count * self.run
    }

    fn end(self) -> usize {
        self.start + (self.count - 1) * self.pitch + self.run
    }

    /// Whether any byte of `from..to` is in the region.
    fn meets(self, from: usize, to: usize) -> bool {
        let first_run_ending_after = (from + 1).saturating_sub(self.start + self.run).div_ceil(self.pitch);
        first_run_ending_after < self.count && self.start + first_run_ending_after * self.pitch < to
    }

    /// Whether the regions share a byte. Exact.
    pub fn overlaps(self, other: Self) -> bool {
        if self.run == 0 || other.run == 0 || self.end() <= other.start || other.end() <= self.start {
            return false;
        }
        let (probe, target, runs) = if self.pitch == other.pitch {
            // At one pitch, every run of the later region falls on the earlier one as its first run does.
            if self.start >= other.start { (self, other, 1) } else { (other, self, 1) }
        } else if self.count <= other.count {
            (self, other, self.count)
        } else {
            (other, self, other.count)
        };
        (0..runs).map(|i| probe.start + i * probe.pitch).any(|from| target.meets(from, from + probe.run))
    }

    /// Whether every byte of `other` is in the region. May say no when the pitches differ.
    pub fn contains(self, other: Self) -> bool {
        let in_phase = || {
            (other.count == 1 || other.pitch == self.pitch)
                && (other.start - self.start) % self.pitch + other.run <= self.run
        };
        self.start <= other.start && other.end() <= self.end() && (self.count == 1 || in_phase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_exact_and_containment_is_never_claimed_falsely() {
        let mut cases = Vec::new();
        for (start, run) in (0..7).flat_map(|start| (0..4).map(move |run| (start, run))) {
            for (pitch, count) in (0..6).flat_map(|pitch| (0..4).map(move |count| (pitch, count))) {
                let bytes = (0..count).fold(0_u64, |bits, i| bits | ((1 << run) - 1) << (start + i * pitch));
                cases.push((Region::strided(start, run, pitch, count), bytes));
            }
        }
        for (a, a_bytes) in &cases {
            assert!(a.contains(*a));
            for (b, b_bytes) in &cases {
                assert_eq!(a.overlaps(*b), a_bytes & b_bytes != 0, "{a:?} {b:?}");
                assert!(!a.contains(*b) || b_bytes & !a_bytes == 0, "{a:?} {b:?}");
            }
        }
    }
}
