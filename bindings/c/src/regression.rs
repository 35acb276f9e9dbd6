//! Linear regression.

use std::ffi::c_char;
use std::ptr;

use clflow::{Batch, Covariance, Estimate, LinearRegression, Queue, Real, Solver};

use crate::cl_event;
use crate::handle::{Handle, with_handle};
use crate::matrix::Matrix;
use crate::pointers::{answer, given, hand_over, list, offer, take_back, text};
use crate::rows::optional;
use crate::status::{Result, Status, unknown};

/// Flags of a regression. Fits through the origin.
pub const CLFLOW_NO_INTERCEPT: u32 = 1;
/// Fails if the features are collinear.
pub const CLFLOW_CHOLESKY: u32 = 2;
/// Always takes the minimum-norm solution from an eigendecomposition.
pub const CLFLOW_SPECTRAL: u32 = 4;
/// At most one of these five chooses the standard errors. The classical ones are the default, but with this flag a
/// model keeps its whole covariance however many features it has.
pub const CLFLOW_CLASSICAL: u32 = 0x10000;
pub const CLFLOW_HC0: u32 = 0x20000;
pub const CLFLOW_HC1: u32 = 0x40000;
pub const CLFLOW_HC2: u32 = 0x80000;
pub const CLFLOW_HC3: u32 = 0x100000;
/// The flags hold the correct digits wanted of the coefficients, from 1 to 17, as `digits << CLFLOW_DIGITS_SHIFT`. With
/// 0 there, they are 6 for f32 data and 12 for f64. Fewer can save passes over the data, and more can add them.
pub const CLFLOW_DIGITS_SHIFT: u32 = 24;

/// Figures of a regression. The number of features.
pub const CLFLOW_LINEAR_FEATURES: u32 = 1;
/// The number of targets.
pub const CLFLOW_LINEAR_TARGETS: u32 = 2;
/// The rows fitted, not counting those of weight zero.
pub const CLFLOW_LINEAR_ROWS: u32 = 3;
/// All of the first target's, then the next one's.
pub const CLFLOW_LINEAR_COEFFICIENTS: u32 = 4;
/// Of the coefficients, in the same order. NaN with a penalty.
pub const CLFLOW_LINEAR_STD_ERRORS: u32 = 5;
/// One for each target.
pub const CLFLOW_LINEAR_INTERCEPTS: u32 = 6;
/// One for each target.
pub const CLFLOW_LINEAR_INTERCEPT_STD_ERRORS: u32 = 7;
/// One for each target.
pub const CLFLOW_LINEAR_R_SQUARED: u32 = 8;
/// One for each target.
pub const CLFLOW_LINEAR_RESIDUAL_SD: u32 = 9;
/// The number of independent features.
pub const CLFLOW_LINEAR_RANK: u32 = 10;
/// An estimate of the condition number of the centred, scaled features.
pub const CLFLOW_LINEAR_CONDITION: u32 = 11;
/// How many digits of the coefficients are expected to be right.
pub const CLFLOW_LINEAR_DIGITS: u32 = 12;
/// CLFLOW_CHOLESKY or CLFLOW_SPECTRAL.
pub const CLFLOW_LINEAR_SOLVER: u32 = 13;
/// The ridge penalty that was used, or 0.
pub const CLFLOW_LINEAR_ALPHA: u32 = 14;
/// For each coefficient, 1 if the data determines it, and 0 if it lies partly in the features' null space.
pub const CLFLOW_LINEAR_ESTIMABLE: u32 = 15;
/// The same, for each target's intercept.
pub const CLFLOW_LINEAR_INTERCEPT_ESTIMABLE: u32 = 16;
/// Of the coefficients. NaN for one that is not estimable, in an exact fit, and with a penalty.
pub const CLFLOW_LINEAR_T_VALUES: u32 = 17;
/// Two-sided, and NaN where the t values are.
pub const CLFLOW_LINEAR_P_VALUES: u32 = 18;
/// The residual degrees of freedom.
pub const CLFLOW_LINEAR_RESIDUAL_DF: u32 = 19;
/// 1 if a direction was dropped that may be real. The digits are then 0.
pub const CLFLOW_LINEAR_RANK_IN_DOUBT: u32 = 20;
/// For each target, 1 if its residuals are no more than rounding.
pub const CLFLOW_LINEAR_EXACT: u32 = 21;
/// For each target, the square matrix of the intercept and then the coefficients.
pub const CLFLOW_LINEAR_COVARIANCE: u32 = 22;
/// 1 if a two-way clustered covariance was indefinite, and had its negative eigenvalues set to zero.
pub const CLFLOW_LINEAR_COVARIANCE_REPAIRED: u32 = 23;
/// The degrees of freedom of the tests and intervals.
pub const CLFLOW_LINEAR_TEST_DF: u32 = 24;
/// For each target, F and its p-value, in the test that every coefficient is zero.
pub const CLFLOW_LINEAR_F_TESTS: u32 = 25;
/// For each feature.
pub const CLFLOW_LINEAR_VARIANCE_INFLATION: u32 = 26;
/// The number of clusters in each column of them.
pub const CLFLOW_LINEAR_CLUSTERS: u32 = 27;
/// For each absorbed factor, one more than the largest code that was fitted.
pub const CLFLOW_LINEAR_EFFECT_COUNTS: u32 = 28;
/// By factor, code and target. NaN for a level with no row in the fit.
pub const CLFLOW_LINEAR_EFFECTS: u32 = 29;
/// One for each target, if effects were absorbed.
pub const CLFLOW_LINEAR_WITHIN_R_SQUARED: u32 = 30;
/// The rows that were dropped for being alone in a level.
pub const CLFLOW_LINEAR_SINGLETONS: u32 = 31;

