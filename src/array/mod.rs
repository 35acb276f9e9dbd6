//! Arrays on the device, their views, and transfers to and from ndarray.

mod copy;
mod element;
mod host;
mod interop;
pub(crate) mod kernel;
mod layout;
mod matrix;
mod operand;
mod scalar;
mod stack;
mod tiles;
mod vector;
mod view;

pub use copy::{cast, copy, fill};
pub use element::{Element, Real};
pub(crate) use host::{host_array, is_readable_in_place, with_device_copy};
pub use interop::Lending;
pub use layout::Uplo;
pub use matrix::Matrix;
pub use operand::{AsMatMut, AsMatRef, AsVecMut, AsVecRef};
pub use scalar::Scalar;
pub use stack::{StackMut, StackRef};
pub(crate) use tiles::Tiles;
pub use vector::Vector;
pub use view::{MatMut, MatRef, VecMut, VecRef};
