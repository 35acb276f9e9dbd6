/* clflow's C interface. docs/c.md describes it. cbindgen writes this file from bindings/c/src.
 *
 * Every function that takes a wait list returns at once unless it says otherwise. Its work follows the `wait_count`
 * events at `waits`, and the handle's earlier work. If `event` is not NULL it gets a new event, which the caller must
 * release. */

#ifndef CLFLOW_H
#define CLFLOW_H

#include <stddef.h>
#include <stdint.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

// Whether a triangle's diagonal is read, or taken to be ones.
#define CLFLOW_NON_UNIT 0

#define CLFLOW_UNIT 1

// A flag of a penalised model: keeps every coefficient at zero or above.
#define CLFLOW_NON_NEGATIVE 8

// Figures of a generalised linear model. The number of features.
#define CLFLOW_GLM_FEATURES 1

// One, or the number of classes, or that of the targets of penalised least squares.
#define CLFLOW_GLM_COLUMNS 2

// The rows fitted, not counting those of weight zero.
#define CLFLOW_GLM_ROWS 3

// All of the first column's, then the next one's.
#define CLFLOW_GLM_COEFFICIENTS 4

// Of the coefficients, in the same order. NaN with a penalty.
#define CLFLOW_GLM_STD_ERRORS 5

// One for each column.
#define CLFLOW_GLM_INTERCEPTS 6

// One for each column.
#define CLFLOW_GLM_INTERCEPT_STD_ERRORS 7

// Of the coefficients, two-sided, by the normal distribution.
#define CLFLOW_GLM_P_VALUES 8

// For each coefficient, 1 if the data determines it.
#define CLFLOW_GLM_ESTIMABLE 9

// The number of independent features, or with a penalty of those that are kept.
#define CLFLOW_GLM_RANK 10

#define CLFLOW_GLM_DEVIANCE 11

#define CLFLOW_GLM_NULL_DEVIANCE 12

#define CLFLOW_GLM_DISPERSION 13

#define CLFLOW_GLM_AIC 14

#define CLFLOW_GLM_ITERATIONS 15

// The square matrix of the intercept and then the coefficients; one for each class after the first, if there are
// classes.
#define CLFLOW_GLM_COVARIANCE 16

// The penalty that was used, or 0.
#define CLFLOW_GLM_ALPHA 17

// All of the penalties, in descending order.
#define CLFLOW_GLM_PATH_ALPHAS 18

// The coefficients at each of those.
#define CLFLOW_GLM_PATH_COEFFICIENTS 19

// For each of those, each fold's mean deviance.
#define CLFLOW_GLM_PATH_SCORES 20

// Figures of rows. For each row, each target's prediction, with any absorbed effects. NaN for a level that has none.
#define CLFLOW_ROW_PREDICTIONS 1

// For each row and target, the two ends of an interval for the mean.
#define CLFLOW_ROW_CONFIDENCE_INTERVALS 2

// The same, for a new value of the row's weight.
#define CLFLOW_ROW_PREDICTION_INTERVALS 3

// For each row. This and the next two are of rows that were fitted, with their targets and weights.
#define CLFLOW_ROW_LEVERAGE 4

// For each row and target, the residual over its standard deviation as the other rows give it.
#define CLFLOW_ROW_STUDENTISED_RESIDUALS 5

// For each row and target.
#define CLFLOW_ROW_COOKS_DISTANCE 6

// Whether a factored matrix is used as it is, or its transpose.
#define CLFLOW_NO_TRANS 0

#define CLFLOW_TRANS 1

// Norms: the largest sum of a column's magnitudes, that of a row's, Frobenius's, and the largest magnitude.
#define CLFLOW_NORM_ONE 1

#define CLFLOW_NORM_INFINITY 2

#define CLFLOW_NORM_FROBENIUS 3

#define CLFLOW_NORM_LARGEST 4

// Types of element.
#define CLFLOW_F32 1

#define CLFLOW_F64 2

#define CLFLOW_I32 3

#define CLFLOW_U32 4

#define CLFLOW_I64 5

// Triangles, with the diagonal.
#define CLFLOW_LOWER 1

#define CLFLOW_UPPER 2

// Reductions.
#define CLFLOW_SUM 1

#define CLFLOW_SUM_OF_SQUARES 2

#define CLFLOW_MEAN 3

#define CLFLOW_MIN 4

#define CLFLOW_MAX 5

// Flags of a decomposition, which exclude each other. Makes the transform scale each component to a variance of 1.
#define CLFLOW_WHITEN 1

// Leaves the means in: a truncated SVD.
#define CLFLOW_UNCENTRED 2

// Divides each feature by its standard deviation first.
#define CLFLOW_SCALE 4

// Finds a few components of wide data by subspace iteration, from a fixed random start.
#define CLFLOW_RANDOMISED 8

// Figures of a decomposition. The number of features.
#define CLFLOW_PCA_FEATURES 1

// The number of components.
#define CLFLOW_PCA_COMPONENT_COUNT 2

// The rows fitted, not counting those of weight zero.
#define CLFLOW_PCA_ROWS 3

