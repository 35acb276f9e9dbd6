//! Principal components and the truncated SVD.

use std::ffi::c_char;
use std::ptr;

use clflow::{Batch, Pca, Queue, Real, TruncatedSvd};

use crate::cl_event;
use crate::handle::{Handle, with_handle};
use crate::matrix::{Buffers, Matrix};
use crate::pointers::{answer, given, hand_over, offer, take_back, text};
use crate::status::{Result, Status, unknown};

/// Flags of a decomposition, which exclude each other. Makes the transform scale each component to a variance of 1.
pub const CLFLOW_WHITEN: u32 = 1;
/// Leaves the means in: a truncated SVD.
pub const CLFLOW_UNCENTRED: u32 = 2;
/// Divides each feature by its standard deviation first.
pub const CLFLOW_SCALE: u32 = 4;
/// Finds a few components of wide data by subspace iteration, from a fixed random start.
pub const CLFLOW_RANDOMISED: u32 = 8;

/// Figures of a decomposition. The number of features.
pub const CLFLOW_PCA_FEATURES: u32 = 1;
/// The number of components.
pub const CLFLOW_PCA_COMPONENT_COUNT: u32 = 2;
/// The rows fitted, not counting those of weight zero.
pub const CLFLOW_PCA_ROWS: u32 = 3;
/// All of the first component's entries, then the next one's.
pub const CLFLOW_PCA_COMPONENTS: u32 = 4;
/// One for each feature; zeros if it is uncentred.
pub const CLFLOW_PCA_MEAN: u32 = 5;
/// One for each component.
pub const CLFLOW_PCA_SINGULAR_VALUES: u32 = 6;
/// One for each component.
pub const CLFLOW_PCA_EXPLAINED_VARIANCE: u32 = 7;
/// One for each component.
pub const CLFLOW_PCA_EXPLAINED_VARIANCE_RATIO: u32 = 8;
/// The mean variance of the components that were left out.
pub const CLFLOW_PCA_NOISE_VARIANCE: u32 = 9;
/// One for each component: the correct digits of its variance, or 0 if it is only rounding.
pub const CLFLOW_PCA_DIGITS: u32 = 10;
/// One for each feature: what it is divided by.
pub const CLFLOW_PCA_SCALES: u32 = 11;

/// Fitted components. It lives on the host, so any handle can apply it, to either type of number.
pub struct PcaModel {
    wide: clflow::PcaModel<f64>,
    /// Whether it was fitted to f32 data.
    is_narrow: bool,
}

impl PcaModel {
    fn new<T: Real>(model: &clflow::PcaModel<T>) -> Self {
        Self { wide: model.cast(), is_narrow: size_of::<T>() == size_of::<f32>() }
    }

    fn save(&self, path: &str) -> Result<()> {
        Ok(if self.is_narrow { self.wide.cast::<f32>().save(path) } else { self.wide.save(path) }?)
    }

    fn load(path: &str) -> Result<Self> {
        Ok(match clflow::PcaModel::<f32>::load(path) {
            Ok(model) => Self::new(&model),
            Err(_) => Self::new(&clflow::PcaModel::<f64>::load(path)?),
        })
    }

    fn figure(&self, figure: u32) -> Result<Vec<f64>> {
        let model = &self.wide;
        Ok(match figure {
            CLFLOW_PCA_FEATURES => vec![model.components().ncols() as f64],
            CLFLOW_PCA_COMPONENT_COUNT => vec![model.components().nrows() as f64],
            CLFLOW_PCA_ROWS => vec![model.rows() as f64],
            CLFLOW_PCA_COMPONENTS => model.components().iter().copied().collect(),
            CLFLOW_PCA_MEAN => model.mean().to_vec(),
            CLFLOW_PCA_SINGULAR_VALUES => model.singular_values().to_vec(),
            CLFLOW_PCA_EXPLAINED_VARIANCE => model.explained_variance().to_vec(),
            CLFLOW_PCA_EXPLAINED_VARIANCE_RATIO => model.explained_variance_ratio().to_vec(),
            CLFLOW_PCA_NOISE_VARIANCE => vec![model.noise_variance()],
            CLFLOW_PCA_DIGITS => model.digits().to_vec(),
            CLFLOW_PCA_SCALES => model.scales().to_vec(),
            _ => return Err(unknown("figure", figure)),
        })
    }
}

