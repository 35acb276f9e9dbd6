//! Generalised linear models, and the lasso.

use std::ffi::c_char;
use std::ptr;

use clflow::{Estimate, Glm, Penalty, Real};

use crate::cl_event;
use crate::handle::{Handle, with_handle};
use crate::inference::answer_tests;
use crate::matrix::Matrix;
use crate::pointers::{answer, given, hand_over, list, offer, take_back, text};
use crate::regression::{CLFLOW_NO_INTERCEPT, covariance};
use crate::rows::{Rows, optional};
use crate::status::{Result, Status, unknown};

/// A flag of a penalised model: keeps every coefficient at zero or above.
pub const CLFLOW_NON_NEGATIVE: u32 = 8;

/// Figures of a generalised linear model. The number of features.
pub const CLFLOW_GLM_FEATURES: u32 = 1;
/// One, or the number of classes, or that of the targets of penalised least squares.
pub const CLFLOW_GLM_COLUMNS: u32 = 2;
/// The rows fitted, not counting those of weight zero.
pub const CLFLOW_GLM_ROWS: u32 = 3;
/// All of the first column's, then the next one's.
pub const CLFLOW_GLM_COEFFICIENTS: u32 = 4;
/// Of the coefficients, in the same order. NaN with a penalty.
pub const CLFLOW_GLM_STD_ERRORS: u32 = 5;
/// One for each column.
pub const CLFLOW_GLM_INTERCEPTS: u32 = 6;
/// One for each column.
pub const CLFLOW_GLM_INTERCEPT_STD_ERRORS: u32 = 7;
/// Of the coefficients, two-sided, by the normal distribution.
pub const CLFLOW_GLM_P_VALUES: u32 = 8;
/// For each coefficient, 1 if the data determines it.
pub const CLFLOW_GLM_ESTIMABLE: u32 = 9;
/// The number of independent features, or with a penalty of those that are kept.
pub const CLFLOW_GLM_RANK: u32 = 10;
pub const CLFLOW_GLM_DEVIANCE: u32 = 11;
pub const CLFLOW_GLM_NULL_DEVIANCE: u32 = 12;
pub const CLFLOW_GLM_DISPERSION: u32 = 13;
pub const CLFLOW_GLM_AIC: u32 = 14;
pub const CLFLOW_GLM_ITERATIONS: u32 = 15;
/// The square matrix of the intercept and then the coefficients; one for each class after the first, if there are
/// classes.
pub const CLFLOW_GLM_COVARIANCE: u32 = 16;
/// The penalty that was used, or 0.
pub const CLFLOW_GLM_ALPHA: u32 = 17;
/// All of the penalties, in descending order.
pub const CLFLOW_GLM_PATH_ALPHAS: u32 = 18;
/// The coefficients at each of those.
pub const CLFLOW_GLM_PATH_COEFFICIENTS: u32 = 19;
/// For each of those, each fold's mean deviance.
pub const CLFLOW_GLM_PATH_SCORES: u32 = 20;

/// What to fit. Any member but `family` may be left as zero.
#[repr(C)]
pub struct GlmOptions {
    /// "gaussian", "binomial", "poisson", "gamma", "tweedie:POWER" or "multinomial".
    pub family: *const c_char,
    /// "identity", "log", "inverse", "logit", "probit" or "cloglog"; or NULL for the family's usual one.
    pub link: *const c_char,
    /// CLFLOW_NO_INTERCEPT, CLFLOW_NON_NEGATIVE, and one of CLFLOW_HC0 to CLFLOW_HC3.
    pub flags: u32,
    /// 0 stands for 100.
    pub max_iterations: u32,
    /// With 0 there is no penalty.
    pub alpha_count: usize,
    /// If it is NULL, they go from the least that leaves no feature down to a thousandth of that.
    pub alphas: *const f64,
    /// From 0 for ridge to 1 for the lasso.
    pub l1_ratio: f64,
    /// Those of the cross-validation that chooses the penalty. With 0, the model is that of the least.
    pub folds: usize,
}