// All of the first component's entries, then the next one's.
#define CLFLOW_PCA_COMPONENTS 4

// One for each feature; zeros if it is uncentred.
#define CLFLOW_PCA_MEAN 5

// One for each component.
#define CLFLOW_PCA_SINGULAR_VALUES 6

// One for each component.
#define CLFLOW_PCA_EXPLAINED_VARIANCE 7

// One for each component.
#define CLFLOW_PCA_EXPLAINED_VARIANCE_RATIO 8

// The mean variance of the components that were left out.
#define CLFLOW_PCA_NOISE_VARIANCE 9

// One for each component: the correct digits of its variance, or 0 if it is only rounding.
#define CLFLOW_PCA_DIGITS 10

// One for each feature: what it is divided by.
#define CLFLOW_PCA_SCALES 11

// Flags of a regression. Fits through the origin.
#define CLFLOW_NO_INTERCEPT 1

// Fails if the features are collinear.
#define CLFLOW_CHOLESKY 2

// Always takes the minimum-norm solution from an eigendecomposition.
#define CLFLOW_SPECTRAL 4

// At most one of these five chooses the standard errors. The classical ones are the default, but with this flag a
// model keeps its whole covariance however many features it has.
#define CLFLOW_CLASSICAL 65536

#define CLFLOW_HC0 131072

#define CLFLOW_HC1 262144

#define CLFLOW_HC2 524288

#define CLFLOW_HC3 1048576

// The flags hold the correct digits wanted of the coefficients, from 1 to 17, as `digits << CLFLOW_DIGITS_SHIFT`. With
// 0 there, they are 6 for f32 data and 12 for f64. Fewer can save passes over the data, and more can add them.
#define CLFLOW_DIGITS_SHIFT 24

// Figures of a regression. The number of features.
#define CLFLOW_LINEAR_FEATURES 1

// The number of targets.
#define CLFLOW_LINEAR_TARGETS 2

// The rows fitted, not counting those of weight zero.
#define CLFLOW_LINEAR_ROWS 3

// All of the first target's, then the next one's.
#define CLFLOW_LINEAR_COEFFICIENTS 4

// Of the coefficients, in the same order. NaN with a penalty.
#define CLFLOW_LINEAR_STD_ERRORS 5

// One for each target.
#define CLFLOW_LINEAR_INTERCEPTS 6

// One for each target.
#define CLFLOW_LINEAR_INTERCEPT_STD_ERRORS 7

// One for each target.
#define CLFLOW_LINEAR_R_SQUARED 8

// One for each target.
#define CLFLOW_LINEAR_RESIDUAL_SD 9

// The number of independent features.
#define CLFLOW_LINEAR_RANK 10

// An estimate of the condition number of the centred, scaled features.
#define CLFLOW_LINEAR_CONDITION 11

// How many digits of the coefficients are expected to be right.
#define CLFLOW_LINEAR_DIGITS 12

// CLFLOW_CHOLESKY or CLFLOW_SPECTRAL.
#define CLFLOW_LINEAR_SOLVER 13

// The ridge penalty that was used, or 0.
#define CLFLOW_LINEAR_ALPHA 14

// For each coefficient, 1 if the data determines it, and 0 if it lies partly in the features' null space.
#define CLFLOW_LINEAR_ESTIMABLE 15

// The same, for each target's intercept.
#define CLFLOW_LINEAR_INTERCEPT_ESTIMABLE 16

// Of the coefficients. NaN for one that is not estimable, in an exact fit, and with a penalty.
#define CLFLOW_LINEAR_T_VALUES 17

// Two-sided, and NaN where the t values are.
#define CLFLOW_LINEAR_P_VALUES 18

// The residual degrees of freedom.
#define CLFLOW_LINEAR_RESIDUAL_DF 19

// 1 if a direction was dropped that may be real. The digits are then 0.
#define CLFLOW_LINEAR_RANK_IN_DOUBT 20

// For each target, 1 if its residuals are no more than rounding.
#define CLFLOW_LINEAR_EXACT 21

// For each target, the square matrix of the intercept and then the coefficients.
#define CLFLOW_LINEAR_COVARIANCE 22

// 1 if a two-way clustered covariance was indefinite, and had its negative eigenvalues set to zero.
#define CLFLOW_LINEAR_COVARIANCE_REPAIRED 23

// The degrees of freedom of the tests and intervals.
#define CLFLOW_LINEAR_TEST_DF 24

// For each target, F and its p-value, in the test that every coefficient is zero.
#define CLFLOW_LINEAR_F_TESTS 25

// For each feature.
#define CLFLOW_LINEAR_VARIANCE_INFLATION 26

// The number of clusters in each column of them.
#define CLFLOW_LINEAR_CLUSTERS 27

// For each absorbed factor, one more than the largest code that was fitted.
#define CLFLOW_LINEAR_EFFECT_COUNTS 28

// By factor, code and target. NaN for a level with no row in the fit.
#define CLFLOW_LINEAR_EFFECTS 29

