//! Sharing rows among groups.

/// The rows for each group, in whole steps of a GPU's group, and the number of groups, which is at most `most_groups`.
pub(super) fn shares(rows: usize, most_groups: usize) -> (usize, usize) {
    let share = rows.div_ceil(most_groups).max(1).next_multiple_of(256);
    (share, rows.div_ceil(share))
}