impl GlmOptions {
    /// Its pointers must be null or valid.
    unsafe fn built(&self) -> Result<Glm> {
        let (kind, switches) = covariance(self.flags)?;
        if switches & !(CLFLOW_NO_INTERCEPT | CLFLOW_NON_NEGATIVE) != 0 {
            return Err(unknown("flags", self.flags));
        }
        // SAFETY: the pointers are null or valid.
        let (family, link, penalty) = unsafe {
            let penalty = match self.alphas.is_null() {
                true => Penalty::automatic_path(self.alpha_count, 1e-3),
                false => Penalty::path(list("alphas", self.alphas, self.alpha_count)?.iter().copied()),
            };
            (
                text("family", self.family)?,
                (!self.link.is_null()).then(|| text("link", self.link)).transpose()?,
                penalty,
            )
        };
        let options = Glm::new(family.parse()?)
            .intercept(switches & CLFLOW_NO_INTERCEPT == 0)
            .covariance(kind.unwrap_or_default());
        let options = link.map(str::parse).transpose()?.into_iter().fold(options, Glm::link);
        let options =
            if self.max_iterations > 0 { options.max_iterations(self.max_iterations as usize) } else { options };
        let is_bound = switches & CLFLOW_NON_NEGATIVE != 0;
        let penalty = if self.alpha_count > 0 { penalty.l1_ratio(self.l1_ratio) } else { Penalty::new(0.0) }
            .non_negative(is_bound);
        let penalty = if self.folds > 0 { penalty.folds(self.folds) } else { penalty };
        Ok(if self.alpha_count > 0 || is_bound { options.penalty(penalty) } else { options })
    }
}

/// A fitted generalised linear model. It lives on the host, so any handle can apply it, to either type of number.
pub struct GlmModel {
    wide: clflow::GlmModel<f64>,
    /// Whether it was fitted to f32 data.
    is_narrow: bool,
}

impl GlmModel {
    fn new<T: Real>(model: &clflow::GlmModel<T>) -> Result<Self> {
        Ok(Self { wide: model.cast()?, is_narrow: size_of::<T>() == size_of::<f32>() })
    }

    fn save(&self, path: &str) -> Result<()> {
        Ok(if self.is_narrow { self.wide.cast::<f32>()?.save(path) } else { self.wide.save(path) }?)
    }

    fn load(path: &str) -> Result<Self> {
        match clflow::GlmModel::<f32>::load(path) {
            Ok(model) => Self::new(&model),
            Err(_) => Self::new(&clflow::GlmModel::<f64>::load(path)?),
        }
    }

    fn figure(&self, figure: u32) -> Result<Vec<f64>> {
        let (model, paths) = (&self.wide, self.wide.path().into_iter());
        let of_coefficients =
            |figure: fn(&Estimate) -> f64| model.coefficient_estimates().t().iter().map(figure).collect();
        Ok(match figure {
            CLFLOW_GLM_FEATURES => vec![model.coefficients().nrows() as f64],
            CLFLOW_GLM_COLUMNS => vec![model.coefficients().ncols() as f64],
            CLFLOW_GLM_ROWS => vec![model.rows() as f64],
            CLFLOW_GLM_COEFFICIENTS => of_coefficients(Estimate::value),
            CLFLOW_GLM_STD_ERRORS => of_coefficients(Estimate::std_error),
            CLFLOW_GLM_INTERCEPTS => model.intercepts().to_vec(),
            CLFLOW_GLM_INTERCEPT_STD_ERRORS => model.intercept_estimates().iter().map(Estimate::std_error).collect(),
            CLFLOW_GLM_P_VALUES => of_coefficients(Estimate::p_value),
            CLFLOW_GLM_ESTIMABLE => of_coefficients(|it| it.is_estimable().into()),
            CLFLOW_GLM_RANK => vec![model.rank() as f64],
            CLFLOW_GLM_DEVIANCE => vec![model.deviance()],
            CLFLOW_GLM_NULL_DEVIANCE => vec![model.null_deviance()],
            CLFLOW_GLM_DISPERSION => vec![model.dispersion()],
            CLFLOW_GLM_AIC => vec![model.aic()],
            CLFLOW_GLM_ITERATIONS => vec![model.iterations() as f64],
            CLFLOW_GLM_COVARIANCE => model.covariance_matrices()?.into_iter().flatten().collect(),
            CLFLOW_GLM_ALPHA => vec![model.path().map_or(0.0, |path| path.alpha())],
            CLFLOW_GLM_PATH_ALPHAS => paths.flat_map(|path| path.alphas()).copied().collect(),
            CLFLOW_GLM_PATH_COEFFICIENTS => {
                paths.flat_map(|path| path.coefficients().permuted_axes([0, 2, 1])).collect()
            }
            CLFLOW_GLM_PATH_SCORES => paths.flat_map(|path| path.scores()).copied().collect(),
            _ => return Err(unknown("figure", figure)),
        })
    }
}