// One for each target, if effects were absorbed.
#define CLFLOW_LINEAR_WITHIN_R_SQUARED 30

// The rows that were dropped for being alone in a level.
#define CLFLOW_LINEAR_SINGLETONS 31

// What a call came to. `clflow_last_message` has the details. Later releases may add codes.
typedef enum {
    CLFLOW_STATUS_SUCCESS = 0,
    CLFLOW_STATUS_NULL_POINTER = 1,
    CLFLOW_STATUS_INVALID_ARGUMENT = 2,
    CLFLOW_STATUS_SHAPE = 3,
    CLFLOW_STATUS_NO_DEVICE = 4,
    CLFLOW_STATUS_UNSUPPORTED = 5,
    CLFLOW_STATUS_OUT_OF_MEMORY = 6,
    CLFLOW_STATUS_DRIVER = 7,
    CLFLOW_STATUS_BUILD = 8,
    CLFLOW_STATUS_NOT_POSITIVE_DEFINITE = 9,
    CLFLOW_STATUS_COLLINEAR = 10,
    CLFLOW_STATUS_NON_FINITE = 11,
    CLFLOW_STATUS_NO_ROWS = 12,
    CLFLOW_STATUS_FILE = 13,
    CLFLOW_STATUS_INTERNAL = 14,
    CLFLOW_STATUS_SINGULAR = 15,
    CLFLOW_STATUS_NOT_CONVERGED = 16,
    CLFLOW_STATUS_SEPARATED = 17,
} clflow_status;

// A fitted generalised linear model. It lives on the host, so any handle can apply it, to either type of number.
typedef struct clflow_glm_model clflow_glm_model;

// Where clflow runs, how it allocates and how it draws random numbers. Threads that share one take turns.
typedef struct clflow_handle clflow_handle;

// A fitted regression. It lives on the host, so any handle can apply it, to either type of number.
typedef struct clflow_linear_model clflow_linear_model;

// Fitted components. It lives on the host, so any handle can apply it, to either type of number.
typedef struct clflow_pca_model clflow_pca_model;

// A matrix in a buffer. Element (i, j) is number `offset + i * row_stride + j * col_stride` there, and no two may be
// the same one. Swapping the sizes and the strides transposes it. A vector has one row or one column, and a scalar one
// of each.
typedef struct {
    cl_mem buffer;
    // CLFLOW_F32 or CLFLOW_F64, the same for all of a call's numbers; or CLFLOW_I32 for an `info`, pivots or a rank.
    // Codes are CLFLOW_U32, and indices CLFLOW_I64.
    uint32_t element;
    size_t rows;
    size_t cols;
    size_t row_stride;
    size_t col_stride;
    size_t offset;
} clflow_matrix;

// `count` matrices in one buffer, each `stride` elements after the one before. An input's `stride` may be 0.
typedef struct {
    clflow_matrix first;
    size_t count;
    size_t stride;
} clflow_stack;

// Rows of data. Any member but `x` may be NULL.
typedef struct {
    const clflow_matrix *x;
    // A column for each target.
    const clflow_matrix *y;
    const clflow_matrix *weights;
    // What a generalised linear model adds to each row's linear predictor.
    const clflow_matrix *offset;
    // One or two columns of CLFLOW_U32 codes, to cluster the standard errors by.
    const clflow_matrix *clusters;
    // Up to three columns of them, counted from 0, whose levels least squares absorbs.
    const clflow_matrix *absorb;
} clflow_rows;

// What to fit. Any member but `family` may be left as zero.
typedef struct {
    // "gaussian", "binomial", "poisson", "gamma", "tweedie:POWER" or "multinomial".
    const char *family;
    // "identity", "log", "inverse", "logit", "probit" or "cloglog"; or NULL for the family's usual one.
    const char *link;
    // CLFLOW_NO_INTERCEPT, CLFLOW_NON_NEGATIVE, and one of CLFLOW_HC0 to CLFLOW_HC3.
    uint32_t flags;
    // 0 stands for 100.
    uint32_t max_iterations;
    // With 0 there is no penalty.
    size_t alpha_count;
    // If it is NULL, they go from the least that leaves no feature down to a thousandth of that.
    const double *alphas;
    // From 0 for ridge to 1 for the lasso.
    double l1_ratio;
    // Those of the cross-validation that chooses the penalty. With 0, the model is that of the least.
    size_t folds;
} clflow_glm_options;

// A source of workspace. The handle keeps and reuses what it gets, so repeated work asks for nothing more. The
// functions run on the thread that calls clflow, and must not use the handle.
typedef struct {
    // Passed to both functions.
    void *user_data;
    // Gives a read-write buffer or sub-buffer of at least `bytes` in `context`, or NULL if there is no memory.
    cl_mem (*allocate)(void *user_data, cl_context context, size_t bytes);
    // Takes back a buffer that the device has finished with.
    void (*release)(void *user_data, cl_mem buffer);
} clflow_allocator;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `clflow_gemm` of each member.
clflow_status clflow_batched_gemm(clflow_handle *handle,
                                  double alpha,
                                  const clflow_stack *a,
                                  const clflow_stack *b,
                                  double beta,
                                  const clflow_stack *c,
                                  uint32_t wait_count,
                                  const cl_event *waits,
                                  cl_event *event);