fn decompose<T: Real>(queue: &Queue, batch: Batch<'_, T>, components: usize, flags: u32) -> Result<PcaModel> {
    let (has, seed) = (|flag| flags & flag != 0, (flags & CLFLOW_RANDOMISED != 0).then_some(0));
    Ok(PcaModel::new(&match flags & !CLFLOW_RANDOMISED {
        rest if rest & !(CLFLOW_WHITEN | CLFLOW_SCALE) == 0 => {
            let options = Pca::new().components(components).whiten(has(CLFLOW_WHITEN)).scale(has(CLFLOW_SCALE));
            seed.into_iter().fold(options, Pca::randomised).fit_batch(queue, batch)?
        }
        CLFLOW_UNCENTRED => {
            seed.into_iter().fold(TruncatedSvd::new(components), TruncatedSvd::randomised).fit_batch(queue, batch)?
        }
        _ => return Err(unknown("flags", flags)),
    }))
}

/// Finds the leading `components` of the rows of X, and waits for the new model. The vector `weights` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pca_fit(
    handle: *mut Handle,
    x: *const Matrix,
    weights: *const Matrix,
    components: usize,
    flags: u32,
    model: *mut *mut PcaModel,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    // SAFETY: the pointer is null or valid.
    unsafe { offer(model, ptr::null_mut()) };
    typed_call!(handle, (wait_count, waits, event), [x], |call, T| {
        // SAFETY: the pointer is null or valid.
        let weights =
            (!weights.is_null()).then(|| unsafe { Buffers::<T>::new(call.queue.context()).take("weights", weights) });
        let weights = weights.transpose()?;
        let weights = weights.as_ref().map(|weights| weights.vector()).transpose()?;
        let x = x.matrix()?;
        let batch = weights.iter().fold(Batch::unlabelled(&x), Batch::weights).after(&[&call.ready]);
        // SAFETY: the pointer is null or valid.
        let fitted =
            unsafe { hand_over("the model's place", model, || decompose(call.queue, batch, components, flags)) };
        fitted.map(|()| call.ready)
    })
}

/// Leaves the coordinates of the rows of X in `out`, a column for each component.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pca_transform(
    handle: *mut Handle,
    model: *const PcaModel,
    x: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, out], |call, T| {
        // SAFETY: the pointer is null or valid.
        let model = unsafe { given("model", model) }?;
        model.wide.cast::<T>().transform_into(call.queue, x.matrix()?, out.matrix_mut()?, &[&call.ready])
    })
}

/// Leaves the rows that have the coordinates Z in `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pca_inverse_transform(
    handle: *mut Handle,
    model: *const PcaModel,
    z: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [z, out], |call, T| {
        // SAFETY: the pointer is null or valid.
        let model = unsafe { given("model", model) }?;
        model.wide.cast::<T>().inverse_transform_into(call.queue, z.matrix()?, out.matrix_mut()?, &[&call.ready])
    })
}

/// Copies one of the model's figures to the host. `count` gets how many values it has, and `values` gets them if it has
/// the `capacity`. Either may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pca_get(
    handle: *mut Handle,
    model: *const PcaModel,
    figure: u32,
    capacity: usize,
    values: *mut f64,
    count: *mut usize,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe { with_handle(handle, |_| answer(&given("model", model)?.figure(figure)?, capacity, values, count)) }
}

/// Saves the model exactly. An old file at `path` stays whole until the new one is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pca_save(handle: *mut Handle, model: *const PcaModel, path: *const c_char) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe { with_handle(handle, |_| given("model", model)?.save(text("path", path)?)) }
}

/// Loads a model that was saved from C, Rust or the command line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pca_load(
    handle: *mut Handle,
    path: *const c_char,
    model: *mut *mut PcaModel,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        offer(model, ptr::null_mut());
        with_handle(handle, |_| hand_over("the model's place", model, || PcaModel::load(text("path", path)?)))
    }
}

/// Frees a model. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pca_destroy(model: *mut PcaModel) {
    // SAFETY: the pointer is null, or a model that nothing else is using.
    unsafe { take_back(model) }
}
