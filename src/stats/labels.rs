//! The labels that group rows, as integer codes.

use std::borrow::Borrow;
use std::hash::Hash;

use indexmap::IndexSet;
use ndarray::{Array1, ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::data::Place;
use crate::array::{AsMatRef, VecRef, Vector};

pub(crate) const MOST_CLUSTERS: usize = 2;
pub(crate) const MOST_FACTORS: usize = 3;

/// A `u32` for each row, on the host or the device, that says which cluster or level it is in. The rows may come in any
/// order. [`Levels`] makes codes from labels of any type.
#[derive(Clone, Copy)]
pub struct Codes<'a>(pub(super) Place<'a, u32>);

impl<'a> From<ArrayView1<'a, u32>> for Codes<'a> {
    fn from(codes: ArrayView1<'a, u32>) -> Self {
        Self(Place::Host(codes.insert_axis(Axis(1))))
    }
}

macro_rules! codes {
    ($([$($generics:tt)*] $type:ty: |$codes:ident| $from:expr;)*) => {$(
        impl<'a, $($generics)*> From<$type> for Codes<'a> {
            fn from($codes: $type) -> Self {
                $from
            }
        }
    )*};
}
codes! {
    [] &'a [u32]: |codes| ArrayView1::from(codes).into();
    [const N: usize] &'a [u32; N]: |codes| codes[..].into();
    [] &'a Vec<u32>: |codes| codes[..].into();
    [] &'a Array1<u32>: |codes| codes.view().into();
    [] &'a Vector<u32>: |codes| Self(Place::Device(codes.as_mat_ref()));
    [] VecRef<'a, u32>: |codes| Self(Place::Device(codes.as_col()));
}

/// Gives each distinct label a code, counting from 0 in order of first appearance. Use one for all of a column's
/// batches. The ranks of a team must agree on the codes.
///
/// ```
/// let mut firms = clflow::Levels::new();
/// assert_eq!(firms.encode(["Ford", "GM", "Ford"]), [0, 1, 0]);
/// assert_eq!((firms.get("GM"), firms.get("Fiat")), (Some(1), None));
/// ```
#[derive(Clone, Debug)]
pub struct Levels<L>(IndexSet<L>);

impl<L> Default for Levels<L> {
    fn default() -> Self {
        Self(IndexSet::new())
    }
}

impl<L: Hash + Eq> Levels<L> {
    /// With no labels yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The codes of `labels`. Those that are new get the next ones.
    pub fn encode(&mut self, labels: impl IntoIterator<Item = L>) -> Vec<u32> {
        labels.into_iter().map(|label| u32::try_from(self.0.insert_full(label).0).unwrap_or(u32::MAX)).collect()
    }

    /// The code of a label that has been seen.
    pub fn get<Q: Hash + Eq + ?Sized>(&self, label: &Q) -> Option<u32>
    where
        L: Borrow<Q>,
    {
        self.0.get_index_of(label).and_then(|code| code.try_into().ok())
    }

    /// The labels, in the order of their codes.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &L> {
        self.0.iter()
    }
}

/// What a batch has besides features, targets and weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Extras {
    pub clusters: usize,
    pub factors: usize,
    pub has_offset: bool,
}

impl Extras {
    pub fn describe(self) -> String {
        let offset = if self.has_offset { "an" } else { "no" };
        format!("{} columns of clusters, {} absorbed factors and {offset} offset", self.clusters, self.factors)
    }
}
