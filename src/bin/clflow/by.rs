//! `clflow fit --by`: sorting the rows into groups.

use std::cmp::Ordering;

use clflow::Real;
use indexmap::IndexMap;

use crate::error::Result;
use crate::loaded::Loaded;
use crate::selection::in_level_order;
use crate::source::{Files, note_dropped};

#[derive(Default)]
pub struct Group<T> {
    pub rows: Loaded<T>,
    pub dropped: usize,
}

/// Each distinct value of the columns `--by` with its rows, in order of first appearance unless they are to be
/// `sorted`.
pub fn groups<T: Real>(files: &mut Files<T>, sorted: bool) -> Result<IndexMap<Vec<String>, Group<T>>> {
    let (mut groups, mut dropped) = (IndexMap::<_, Group<T>>::new(), 0);
    while let Some(block) = files.next_block()? {
        let rows = files.selection.rows(&block);
        for row in 0..block.rows {
            dropped += usize::from(!block.is_complete(row));
            let labels = block.row(row).1;
            let key = labels[labels.len() - files.selection.by.len()..].iter();
            let Some(key) = key.map(|&text| Some(block.texts[text? as usize].clone())).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let group = groups.entry(key).or_default();
            if block.is_complete(row) {
                rows.append(row, &mut group.rows.numbers);
                files.coding.append(&block, row, &mut group.rows.codes);
            } else {
                group.dropped += 1;
            }
        }
    }
    note_dropped(dropped);
    groups.values_mut().for_each(|group| group.rows.renumber(files.selection.labelled().count()));
    if sorted {
        let order = |a: &[String], b: &[String]| {
            a.iter().zip(b).map(|(a, b)| in_level_order(a, b)).fold(Ordering::Equal, Ordering::then)
        };
        groups.sort_by(|a, _, b, _| order(a, b));
    }
    Ok(groups)
}
