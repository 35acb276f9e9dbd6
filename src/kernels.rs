//! Typed launchers for the programs in `cl_kernels/`, which the build script generates from their declarations.
//!
//! Each program has a module, whose `Program` has a method for each kernel. `shared` holds the constants, enums,
//! records and parameter lists of them all. docs/architecture.md has the rules.

use bytemuck::{Pod, Zeroable};
use ndarray::ArrayView2;

pub(crate) use generated::*;

/// A truth value in a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Flag(i32);

impl From<bool> for Flag {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Flag> for bool {
    fn from(flag: Flag) -> Self {
        flag.0 != 0
    }
}

/// A record whose numbers are all of one type. A kernel keeps one in each column of a matrix, through `RECORD`.
pub(crate) trait Record<R: Pod>: Pod {
    /// The rows of that matrix.
    const LEN: usize = size_of::<Self>() / size_of::<R>();

    /// The records in whole columns, end to end.
    fn all_in(columns: &[R]) -> &[Self] {
        bytemuck::cast_slice(columns)
    }

    /// The records in a downloaded matrix.
    fn in_columns(matrix: ArrayView2<'_, R>) -> Vec<Self> {
        Self::all_in(&matrix.t().iter().copied().collect::<Vec<_>>()).to_vec()
    }
}

#[allow(
    dead_code,
    unused_imports,
    clippy::too_many_arguments,
    clippy::enum_variant_names,
    clippy::wrong_self_convention
)]
mod generated {
    use std::marker::PhantomData;

    use bytemuck::{NoUninit, Pod, Zeroable};

    use super::{Flag, Record};
    use crate::array::{AsMatMut, AsMatRef, Element, MatMut, MatRef, Real};
    use crate::error::Result;
    use crate::runtime::{Launch, Queue, programs};

    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}
