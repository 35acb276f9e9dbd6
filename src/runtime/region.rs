//! The bytes of an allocation that an access touches.

/// Copies of some [`Runs`], `step` bytes apart. Only a matrix with gaps along both sides needs more than one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    first: Runs,
    step: usize,
    copies: usize,
}

impl Region {
    pub fn span(start: usize, bytes: usize) -> Self {
        Self::strided(start, bytes, bytes, 1)
    }

    pub fn strided(start: usize, run: usize, pitch: usize, count: usize) -> Self {
        Self { first: Runs::strided(start, run, pitch, count), step: 1, copies: 1 }
    }

    /// At least one copy of a region that is not itself repeated.
    pub fn repeated(self, step: usize, copies: usize) -> Self {
        if step == 0 || self.first.run == 0 { self } else { Self { step, copies, ..self } }
    }

    pub(super) fn start(self) -> usize {
        self.first.start
    }

    pub(super) fn bytes(self) -> usize {
        self.copies * self.first.count * self.first.run
    }

    fn end(self) -> usize {
        self.first.end() + (self.copies - 1) * self.step
    }

    /// The copies that reach into `from..to`.
    fn copies_within(self, from: usize, to: usize) -> impl Iterator<Item = Runs> {
        let first = (from + 1).saturating_sub(self.first.end()).div_ceil(self.step);
        let end = to.saturating_sub(self.first.start).div_ceil(self.step).min(self.copies);
        (first..end).map(move |i| Runs { start: self.first.start + i * self.step, ..self.first })
    }

    /// Whether the regions share a byte. Exact.
    pub fn overlaps(self, other: Self) -> bool {
        if self.copies == 1 && other.copies == 1 {
            return self.first.overlaps(other.first);
        }
        let meets = |own: Runs| other.copies_within(own.start, own.end()).any(|theirs| own.overlaps(theirs));
        self.copies_within(other.start(), other.end()).any(meets)
    }

    /// Whether every byte of `other` is in the region. May say no when the pitches differ, or either is repeated.
    pub fn contains(self, other: Self) -> bool {
        self == other || self.first.contains(if other.copies == 1 { other.first } else { other.hull(other).first })
    }

    /// The one span from the first byte of either to the last.
    pub(super) fn hull(self, other: Self) -> Self {
        let start = self.start().min(other.start());
        Self::span(start, self.end().max(other.end()) - start)
    }
}

/// `count` runs of `run` bytes, `pitch` bytes apart: a rectangle in the coordinates of the matrix that owns them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Runs {
    start: usize,
    run: usize,
    pitch: usize,
    count: usize,
}

impl Runs {
    fn span(start: usize, bytes: usize) -> Self {
        Self { start, run: bytes, pitch: bytes.max(1), count: 1 }
    }

    fn strided(start: usize, run: usize, pitch: usize, count: usize) -> Self {
        match count {
            _ if count == 0 || run == 0 => Self::span(start, 0),
            _ if count == 1 || pitch <= run => Self::span(start, (count - 1) * pitch + run),
            _ => Self { start, run, pitch, count },
        }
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
    fn overlaps(self, other: Self) -> bool {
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
    fn contains(self, other: Self) -> bool {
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
                let region = Region::strided(start, run, pitch, count);
                cases.push((region, bytes));
                for (step, copies) in [(2, 2), (7, 3), (12, 2)] {
                    let repeated = (0..copies).fold(0, |bits, i| bits | bytes << (i * step));
                    cases.push((region.repeated(step, copies), repeated));
                }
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
