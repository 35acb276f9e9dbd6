//! The arrays that a host task declares, and the host copies that it works on.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis};

use crate::array::{
    AsMatMut, AsMatRef, Element, MatMut, MatRef, Matrix, Scalar, VecMut, VecRef, Vector, copy, host_array,
};
use crate::error::Result;
use crate::runtime::{Access, Event, Link, Port, Queue};

/// The device arrays that a [`task`](super::task) uses, and what its closure gets for them. Sealed.
///
/// | Declared | The closure gets |
/// |---|---|
/// | `&Matrix` or `MatRef` | `ArrayView2` |
/// | `&mut Matrix` or `MatMut` | `ArrayViewMut2` |
/// | `&Vector` or `VecRef` | `ArrayView1` |
/// | `&mut Vector` or `VecMut` | `ArrayViewMut1` |
/// | `&Scalar`, `&mut Scalar` | `&T`, `&mut T` |
/// | [`Overwrite`] of one that is written | the same, full of zeros |
/// | `()`, or a tuple of up to six | the same of theirs |
pub trait Arrays: Declare {}

impl<A: Declare> Arrays for A {}

/// An array that a task writes without reading, which spares its download.
#[derive(Debug)]
pub struct Overwrite<A>(pub A);

/// What a task needs on the device before it can run, and after.
pub struct Plan<'a> {
    pub(super) queue: &'a Queue,
    pub(super) ready: &'a Event,
    /// Of the copies that gather arrays with gaps.
    pub(super) gathered: Vec<Event>,
}

/// The accesses of some arrays.
#[derive(Default)]
pub struct Uses<'a> {
    pub(super) reads: Vec<Access<'a>>,
    pub(super) writes: Vec<Access<'a>>,
}

/// A running task's way to the device.
pub struct Device<'a>(pub(super) &'a mut Link);

pub trait Declare {
    /// Contiguous copies of the arrays that have gaps.
    type Packed;
    type Copies: Copies;

    /// The accesses to the arrays, or to their `packed` copies where they have those.
    fn uses<'a>(&'a mut self, packed: Option<&'a mut Self::Packed>, uses: &mut Uses<'a>);
    fn prepare(&self, plan: &mut Plan<'_>) -> Result<(Self::Packed, Self::Copies)>;
    /// Copies what was written back into the arrays that have gaps.
    fn scatter(&mut self, packed: &Self::Packed, queue: &Queue, done: &Event, events: &mut Vec<Event>) -> Result<()>;
}

/// Host copies of arrays, which hold no memory until they are loaded.
pub trait Copies: Send + 'static {
    type View<'h>;

    fn load(&mut self, device: &mut Device<'_>) -> Result<()>;
    fn view(&mut self) -> Self::View<'_>;
    fn store(&self, device: &mut Device<'_>) -> Result<()>;
}

/// The host copy of one array of so many `DIMENSIONS`.
pub struct HostCopy<T, const DIMENSIONS: usize, const IS_WRITTEN: bool> {
    port: Port,
    shape: (usize, usize),
    by_rows: bool,
    is_overwritten: bool,
    values: Array2<T>,
}

impl<T: Element, const DIMENSIONS: usize, const IS_WRITTEN: bool> HostCopy<T, DIMENSIONS, IS_WRITTEN> {
    fn prepare(view: MatRef<'_, T>, plan: &mut Plan<'_>) -> Result<(Option<Matrix<T>>, Self)> {
        // Even an array that is overwritten is gathered, so that a task that fails leaves it as it was.
        let gathered = (!view.layout.is_contiguous()).then(|| view.packed(plan.queue, &[plan.ready])).transpose()?;
        let (packed, event) = gathered.unzip();
        plan.gathered.extend(event);
        let direct = packed.as_ref().map_or(view, Matrix::view);
        let (port, by_rows) = (direct.access().port(), !direct.layout.rows_are_fastest());
        Ok((
            packed,
            Self { port, shape: view.shape(), by_rows, is_overwritten: false, values: Array2::default((0, 0)) },
        ))
    }

    fn download(&mut self, Device(link): &mut Device<'_>) -> Result<()> {
        let (rows, cols) = self.shape;
        self.values = match self.by_rows {
            true => host_array(rows, cols, link.site)?,
            false => host_array(cols, rows, link.site)?.reversed_axes(),
        };
        let elements = self.values.as_slice_memory_order_mut().filter(|_| !self.is_overwritten);
        link.read(&self.port, bytemuck::cast_slice_mut(elements.unwrap_or_default()))
    }

    fn upload(&self, Device(link): &mut Device<'_>) -> Result<()> {
        let elements = self.values.as_slice_memory_order().filter(|_| IS_WRITTEN);
        link.write(&self.port, bytemuck::cast_slice(elements.unwrap_or_default()))
    }
}

macro_rules! copies {
    ($($dimensions:literal, $is_written:literal: |$values:ident| -> $view:ty = $make:expr;)*) => {$(
        impl<T: Element> Copies for HostCopy<T, $dimensions, $is_written> {
            type View<'h> = $view;

            fn load(&mut self, device: &mut Device<'_>) -> Result<()> {
                self.download(device)
            }

            fn view(&mut self) -> Self::View<'_> {
                let $values = &mut self.values;
                $make
            }

            fn store(&self, device: &mut Device<'_>) -> Result<()> {
                self.upload(device)
            }
        }
    )*};
}
copies! {
    2, false: |values| -> ArrayView2<'h, T> = values.view();
    2, true: |values| -> ArrayViewMut2<'h, T> = values.view_mut();
    1, false: |values| -> ArrayView1<'h, T> = values.index_axis(Axis(1), 0);
    1, true: |values| -> ArrayViewMut1<'h, T> = values.index_axis_mut(Axis(1), 0);
    0, false: |values| -> &'h T = &values[(0, 0)];
    0, true: |values| -> &'h mut T = &mut values[(0, 0)];
}

