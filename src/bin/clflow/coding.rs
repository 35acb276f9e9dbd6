//! The codes of the columns that cluster rows or are absorbed.

use clflow::{Levels, Real};

use crate::input::Block;

/// Each column's labels so far. They keep their codes from pass to pass.
#[derive(Default)]
pub struct Coding {
    pub levels: Vec<Levels<String>>,
    /// Where the columns start among a row's labels.
    first: usize,
    /// For each column, the codes of the texts of the block in hand, once they have been looked up.
    known: Vec<Vec<Option<u32>>>,
}

impl Coding {
    pub fn new(first: usize, columns: usize) -> Self {
        Self { levels: vec![Levels::new(); columns], first, known: Vec::new() }
    }

    pub fn start<T>(&mut self, block: &Block<T>) {
        self.known = vec![vec![None; block.texts.len()]; self.levels.len()];
    }

    /// Appends the codes of a complete `row` of the block in hand.
    pub fn append<T: Real>(&mut self, block: &Block<T>, row: usize, out: &mut Vec<u32>) {
        let texts = block.row(row).1.iter().skip(self.first).flatten().map(|&text| text as usize);
        for ((levels, known), text) in self.levels.iter_mut().zip(&mut self.known).zip(texts) {
            let label = &block.texts[text];
            out.push(
                *known[text]
                    .get_or_insert_with(|| levels.get(label).unwrap_or_else(|| levels.encode([label.clone()])[0])),
            );
        }
    }

    pub fn labels(&self) -> Vec<Vec<String>> {
        self.levels.iter().map(|levels| levels.labels().cloned().collect()).collect()
    }

    /// Starts again from every rank's [`labels`](Self::labels), so that all agree on the codes.
    pub fn unite(&mut self, ranks: Vec<Vec<Vec<String>>>) {
        self.levels.fill(Levels::new());
        for columns in ranks {
            self.levels.iter_mut().zip(columns).for_each(|(levels, labels)| drop(levels.encode(labels)));
        }
    }
}