// `clflow_trsm` of each member.
clflow_status clflow_batched_trsm(clflow_handle *handle,
                                  uint32_t uplo,
                                  uint32_t diag,
                                  double alpha,
                                  const clflow_stack *a,
                                  const clflow_stack *b,
                                  uint32_t wait_count,
                                  const cl_event *waits,
                                  cl_event *event);

// `clflow_potrf` of each member. Here and below, `info` is a vector with a code for each member.
clflow_status clflow_batched_potrf(clflow_handle *handle,
                                   uint32_t uplo,
                                   const clflow_stack *a,
                                   const clflow_matrix *info,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// `clflow_potrs` of each member.
clflow_status clflow_batched_potrs(clflow_handle *handle,
                                   uint32_t uplo,
                                   const clflow_stack *factors,
                                   const clflow_stack *b,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// `clflow_getrf` of each member. `pivots` has a row for each member.
clflow_status clflow_batched_getrf(clflow_handle *handle,
                                   const clflow_stack *a,
                                   const clflow_matrix *pivots,
                                   const clflow_matrix *info,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// `clflow_getrs` of each member.
clflow_status clflow_batched_getrs(clflow_handle *handle,
                                   uint32_t trans,
                                   const clflow_stack *lu,
                                   const clflow_matrix *pivots,
                                   const clflow_stack *b,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// Solves A X = B in place of B for each member, without keeping the factors. `info` is `clflow_getrf`'s.
clflow_status clflow_batched_solve(clflow_handle *handle,
                                   const clflow_stack *a,
                                   const clflow_stack *b,
                                   const clflow_matrix *info,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// `clflow_qr` of each member.
clflow_status clflow_batched_qr(clflow_handle *handle,
                                const clflow_stack *a,
                                const clflow_stack *q,
                                const clflow_stack *r,
                                const clflow_matrix *info,
                                uint32_t wait_count,
                                const cl_event *waits,
                                cl_event *event);

// `clflow_syevd` of each member. `values` has a row for each member.
clflow_status clflow_batched_syevd(clflow_handle *handle,
                                   uint32_t uplo,
                                   const clflow_stack *a,
                                   const clflow_matrix *values,
                                   const clflow_matrix *info,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// `clflow_svd` of each member. `values` has a row for each member.
clflow_status clflow_batched_svd(clflow_handle *handle,
                                 const clflow_stack *a,
                                 const clflow_stack *u,
                                 const clflow_matrix *values,
                                 const clflow_stack *vt,
                                 const clflow_matrix *info,
                                 uint32_t wait_count,
                                 const cl_event *waits,
                                 cl_event *event);

// `clflow_svd_values` of each member.
clflow_status clflow_batched_svd_values(clflow_handle *handle,
                                        const clflow_stack *a,
                                        const clflow_matrix *values,
                                        const clflow_matrix *info,
                                        uint32_t wait_count,
                                        const cl_event *waits,
                                        cl_event *event);

// C = alpha A B + beta C. If beta is 0, C is not read.
clflow_status clflow_gemm(clflow_handle *handle,
                          double alpha,
                          const clflow_matrix *a,
                          const clflow_matrix *b,
                          double beta,
                          const clflow_matrix *c,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// C = alpha A A' + beta C, on the triangle `uplo` of C.
clflow_status clflow_syrk(clflow_handle *handle,
                          uint32_t uplo,
                          double alpha,
                          const clflow_matrix *a,
                          double beta,
                          const clflow_matrix *c,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// y = alpha A x + beta y, for vectors x and y.
clflow_status clflow_gemv(clflow_handle *handle,
                          double alpha,
                          const clflow_matrix *a,
                          const clflow_matrix *x,
                          double beta,
                          const clflow_matrix *y,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// Solves A X = alpha B in place of B, for the triangle `uplo` of A. `diag` is CLFLOW_NON_UNIT or CLFLOW_UNIT.
clflow_status clflow_trsm(clflow_handle *handle,
                          uint32_t uplo,
                          uint32_t diag,
                          double alpha,
                          const clflow_matrix *a,
                          const clflow_matrix *b,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// Y = alpha X + Y.
clflow_status clflow_axpy(clflow_handle *handle,
                          double alpha,
                          const clflow_matrix *x,
                          const clflow_matrix *y,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// Y = alpha Y.
clflow_status clflow_scale(clflow_handle *handle,
                           double alpha,
                           const clflow_matrix *y,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Leaves the dot product of two vectors in the scalar `out`.
clflow_status clflow_dot(clflow_handle *handle,
                         const clflow_matrix *x,
                         const clflow_matrix *y,
                         const clflow_matrix *out,
                         uint32_t wait_count,
                         const cl_event *waits,
                         cl_event *event);

// Leaves a vector's length in the scalar `out`, without overflow on the way.
clflow_status clflow_nrm2(clflow_handle *handle,
                          const clflow_matrix *x,
                          const clflow_matrix *out,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// B = alpha A B, for the triangle `uplo` of A.
clflow_status clflow_trmm(clflow_handle *handle,
                          uint32_t uplo,
                          uint32_t diag,
                          double alpha,
                          const clflow_matrix *a,
                          const clflow_matrix *b,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// C = alpha A B + beta C, for the symmetric matrix in the triangle `uplo` of A.
clflow_status clflow_symm(clflow_handle *handle,
                          uint32_t uplo,
                          double alpha,
                          const clflow_matrix *a,
                          const clflow_matrix *b,
                          double beta,
                          const clflow_matrix *c,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// Fits the rows, and waits for the new model. Separated rows, and a fit that does not converge, each have a status.
clflow_status clflow_glm_fit(clflow_handle *handle,
                             const clflow_rows *rows,
                             const clflow_glm_options *options,
                             clflow_glm_model **model,
                             uint32_t wait_count,
                             const cl_event *waits,
                             cl_event *event);

// Leaves the means for the rows of X in `out`, or each class's probability. The vector `offset` may be NULL.
clflow_status clflow_glm_predict(clflow_handle *handle,
                                 const clflow_glm_model *model,
                                 const clflow_matrix *x,
                                 const clflow_matrix *offset,
                                 const clflow_matrix *out,
                                 uint32_t wait_count,
                                 const cl_event *waits,
                                 cl_event *event);

// As `clflow_linear_get`.
clflow_status clflow_glm_get(clflow_handle *handle,
                             const clflow_glm_model *model,
                             uint32_t figure,
                             size_t capacity,
                             double *values,
                             size_t *count);

// As `clflow_linear_wald_test`, by chi-squared. F is that over the number of restrictions.
clflow_status clflow_glm_wald_test(clflow_handle *handle,
                                   const clflow_glm_model *model,
                                   size_t restriction_count,
                                   const double *restrictions,
                                   const double *sides,
                                   size_t capacity,
                                   double *values,
                                   size_t *count);

// Saves the model exactly. An old file at `path` stays whole until the new one is.
clflow_status clflow_glm_save(clflow_handle *handle, const clflow_glm_model *model, const char *path);

// Loads a model that was saved from C, Rust or the command line.
clflow_status clflow_glm_load(clflow_handle *handle, const char *path, clflow_glm_model **model);

// Frees a model. NULL is ignored.
void clflow_glm_destroy(clflow_glm_model *model);

// Makes a handle with a context and a queue of its own, and a seed of 0. `device` is "cpu", "gpu", an index or part of
// a name; or NULL for CLFLOW_DEVICE or else the best one.
clflow_status clflow_create(const char *device, clflow_handle **handle);

// Makes a handle on the caller's in-order `queue`, which it retains.
clflow_status clflow_create_on_queue(cl_command_queue queue, clflow_handle **handle);

// Waits for the handle's work, and releases all that it holds. NULL is ignored. Models outlive it.
clflow_status clflow_destroy(clflow_handle *handle);

// Why the handle's last failed call failed, or "" if none has. The string lasts until its next failure. With NULL, the
// same for this thread's calls that had no handle.
const char *clflow_last_message(const clflow_handle *handle);

// Lends the queue that all of the handle's work goes to. Ask it for the context to make buffers in.
clflow_status clflow_get_queue(clflow_handle *handle, cl_command_queue *queue);

// Sends later work to the caller's in-order `queue`, which the handle retains. Only events order it after work on the
// old one. A queue of another context or device first waits for the old work, and keeps the allocator and the
// generator.
clflow_status clflow_set_queue(clflow_handle *handle, cl_command_queue queue);

// Takes all workspace from a copy of `allocator` from now on, or with NULL from the driver. An earlier allocator gets
// each of its buffers back once the device has finished with it, and at the latest from `clflow_destroy`.
clflow_status clflow_set_allocator(clflow_handle *handle, const clflow_allocator *allocator);

// Starts the handle's random numbers again from `seed`.
clflow_status clflow_set_seed(clflow_handle *handle, uint64_t seed);

// Waits for the work that the handle has put on its queue.
clflow_status clflow_synchronize(clflow_handle *handle);

// Compiles the library's kernels for the handle's device, and stores them in the cache folder, so that no later call
// waits for the compiler. It takes a few minutes.
clflow_status clflow_precompile(clflow_handle *handle);

// The library's version, such as "0.1.0".
const char *clflow_version(void);

// As `clflow_linear_fit` with no penalty, for rows that may have clusters or factors to absorb.
clflow_status clflow_linear_fit_rows(clflow_handle *handle,
                                     const clflow_rows *rows,
                                     uint32_t flags,
                                     clflow_linear_model **model,
                                     uint32_t wait_count,
                                     const cl_event *waits,
                                     cl_event *event);

// Waits for one of the figures of `rows`, and copies it to the host as `clflow_linear_get` does. Only intervals use
// the `level`, such as 0.95.
clflow_status clflow_linear_apply(clflow_handle *handle,
                                  const clflow_linear_model *model,
                                  const clflow_rows *rows,
                                  uint32_t figure,
                                  double level,
                                  size_t capacity,
                                  double *values,
                                  size_t *count,
                                  uint32_t wait_count,
                                  const cl_event *waits,
                                  cl_event *event);

// Tests that each of the `restrictions` on the host gives its element of `sides`. One has a weight for the intercept
// and then for each coefficient, and the next follows it. The answer is each target's F and p-value.
clflow_status clflow_linear_wald_test(clflow_handle *handle,
                                      const clflow_linear_model *model,
                                      size_t restriction_count,
                                      const double *restrictions,
                                      const double *sides,
                                      size_t capacity,
                                      double *values,
                                      size_t *count);

// Fits each group of the rows separately, and waits. `groups` has a CLFLOW_U32 code for each row, and the outputs have
// a row for each code up to the largest. `terms` gets the intercept and then the coefficients, `std_errors` theirs,
// and the vector `ranks` the rank, or -1 for a group with no fit. The last two may be NULL.
clflow_status clflow_linear_fit_groups(clflow_handle *handle,
                                       const clflow_rows *rows,
                                       const clflow_matrix *groups,
                                       uint32_t flags,
                                       const clflow_matrix *terms,
                                       const clflow_matrix *std_errors,
                                       const clflow_matrix *ranks,
                                       uint32_t wait_count,
                                       const cl_event *waits,
                                       cl_event *event);

// Replaces the triangle `uplo` of A by its Cholesky factor. The CLFLOW_I32 scalar `info` becomes 0, or the number of
// the pivot that failed, counted from 1.
clflow_status clflow_potrf(clflow_handle *handle,
                           uint32_t uplo,
                           const clflow_matrix *a,
                           const clflow_matrix *info,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Solves A X = B in place of B, from the `factor` that `clflow_potrf` left.
clflow_status clflow_potrs(clflow_handle *handle,
                           uint32_t uplo,
                           const clflow_matrix *factor,
                           const clflow_matrix *b,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Replaces the `factor` that `clflow_potrf` left by that triangle of the inverse of A.
clflow_status clflow_potri(clflow_handle *handle,
                           uint32_t uplo,
                           const clflow_matrix *factor,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Leaves the ascending eigenvalues of the symmetric matrix in the triangle `uplo` of A in the vector `values`, and the
// eigenvectors in the columns of A. The CLFLOW_I32 scalar `info` becomes 0, or -1 if A held NaN or infinity.
clflow_status clflow_syevd(clflow_handle *handle,
                           uint32_t uplo,
                           const clflow_matrix *a,
                           const clflow_matrix *values,
                           const clflow_matrix *info,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Replaces the triangle `uplo` of A by its inverse. `info` is as for `clflow_getrf`.
clflow_status clflow_trtri(clflow_handle *handle,
                           uint32_t uplo,
                           uint32_t diag,
                           const clflow_matrix *a,
                           const clflow_matrix *info,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// As `clflow_syevd`, for A x = value B x with a positive definite B, which is left as its Cholesky factor. `info` is
// `clflow_potrf`'s if that fails.
clflow_status clflow_sygvd(clflow_handle *handle,
                           uint32_t uplo,
                           const clflow_matrix *a,
                           const clflow_matrix *b,
                           const clflow_matrix *values,
                           const clflow_matrix *info,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Waits, and gives the status of the first code in the CLFLOW_I32 vector or scalar `info` that is not 0:
// NOT_POSITIVE_DEFINITE if it is positive, NON_FINITE for -1, NOT_CONVERGED for -2, and SINGULAR below that.
clflow_status clflow_check_info(clflow_handle *handle,
                                const clflow_matrix *info,
                                uint32_t wait_count,
                                const cl_event *waits);

// Replaces A by its LU factors. Row k changed places with row `pivots[k]`, counted from 0. `pivots` and the scalar
// `info` are CLFLOW_I32. `info` becomes 0, or -1 for NaN or infinity, or -3 - k if pivot k is zero.
clflow_status clflow_getrf(clflow_handle *handle,
                           const clflow_matrix *a,
                           const clflow_matrix *pivots,
                           const clflow_matrix *info,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Solves A X = B, or A' X = B, in place of B, from what `clflow_getrf` left.
clflow_status clflow_getrs(clflow_handle *handle,
                           uint32_t trans,
                           const clflow_matrix *lu,
                           const clflow_matrix *pivots,
                           const clflow_matrix *b,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Replaces the factors that `clflow_getrf` left by the inverse of A.
clflow_status clflow_getri(clflow_handle *handle,
                           const clflow_matrix *lu,
                           const clflow_matrix *pivots,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Leaves the determinant in the scalar `out`, from what `clflow_getrf` left.
clflow_status clflow_determinant(clflow_handle *handle,
                                 const clflow_matrix *lu,
                                 const clflow_matrix *pivots,
                                 const clflow_matrix *out,
                                 uint32_t wait_count,
                                 const cl_event *waits,
                                 cl_event *event);

// As `clflow_determinant`, in the form sign exp(logarithm).
clflow_status clflow_signed_log_determinant(clflow_handle *handle,
                                            const clflow_matrix *lu,
                                            const clflow_matrix *pivots,
                                            const clflow_matrix *sign,
                                            const clflow_matrix *logarithm,
                                            uint32_t wait_count,
                                            const cl_event *waits,
                                            cl_event *event);

// Leaves a norm of A in the scalar `out`.
clflow_status clflow_lange(clflow_handle *handle,
                           uint32_t norm,
                           const clflow_matrix *a,
                           const clflow_matrix *out,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Estimates the reciprocal of the condition number in the 1-norm, from the factors and the CLFLOW_NORM_ONE that A had.
clflow_status clflow_gecon(clflow_handle *handle,
                           const clflow_matrix *lu,
                           const clflow_matrix *one_norm,
                           const clflow_matrix *out,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// The largest magnitude in U, over the CLFLOW_NORM_LARGEST that A had.
clflow_status clflow_lu_growth(clflow_handle *handle,
                               const clflow_matrix *lu,
                               const clflow_matrix *largest,
                               const clflow_matrix *out,
                               uint32_t wait_count,
                               const cl_event *waits,
                               cl_event *event);

// Sets every element of Y to `value`.
clflow_status clflow_fill(clflow_handle *handle,
                          const clflow_matrix *y,
                          double value,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// Y = X, whatever their strides.
clflow_status clflow_copy(clflow_handle *handle,
                          const clflow_matrix *x,
                          const clflow_matrix *y,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// Reduces all of A to the scalar `out`.
clflow_status clflow_reduce(clflow_handle *handle,
                            uint32_t reduction,
                            const clflow_matrix *a,
                            const clflow_matrix *out,
                            uint32_t wait_count,
                            const cl_event *waits,
                            cl_event *event);

// Reduces column j of A to element j of the vector `out`. For its rows, transpose A.
clflow_status clflow_reduce_cols(clflow_handle *handle,
                                 uint32_t reduction,
                                 const clflow_matrix *a,
                                 const clflow_matrix *out,
                                 uint32_t wait_count,
                                 const cl_event *waits,
                                 cl_event *event);

// Fills A, row by row, with the handle's next values from `low` up to but not including `high`.
clflow_status clflow_random_uniform(clflow_handle *handle,
                                    double low,
                                    double high,
                                    const clflow_matrix *a,
                                    uint32_t wait_count,
                                    const cl_event *waits,
                                    cl_event *event);

// Fills A, row by row, with the handle's next normal values.
clflow_status clflow_random_normal(clflow_handle *handle,
                                   double mean,
                                   double deviation,
                                   const clflow_matrix *a,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// A = Q R. Q has as many columns as the shorter side of A, or as A has rows, or none. The CLFLOW_I32 scalar `info`
// becomes 0, or -1 if A held NaN or infinity.
clflow_status clflow_qr(clflow_handle *handle,
                        const clflow_matrix *a,
                        const clflow_matrix *q,
                        const clflow_matrix *r,
                        const clflow_matrix *info,
                        uint32_t wait_count,
                        const cl_event *waits,
                        cl_event *event);

// Replaces A by R and the reflectors of Q, in LAPACK's compact form. `info` is as for `clflow_qr`.
clflow_status clflow_geqrf(clflow_handle *handle,
                           const clflow_matrix *a,
                           const clflow_matrix *tau,
                           const clflow_matrix *info,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// Forms the leading columns of Q, from what `clflow_geqrf` left.
clflow_status clflow_orgqr(clflow_handle *handle,
                           const clflow_matrix *factors,
                           const clflow_matrix *tau,
                           const clflow_matrix *q,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// C = Q C, or Q' C, from what `clflow_geqrf` left.
clflow_status clflow_ormqr(clflow_handle *handle,
                           uint32_t trans,
                           const clflow_matrix *factors,
                           const clflow_matrix *tau,
                           const clflow_matrix *c,
                           uint32_t wait_count,
                           const cl_event *waits,
                           cl_event *event);

// A = U diag(values) V', with the values descending. `u` and `vt` are each thin or square. `info` is as for
// `clflow_qr`.
clflow_status clflow_svd(clflow_handle *handle,
                         const clflow_matrix *a,
                         const clflow_matrix *u,
                         const clflow_matrix *values,
                         const clflow_matrix *vt,
                         const clflow_matrix *info,
                         uint32_t wait_count,
                         const cl_event *waits,
                         cl_event *event);

// As `clflow_svd`, without the vectors.
clflow_status clflow_svd_values(clflow_handle *handle,
                                const clflow_matrix *a,
                                const clflow_matrix *values,
                                const clflow_matrix *info,
                                uint32_t wait_count,
                                const cl_event *waits,
                                cl_event *event);

// The shortest X that minimises |A X - B|. Singular values up to `cutoff` times the largest count as zero. `values`
// gets them all, and the CLFLOW_I32 scalar `rank` the number that count.
clflow_status clflow_least_squares(clflow_handle *handle,
                                   const clflow_matrix *a,
                                   const clflow_matrix *b,
                                   double cutoff,
                                   const clflow_matrix *x,
                                   const clflow_matrix *values,
                                   const clflow_matrix *rank,
                                   const clflow_matrix *info,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// The Moore-Penrose inverse of A. `cutoff` is as for `clflow_least_squares`.
clflow_status clflow_pseudoinverse(clflow_handle *handle,
                                   const clflow_matrix *a,
                                   double cutoff,
                                   const clflow_matrix *out,
                                   const clflow_matrix *info,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// Finds the leading `components` of the rows of X, and waits for the new model. The vector `weights` may be NULL.
clflow_status clflow_pca_fit(clflow_handle *handle,
                             const clflow_matrix *x,
                             const clflow_matrix *weights,
                             size_t components,
                             uint32_t flags,
                             clflow_pca_model **model,
                             uint32_t wait_count,
                             const cl_event *waits,
                             cl_event *event);

// Leaves the coordinates of the rows of X in `out`, a column for each component.
clflow_status clflow_pca_transform(clflow_handle *handle,
                                   const clflow_pca_model *model,
                                   const clflow_matrix *x,
                                   const clflow_matrix *out,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// Leaves the rows that have the coordinates Z in `out`.
clflow_status clflow_pca_inverse_transform(clflow_handle *handle,
                                           const clflow_pca_model *model,
                                           const clflow_matrix *z,
                                           const clflow_matrix *out,
                                           uint32_t wait_count,
                                           const cl_event *waits,
                                           cl_event *event);

// Copies one of the model's figures to the host. `count` gets how many values it has, and `values` gets them if it has
// the `capacity`. Either may be NULL.
clflow_status clflow_pca_get(clflow_handle *handle,
                             const clflow_pca_model *model,
                             uint32_t figure,
                             size_t capacity,
                             double *values,
                             size_t *count);

// Saves the model exactly. An old file at `path` stays whole until the new one is.
clflow_status clflow_pca_save(clflow_handle *handle, const clflow_pca_model *model, const char *path);

// Loads a model that was saved from C, Rust or the command line.
clflow_status clflow_pca_load(clflow_handle *handle, const char *path, clflow_pca_model **model);

// Frees a model. NULL is ignored.
void clflow_pca_destroy(clflow_pca_model *model);

// Fits the columns of Y on those of X, and waits for the new model. The vector `weights` may be NULL. With one of
// `alphas` it is a ridge fit, and of several the best by generalised cross-validation is used.
clflow_status clflow_linear_fit(clflow_handle *handle,
                                const clflow_matrix *x,
                                const clflow_matrix *y,
                                const clflow_matrix *weights,
                                uint32_t flags,
                                size_t alpha_count,
                                const double *alphas,
                                clflow_linear_model **model,
                                uint32_t wait_count,
                                const cl_event *waits,
                                cl_event *event);

// Leaves the predictions for the rows of X in `out`, a column for each target.
clflow_status clflow_linear_predict(clflow_handle *handle,
                                    const clflow_linear_model *model,
                                    const clflow_matrix *x,
                                    const clflow_matrix *out,
                                    uint32_t wait_count,
                                    const cl_event *waits,
                                    cl_event *event);

// Copies one of the model's figures to the host. `count` gets how many values it has, and `values` gets them if it has
// the `capacity`. Either may be NULL.
clflow_status clflow_linear_get(clflow_handle *handle,
                                const clflow_linear_model *model,
                                uint32_t figure,
                                size_t capacity,
                                double *values,
                                size_t *count);

// Saves the model exactly. An old file at `path` stays whole until the new one is.
clflow_status clflow_linear_save(clflow_handle *handle, const clflow_linear_model *model, const char *path);

// Loads a model that was saved from C, Rust or the command line.
clflow_status clflow_linear_load(clflow_handle *handle, const char *path, clflow_linear_model **model);

// Frees a model. NULL is ignored.
void clflow_linear_destroy(clflow_linear_model *model);

// Sorts a vector of real numbers in ascending order, with NaN last.
clflow_status clflow_sort(clflow_handle *handle,
                          const clflow_matrix *x,
                          const clflow_matrix *sorted,
                          uint32_t wait_count,
                          const cl_event *waits,
                          cl_event *event);

// The CLFLOW_I64 `indices` that would sort it. Equal elements keep their order.
clflow_status clflow_argsort(clflow_handle *handle,
                             const clflow_matrix *x,
                             const clflow_matrix *indices,
                             uint32_t wait_count,
                             const cl_event *waits,
                             cl_event *event);

// Row s of `out` gets the sum of the rows of A whose CLFLOW_U32 element of `segments` is s, in a fixed order.
clflow_status clflow_segmented_sum(clflow_handle *handle,
                                   const clflow_matrix *a,
                                   const clflow_matrix *segments,
                                   const clflow_matrix *out,
                                   uint32_t wait_count,
                                   const cl_event *waits,
                                   cl_event *event);

// What a `clflow_status` means, as a string that lives for ever.
const char *clflow_status_string(int status);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CLFLOW_H */