macro_rules! read {
    ($($type:ty: $dimensions:literal),*) => {$(
        impl<T: Element> Declare for $type {
            type Packed = Option<Matrix<T>>;
            type Copies = HostCopy<T, $dimensions, false>;

            fn uses<'a>(&'a mut self, packed: Option<&'a mut Self::Packed>, uses: &mut Uses<'a>) {
                let packed = packed.and_then(|packed| packed.as_ref());
                uses.reads.push(packed.map_or(AsMatRef::as_mat_ref(self), Matrix::view).access());
            }

            fn prepare(&self, plan: &mut Plan<'_>) -> Result<(Self::Packed, Self::Copies)> {
                HostCopy::prepare(self.as_mat_ref(), plan)
            }

            fn scatter(&mut self, _: &Self::Packed, _: &Queue, _: &Event, _: &mut Vec<Event>) -> Result<()> {
                Ok(())
            }
        }
    )*};
}
read!(&Matrix<T>: 2, MatRef<'_, T>: 2, &Vector<T>: 1, VecRef<'_, T>: 1, &Scalar<T>: 0);

macro_rules! written {
    ($($type:ty: $dimensions:literal),*) => {$(
        impl<T: Element> Declare for $type {
            type Packed = Option<Matrix<T>>;
            type Copies = HostCopy<T, $dimensions, true>;

            fn uses<'a>(&'a mut self, packed: Option<&'a mut Self::Packed>, uses: &mut Uses<'a>) {
                let packed = packed.and_then(Option::as_mut);
                uses.writes.push(packed.map_or(AsMatMut::as_mat_mut(self), Matrix::view_mut).access());
            }

            fn prepare(&self, plan: &mut Plan<'_>) -> Result<(Self::Packed, Self::Copies)> {
                HostCopy::prepare(self.as_mat_ref(), plan)
            }

            fn scatter(&mut self, packed: &Self::Packed, queue: &Queue, done: &Event, events: &mut Vec<Event>) -> Result<()> {
                events.extend(packed.as_ref().map(|packed| copy(queue, packed, self, &[done])).transpose()?);
                Ok(())
            }
        }

        impl<T: Element> Declare for Overwrite<$type> {
            type Packed = Option<Matrix<T>>;
            type Copies = HostCopy<T, $dimensions, true>;

            fn uses<'a>(&'a mut self, packed: Option<&'a mut Self::Packed>, uses: &mut Uses<'a>) {
                self.0.uses(packed, uses);
            }

            fn prepare(&self, plan: &mut Plan<'_>) -> Result<(Self::Packed, Self::Copies)> {
                self.0.prepare(plan).map(|(packed, copy)| (packed, HostCopy { is_overwritten: true, ..copy }))
            }

            fn scatter(&mut self, packed: &Self::Packed, queue: &Queue, done: &Event, events: &mut Vec<Event>) -> Result<()> {
                self.0.scatter(packed, queue, done, events)
            }
        }
    )*};
}
written!(&mut Matrix<T>: 2, MatMut<'_, T>: 2, &mut Vector<T>: 1, VecMut<'_, T>: 1, &mut Scalar<T>: 0);

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "for the empty tuple")]
        impl<$($name: Declare),*> Declare for ($($name,)*) {
            type Packed = ($($name::Packed,)*);
            type Copies = ($($name::Copies,)*);

            fn uses<'a>(&'a mut self, packed: Option<&'a mut Self::Packed>, uses: &mut Uses<'a>) {
                match packed {
                    Some(packed) => { $(self.$index.uses(Some(&mut packed.$index), uses);)* }
                    None => { $(self.$index.uses(None, uses);)* }
                }
            }

            fn prepare(&self, plan: &mut Plan<'_>) -> Result<(Self::Packed, Self::Copies)> {
                #[allow(clippy::let_unit_value, reason = "for the empty tuple")]
                let each = ($(self.$index.prepare(plan)?,)*);
                Ok((($(each.$index.0,)*), ($(each.$index.1,)*)))
            }

            fn scatter(&mut self, packed: &Self::Packed, queue: &Queue, done: &Event, events: &mut Vec<Event>) -> Result<()> {
                $(self.$index.scatter(&packed.$index, queue, done, events)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "for the empty tuple")]
        impl<$($name: Copies),*> Copies for ($($name,)*) {
            type View<'h> = ($($name::View<'h>,)*);

            fn load(&mut self, device: &mut Device<'_>) -> Result<()> {
                $(self.$index.load(device)?;)*
                Ok(())
            }

            fn view(&mut self) -> Self::View<'_> {
                ($(self.$index.view(),)*)
            }

            fn store(&self, device: &mut Device<'_>) -> Result<()> {
                $(self.$index.store(device)?;)*
                Ok(())
            }
        }
    )*};
}
tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
}