/// Fits the rows, and waits for the new model. Separated rows, and a fit that does not converge, each have a status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_glm_fit(
    handle: *mut Handle,
    rows: *const Rows,
    options: *const GlmOptions,
    model: *mut *mut GlmModel,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    // SAFETY: the pointer is null or valid.
    unsafe { offer(model, ptr::null_mut()) };
    rows_call!(handle, (wait_count, waits, event), rows, |call, batch, T| {
        // SAFETY: the pointers are null or valid.
        unsafe {
            let options = given("options", options)?.built()?;
            hand_over("the model's place", model, || GlmModel::new(&options.fit_batch(call.queue, batch)?))
                .map(|()| None)
        }
    })
}

/// Leaves the means for the rows of X in `out`, or each class's probability. The vector `offset` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_glm_predict(
    handle: *mut Handle,
    model: *const GlmModel,
    x: *const Matrix,
    offset: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, out], |call, T| {
        // SAFETY: the pointers are null or valid.
        let (model, offset) = unsafe { (given("model", model)?, optional::<T>(&call, "offset", offset)?) };
        let offset = offset.as_ref().map(|offset| offset.vector()).transpose()?;
        model.wide.cast::<T>()?.predict_into(call.queue, x.matrix()?, offset, out.matrix_mut()?, &[&call.ready])
    })
}

/// As `clflow_linear_get`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_glm_get(
    handle: *mut Handle,
    model: *const GlmModel,
    figure: u32,
    capacity: usize,
    values: *mut f64,
    count: *mut usize,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe { with_handle(handle, |_| answer(&given("model", model)?.figure(figure)?, capacity, values, count)) }
}

/// As `clflow_linear_wald_test`, by chi-squared. F is that over the number of restrictions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_glm_wald_test(
    handle: *mut Handle,
    model: *const GlmModel,
    restriction_count: usize,
    restrictions: *const f64,
    sides: *const f64,
    capacity: usize,
    values: *mut f64,
    count: *mut usize,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        with_handle(handle, |resources| {
            let model = &given("model", model)?.wide;
            let asked = ((restriction_count, model.coefficients().nrows() + 1), restrictions, sides);
            answer_tests(asked, (capacity, values, count), |rows, sides| model.wald_test(&resources.queue, rows, sides))
        })
    }
}

/// Saves the model exactly. An old file at `path` stays whole until the new one is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_glm_save(handle: *mut Handle, model: *const GlmModel, path: *const c_char) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe { with_handle(handle, |_| given("model", model)?.save(text("path", path)?)) }
}

/// Loads a model that was saved from C, Rust or the command line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_glm_load(
    handle: *mut Handle,
    path: *const c_char,
    model: *mut *mut GlmModel,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        offer(model, ptr::null_mut());
        with_handle(handle, |_| hand_over("the model's place", model, || GlmModel::load(text("path", path)?)))
    }
}

/// Frees a model. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_glm_destroy(model: *mut GlmModel) {
    // SAFETY: the pointer is null, or a model that nothing else is using.
    unsafe { take_back(model) }
}