/// A fitted regression. It lives on the host, so any handle can apply it, to either type of number.
pub struct LinearModel {
    pub(crate) wide: clflow::LinearModel<f64>,
    /// Whether it was fitted to f32 data.
    is_narrow: bool,
}

impl LinearModel {
    pub(crate) fn new<T: Real>(model: &clflow::LinearModel<T>) -> Result<Self> {
        Ok(Self { wide: model.cast()?, is_narrow: size_of::<T>() == size_of::<f32>() })
    }

    fn save(&self, path: &str) -> Result<()> {
        Ok(if self.is_narrow { self.wide.cast::<f32>()?.save(path) } else { self.wide.save(path) }?)
    }

    fn load(path: &str) -> Result<Self> {
        match clflow::LinearModel::<f32>::load(path) {
            Ok(model) => Self::new(&model),
            Err(_) => Self::new(&clflow::LinearModel::<f64>::load(path)?),
        }
    }

    fn figure(&self, queue: &Queue, figure: u32) -> Result<Vec<f64>> {
        let (model, effects) = (&self.wide, self.wide.fixed_effects().into_iter());
        let of_coefficients =
            |figure: fn(&Estimate) -> f64| model.coefficient_estimates().t().iter().map(figure).collect();
        Ok(match figure {
            CLFLOW_LINEAR_FEATURES => vec![model.coefficients().nrows() as f64],
            CLFLOW_LINEAR_TARGETS => vec![model.coefficients().ncols() as f64],
            CLFLOW_LINEAR_ROWS => vec![model.rows() as f64],
            CLFLOW_LINEAR_COEFFICIENTS => model.coefficients().t().iter().copied().collect(),
            CLFLOW_LINEAR_STD_ERRORS => of_coefficients(Estimate::std_error),
            CLFLOW_LINEAR_INTERCEPTS => model.intercepts().to_vec(),
            CLFLOW_LINEAR_INTERCEPT_STD_ERRORS => model.intercept_estimates().iter().map(Estimate::std_error).collect(),
            CLFLOW_LINEAR_R_SQUARED => model.r_squared().to_vec(),
            CLFLOW_LINEAR_RESIDUAL_SD => model.residual_sd().to_vec(),
            CLFLOW_LINEAR_RANK => vec![model.rank() as f64],
            CLFLOW_LINEAR_CONDITION => vec![model.condition()],
            CLFLOW_LINEAR_DIGITS => vec![model.digits()],
            CLFLOW_LINEAR_SOLVER => {
                vec![if model.solver() == Solver::Spectral { CLFLOW_SPECTRAL } else { CLFLOW_CHOLESKY }.into()]
            }
            CLFLOW_LINEAR_ALPHA => vec![model.alpha().unwrap_or(0.0)],
            CLFLOW_LINEAR_ESTIMABLE => of_coefficients(|it| it.is_estimable().into()),
            CLFLOW_LINEAR_INTERCEPT_ESTIMABLE => {
                model.intercept_estimates().mapv(|it| it.is_estimable().into()).to_vec()
            }
            CLFLOW_LINEAR_T_VALUES => of_coefficients(Estimate::t_statistic),
            CLFLOW_LINEAR_P_VALUES => of_coefficients(Estimate::p_value),
            CLFLOW_LINEAR_RESIDUAL_DF => vec![model.residual_df()],
            CLFLOW_LINEAR_RANK_IN_DOUBT => vec![model.is_rank_in_doubt().into()],
            CLFLOW_LINEAR_EXACT => model.is_exact().mapv(f64::from).to_vec(),
            CLFLOW_LINEAR_COVARIANCE => model.covariance_matrices(queue)?.into_iter().flatten().collect(),
            CLFLOW_LINEAR_COVARIANCE_REPAIRED => vec![model.is_covariance_repaired().into()],
            CLFLOW_LINEAR_TEST_DF => vec![model.test_df()],
            CLFLOW_LINEAR_F_TESTS => model.f_tests().iter().flat_map(|it| [it.f_statistic(), it.p_value()]).collect(),
            CLFLOW_LINEAR_VARIANCE_INFLATION => model.variance_inflation()?.to_vec(),
            CLFLOW_LINEAR_CLUSTERS => model.clusters().iter().map(|&count| count as f64).collect(),
            CLFLOW_LINEAR_EFFECT_COUNTS => effects.flat_map(|it| it.factors()).map(|it| it.nrows() as f64).collect(),
            CLFLOW_LINEAR_EFFECTS => effects.flat_map(|it| it.factors()).flatten().copied().collect(),
            CLFLOW_LINEAR_WITHIN_R_SQUARED => effects.flat_map(|it| it.within_r_squared()).collect(),
            CLFLOW_LINEAR_SINGLETONS => vec![effects.map(|it| it.singletons() as f64).fold(0.0, f64::max)],
            _ => return Err(unknown("figure", figure)),
        })
    }
}

/// The one that the `flags` ask for, and the rest of them.
pub fn covariance(flags: u32) -> Result<(Option<Covariance>, u32)> {
    let asked = flags & (CLFLOW_CLASSICAL | CLFLOW_HC0 | CLFLOW_HC1 | CLFLOW_HC2 | CLFLOW_HC3);
    let kind = match asked {
        0 => None,
        CLFLOW_CLASSICAL => Some(Covariance::Classical),
        CLFLOW_HC0 => Some(Covariance::Hc0),
        CLFLOW_HC1 => Some(Covariance::Hc1),
        CLFLOW_HC2 => Some(Covariance::Hc2),
        CLFLOW_HC3 => Some(Covariance::Hc3),
        _ => return Err(unknown("flags", flags)),
    };
    Ok((kind, flags - asked))
}

pub fn options(flags: u32, alphas: &[f64]) -> Result<LinearRegression> {
    let (digits, (kind, switches)) = (flags >> CLFLOW_DIGITS_SHIFT, covariance(flags % (1 << CLFLOW_DIGITS_SHIFT))?);
    let solver = match switches & !CLFLOW_NO_INTERCEPT {
        0 => Solver::Auto,
        CLFLOW_CHOLESKY => Solver::Cholesky,
        CLFLOW_SPECTRAL => Solver::Spectral,
        _ => return Err(unknown("flags", flags)),
    };
    let options = LinearRegression::new().intercept(flags & CLFLOW_NO_INTERCEPT == 0).solver(solver);
    let options = kind.into_iter().fold(options, LinearRegression::covariance);
    let options = if digits == 0 { options } else { options.digits(digits) };
    Ok(if alphas.is_empty() { options } else { options.ridge_path(alphas.iter().copied()) })
}

/// Fits the columns of Y on those of X, and waits for the new model. The vector `weights` may be NULL. With one of
/// `alphas` it is a ridge fit, and of several the best by generalised cross-validation is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_fit(
    handle: *mut Handle,
    x: *const Matrix,
    y: *const Matrix,
    weights: *const Matrix,
    flags: u32,
    alpha_count: usize,
    alphas: *const f64,
    model: *mut *mut LinearModel,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    // SAFETY: the pointer is null or valid.
    unsafe { offer(model, ptr::null_mut()) };
    typed_call!(handle, (wait_count, waits, event), [x, y], |call, T| {
        // SAFETY: the pointer is null or valid.
        let weights = unsafe { optional::<T>(&call, "weights", weights) }?;
        let weights = weights.as_ref().map(|weights| weights.vector()).transpose()?;
        let (x, y) = (x.matrix()?, y.matrix()?);
        let batch = weights.iter().fold(Batch::new(&x, &y), Batch::weights).after(&[&call.ready]);
        // SAFETY: the pointers are null or valid.
        let fitted = unsafe {
            let options = options(flags, list("alphas", alphas, alpha_count)?)?;
            hand_over("the model's place", model, || LinearModel::new(&options.fit_batch(call.queue, batch)?))
        };
        fitted.map(|()| call.ready)
    })
}

/// Leaves the predictions for the rows of X in `out`, a column for each target.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_predict(
    handle: *mut Handle,
    model: *const LinearModel,
    x: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, out], |call, T| {
        // SAFETY: the pointer is null or valid.
        let model = unsafe { given("model", model) }?;
        model.wide.cast::<T>()?.predict_into(call.queue, x.matrix()?, out.matrix_mut()?, &[&call.ready])
    })
}

/// Copies one of the model's figures to the host. `count` gets how many values it has, and `values` gets them if it has
/// the `capacity`. Either may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_get(
    handle: *mut Handle,
    model: *const LinearModel,
    figure: u32,
    capacity: usize,
    values: *mut f64,
    count: *mut usize,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        with_handle(handle, |resources| {
            answer(&given("model", model)?.figure(&resources.queue, figure)?, capacity, values, count)
        })
    }
}

/// Saves the model exactly. An old file at `path` stays whole until the new one is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_save(
    handle: *mut Handle,
    model: *const LinearModel,
    path: *const c_char,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe { with_handle(handle, |_| given("model", model)?.save(text("path", path)?)) }
}

/// Loads a model that was saved from C, Rust or the command line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_load(
    handle: *mut Handle,
    path: *const c_char,
    model: *mut *mut LinearModel,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        offer(model, ptr::null_mut());
        with_handle(handle, |_| hand_over("the model's place", model, || LinearModel::load(text("path", path)?)))
    }
}

/// Frees a model. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_destroy(model: *mut LinearModel) {
    // SAFETY: the pointer is null, or a model that nothing else is using.
    unsafe { take_back(model) }
}
