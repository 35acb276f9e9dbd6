/* A program that uses all of the C interface, and checks what it gets. scripts/test-c builds and runs it. */
#include <clflow.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static clflow_handle *handle;
static cl_command_queue queue;
static cl_context context;
static cl_device_id device;

#define CHECK(claim)                                                                                    \
    do {                                                                                                \
        if (!(claim)) {                                                                                 \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #claim, clflow_last_message(handle));       \
            exit(1);                                                                                    \
        }                                                                                               \
    } while (0)
#define OK(call) CHECK((call) == CLFLOW_STATUS_SUCCESS)
#define FAILS(call, status, words) CHECK((call) == CLFLOW_STATUS_##status && strstr(clflow_last_message(handle), words))
#define NO_EVENTS 0, NULL, NULL
#define NEAR(found, expected) CHECK(fabs((found) - (expected)) < 1e-12)

/* Doubles by rows. `values` may be NULL. */
static clflow_matrix matrix(size_t rows, size_t cols, const double *values) {
    cl_mem_flags flags = values ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    cl_mem buffer = clCreateBuffer(context, flags, rows * cols * sizeof(double), (void *)values, NULL);
    CHECK(buffer);
    return (clflow_matrix){buffer, CLFLOW_F64, rows, cols, cols, 1, 0};
}

static clflow_matrix transposed(clflow_matrix a) {
    return (clflow_matrix){a.buffer, a.element, a.cols, a.rows, a.col_stride, a.row_stride, a.offset};
}

static clflow_matrix columns(clflow_matrix a, size_t first, size_t count) {
    a.offset += first * a.col_stride;
    a.cols = count;
    return a;
}

static double at(clflow_matrix a, size_t i, size_t j) {
    union { double wide; float narrow; cl_int whole; } value;
    size_t size = a.element == CLFLOW_F64 ? 8 : 4, index = a.offset + i * a.row_stride + j * a.col_stride;
    CHECK(clEnqueueReadBuffer(queue, a.buffer, CL_TRUE, index * size, size, &value, NO_EVENTS) == CL_SUCCESS);
    return a.element == CLFLOW_F64 ? value.wide : a.element == CLFLOW_F32 ? (double)value.narrow : (double)value.whole;
}

static void find_queue(void) {
    OK(clflow_get_queue(handle, &queue));
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
}

static void products_follow_their_wait_list_and_give_an_event(void) {
    clflow_matrix a = matrix(2, 3, (double[]){1, 2, 3, 4, 5, 6}), c = matrix(2, 2, NULL), at_ = transposed(a);
    cl_event signal = clCreateUserEvent(context, NULL), done;
    cl_int state;
    OK(clflow_gemm(handle, 1, &a, &at_, 0, &c, 1, &signal, &done));
    clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    CHECK(state > CL_COMPLETE);
    clSetUserEventStatus(signal, CL_COMPLETE);
    CHECK(clWaitForEvents(1, &done) == CL_SUCCESS && clReleaseEvent(done) == CL_SUCCESS);
    CHECK(at(c, 0, 0) == 14 && at(c, 0, 1) == 32 && at(c, 1, 1) == 77);

    clflow_matrix first = columns(a, 0, 1), last = columns(a, 2, 1), none = columns(a, 0, 0), one = matrix(1, 1, NULL);
    OK(clflow_scale(handle, 2, &none, 0, NULL, &done));
    CHECK(clWaitForEvents(1, &done) == CL_SUCCESS && clReleaseEvent(done) == CL_SUCCESS);
    OK(clflow_syrk(handle, CLFLOW_UPPER, -1, &a, 1, &c, NO_EVENTS));
    CHECK(at(c, 0, 1) == 0 && at(c, 1, 0) == 32);
    OK(clflow_gemv(handle, 1, &c, &first, 1, &last, NO_EVENTS));
    CHECK(at(a, 0, 2) == 3 && at(a, 1, 2) == 38);
    OK(clflow_axpy(handle, -3, &first, &last, NO_EVENTS));
    OK(clflow_dot(handle, &first, &last, &one, NO_EVENTS));
    CHECK(at(one, 0, 0) == 104);
    OK(clflow_nrm2(handle, &last, &one, NO_EVENTS));
    NEAR(at(one, 0, 0), 26);
    OK(clflow_reduce_cols(handle, CLFLOW_MAX, &c, &first, NO_EVENTS));
    CHECK(at(a, 0, 0) == 32 && at(a, 1, 0) == 0);
    OK(clflow_fill(handle, &c, 1.5, NO_EVENTS));
    OK(clflow_reduce(handle, CLFLOW_SUM, &c, &one, NO_EVENTS));
    CHECK(at(one, 0, 0) == 6);
    clReleaseEvent(signal), clReleaseMemObject(a.buffer), clReleaseMemObject(c.buffer), clReleaseMemObject(one.buffer);
}

static void factorisations_solve_and_report_through_info(void) {
    clflow_matrix a = matrix(2, 2, (double[]){4, 2, 2, 10}), work = matrix(2, 2, NULL);
    clflow_matrix b = matrix(2, 1, (double[]){8, 22}), info = matrix(1, 1, NULL);
    info.element = CLFLOW_I32, info.offset = 1;
    OK(clflow_copy(handle, &a, &work, NO_EVENTS));
    OK(clflow_potrf(handle, CLFLOW_LOWER, &work, &info, NO_EVENTS));
    OK(clflow_potrs(handle, CLFLOW_LOWER, &work, &b, NO_EVENTS));
    CHECK(at(info, 0, 0) == 0 && at(work, 1, 1) == 3);
    NEAR(at(b, 1, 0), 2);
    OK(clflow_trsm(handle, CLFLOW_LOWER, CLFLOW_NON_UNIT, 2, &work, &b, NO_EVENTS));
    NEAR(at(b, 1, 0), 1);
    OK(clflow_potri(handle, CLFLOW_LOWER, &work, NO_EVENTS));
    NEAR(at(work, 1, 1), 1.0 / 9);
    OK(clflow_syevd(handle, CLFLOW_UPPER, &a, &b, &info, NO_EVENTS));
    NEAR(at(b, 1, 0), 7 + sqrt(13));
    OK(clflow_fill(handle, &work, 1, NO_EVENTS));
    OK(clflow_potrf(handle, CLFLOW_UPPER, &work, &info, NO_EVENTS));
    CHECK(at(info, 0, 0) == 2);
    clReleaseMemObject(a.buffer), clReleaseMemObject(work.buffer), clReleaseMemObject(b.buffer);
    clReleaseMemObject(info.buffer);
}

static clflow_matrix integers(size_t rows, size_t cols) {
    clflow_matrix a = matrix(rows, cols, NULL);
    a.element = CLFLOW_I32;
    return a;
}

static void lu_solves_and_a_singular_matrix_has_a_status(void) {
    clflow_matrix a = matrix(2, 2, (double[]){1, 3, 2, 4}), b = matrix(2, 1, (double[]){5, 11});
    clflow_matrix pivots = integers(2, 1), info = integers(1, 1), norm = matrix(1, 1, NULL), out = matrix(1, 1, NULL);
    OK(clflow_lange(handle, CLFLOW_NORM_ONE, &a, &norm, NO_EVENTS));
    OK(clflow_getrf(handle, &a, &pivots, &info, NO_EVENTS));
    OK(clflow_check_info(handle, &info, 0, NULL));
    OK(clflow_getrs(handle, CLFLOW_TRANS, &a, &pivots, &b, NO_EVENTS));
    CHECK(at(pivots, 0, 0) == 1 && at(b, 0, 0) == 1 && at(b, 1, 0) == 2);
    OK(clflow_gecon(handle, &a, &norm, &out, NO_EVENTS));
    NEAR(at(out, 0, 0), 1.0 / 21);
    OK(clflow_lu_growth(handle, &a, &norm, &out, NO_EVENTS));
    NEAR(at(out, 0, 0), 4.0 / 7);
    OK(clflow_determinant(handle, &a, &pivots, &out, NO_EVENTS));
    CHECK(at(out, 0, 0) == -2);
    OK(clflow_signed_log_determinant(handle, &a, &pivots, &norm, &out, NO_EVENTS));
    NEAR(at(norm, 0, 0) * at(out, 0, 0), -log(2));
    OK(clflow_getri(handle, &a, &pivots, NO_EVENTS));
    CHECK(at(a, 0, 1) == 1.5);
    FAILS(clflow_getrs(handle, 7, &a, &pivots, &b, NO_EVENTS), INVALID_ARGUMENT, "trans");

    OK(clflow_fill(handle, &a, 3, NO_EVENTS));
    OK(clflow_getrf(handle, &a, &pivots, &info, NO_EVENTS));
    FAILS(clflow_check_info(handle, &info, 0, NULL), SINGULAR, "pivot 1");
}

static void triangles_and_symmetric_matrices_are_used_by_halves(void) {
    clflow_matrix a = matrix(2, 2, (double[]){2, NAN, 1, 4}), x = matrix(2, 1, (double[]){1, 2}), y = matrix(2, 1, NULL);
    clflow_matrix info = integers(1, 1), b = matrix(2, 2, (double[]){1, NAN, 0.5, 2});
    OK(clflow_symm(handle, CLFLOW_LOWER, 1, &a, &x, 0, &y, NO_EVENTS));
    OK(clflow_trmm(handle, CLFLOW_LOWER, CLFLOW_UNIT, 1, &a, &x, NO_EVENTS));
    CHECK(at(y, 0, 0) == 4 && at(x, 1, 0) == 3);
    OK(clflow_sygvd(handle, CLFLOW_LOWER, &a, &b, &y, &info, NO_EVENTS));
    NEAR(at(y, 0, 0), 2);
    OK(clflow_trtri(handle, CLFLOW_LOWER, CLFLOW_UNIT, &b, &info, NO_EVENTS));
    CHECK(at(b, 1, 0) == -0.5);
}

static void qr_and_the_svd_solve_least_squares(void) {
    clflow_matrix a = matrix(2, 1, (double[]){3, 4}), q = matrix(2, 1, NULL), b = matrix(2, 1, (double[]){6, 8});
    clflow_matrix r = matrix(1, 1, NULL), s = matrix(1, 1, NULL), info = integers(1, 1), rank = integers(1, 1);
    OK(clflow_qr(handle, &a, &q, &r, &info, NO_EVENTS));
    NEAR(at(q, 1, 0) * at(r, 0, 0), 4);
    OK(clflow_svd(handle, &a, &q, &s, &r, &info, NO_EVENTS));
    NEAR(at(q, 0, 0) * at(s, 0, 0) * at(r, 0, 0), 3);
    OK(clflow_svd_values(handle, &b, &s, &info, NO_EVENTS));
    NEAR(at(s, 0, 0), 10);
    OK(clflow_least_squares(handle, &a, &b, 1e-15, &r, &s, &rank, &info, NO_EVENTS));
    NEAR(at(r, 0, 0) + at(rank, 0, 0), 3);
    clflow_matrix row = transposed(q);
    OK(clflow_pseudoinverse(handle, &a, 1e-15, &row, &info, NO_EVENTS));
    NEAR(at(row, 0, 1), 0.16);
    OK(clflow_geqrf(handle, &a, &s, &info, NO_EVENTS));
    OK(clflow_orgqr(handle, &a, &s, &q, NO_EVENTS));
    OK(clflow_ormqr(handle, CLFLOW_TRANS, &a, &s, &b, NO_EVENTS));
    NEAR(at(q, 0, 0) * at(b, 0, 0), 6);
}

/* Two members of two rows, by rows. */
static clflow_stack pair(size_t cols, const double *values) {
    clflow_stack stack = {matrix(4, cols, values), 2, 2 * cols};
    stack.first.rows = 2;
    return stack;
}

static void each_member_of_a_stack_has_its_own_result(void) {
    double entries[] = {1, 1, 1, 1, 4, 2, 2, 10}, sides[] = {1, 1, 6, 12};
    clflow_stack a = pair(2, entries), u = pair(2, entries), v = pair(2, entries), b = pair(1, sides), x = pair(1, sides);
    clflow_matrix info = integers(2, 1), pivots = integers(2, 2), values = matrix(2, 2, NULL);
    OK(clflow_batched_solve(handle, &a, &x, &info, NO_EVENTS));
    CHECK(at(info, 0, 0) == -4 && at(info, 1, 0) == 0 && at(x.first, 3, 0) == 1);
    OK(clflow_batched_potrf(handle, CLFLOW_LOWER, &u, &info, NO_EVENTS));
    FAILS(clflow_check_info(handle, &info, 0, NULL), NOT_POSITIVE_DEFINITE, "pivot 1");
    OK(clflow_batched_potrs(handle, CLFLOW_LOWER, &u, &b, NO_EVENTS));
    OK(clflow_batched_trsm(handle, CLFLOW_LOWER, CLFLOW_NON_UNIT, 2, &u, &b, NO_EVENTS));
    NEAR(at(b.first, 3, 0), 1.0 / 3);
    OK(clflow_batched_gemm(handle, 1, &a, &x, 0, &b, NO_EVENTS));
    OK(clflow_batched_getrf(handle, &v, &pivots, &info, NO_EVENTS));
    OK(clflow_batched_getrs(handle, CLFLOW_NO_TRANS, &v, &pivots, &b, NO_EVENTS));
    NEAR(at(b.first, 2, 0), 1);
    OK(clflow_batched_qr(handle, &a, &u, &v, &info, NO_EVENTS));
    NEAR(at(v.first, 2, 0), -sqrt(20));
    OK(clflow_batched_svd(handle, &a, &u, &values, &v, &info, NO_EVENTS));
    NEAR(at(values, 1, 0), 7 + sqrt(13));
    OK(clflow_batched_syevd(handle, CLFLOW_UPPER, &a, &values, &info, NO_EVENTS));
    NEAR(at(values, 0, 1), 2);
    OK(clflow_batched_svd_values(handle, &a, &values, &info, NO_EVENTS));
    NEAR(at(values, 1, 1), 1);
    a.count = 3;
    FAILS(clflow_batched_potrf(handle, CLFLOW_LOWER, &a, &info, NO_EVENTS), SHAPE, "do not fit");
}

static void the_seed_restarts_the_random_numbers(void) {
    clflow_matrix x = matrix(4, 1, NULL);
    x.element = CLFLOW_F32;
    for (int round = 0; round < 2; round++) {
        OK(clflow_random_uniform(handle, 0, 1 << 24, &x, NO_EVENTS));
        /* Philox's first published word. */
        CHECK(at(x, 0, 0) == 0x6627e8);
        OK(clflow_random_uniform(handle, 0, 1 << 24, &x, NO_EVENTS));
        CHECK(at(x, 0, 0) != 0x6627e8);
        OK(clflow_set_seed(handle, 0));
    }
    clReleaseMemObject(x.buffer);
}

/* Fits y = 2a - b + 1 on random a and b, and applies a saved copy of the model. */
static void a_regression_is_fitted_saved_and_applied(void) {
    clflow_matrix table = matrix(500, 4, NULL), slopes = matrix(2, 1, (double[]){2, -1});
    clflow_matrix x = columns(table, 0, 2), y = columns(table, 2, 1), out = columns(table, 3, 1);
    OK(clflow_random_normal(handle, 3, 2, &x, NO_EVENTS));
    OK(clflow_fill(handle, &y, 1, NO_EVENTS));
    OK(clflow_fill(handle, &out, 2, NO_EVENTS));
    OK(clflow_gemv(handle, 1, &x, &slopes, 1, &y, NO_EVENTS));

    clflow_linear_model *model;
    double values[2];
    size_t count;
    OK(clflow_linear_fit(handle, &x, &y, &out, 0, 2, (double[]){100, 0}, &model, NO_EVENTS));
    OK(clflow_linear_save(handle, model, "model.clflow"));
    clflow_linear_destroy(model);
    OK(clflow_linear_load(handle, "model.clflow", &model));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_COEFFICIENTS, 2, values, &count));
    CHECK(count == 2);
    NEAR(values[0] - values[1], 3);
    FAILS(clflow_linear_get(handle, model, CLFLOW_LINEAR_COEFFICIENTS, 1, values, NULL), SHAPE, "room for 1");
    FAILS(clflow_linear_get(handle, model, 99, 2, values, NULL), INVALID_ARGUMENT, "figure is 99");
    for (uint32_t figure = CLFLOW_LINEAR_FEATURES; figure <= CLFLOW_LINEAR_ALPHA; figure++)
        OK(clflow_linear_get(handle, model, figure, 2, values, NULL));
    CHECK(values[0] == 0);
    OK(clflow_linear_predict(handle, model, &x, &out, NO_EVENTS));
    NEAR(at(out, 499, 0), at(y, 499, 0));
    clflow_linear_destroy(model);

    clflow_matrix collinear = columns(table, 0, 3);
    FAILS(clflow_linear_fit(handle, &collinear, &out, NULL, CLFLOW_CHOLESKY, 0, NULL, &model, NO_EVENTS), COLLINEAR,
          "collinear");
    CHECK(model == NULL);
    OK(clflow_fill(handle, &out, NAN, NO_EVENTS));
    FAILS(clflow_linear_fit(handle, &x, &out, NULL, 0, 0, NULL, &model, NO_EVENTS), NON_FINITE, "row 0");
    clReleaseMemObject(table.buffer), clReleaseMemObject(slopes.buffer);
}

/* Columns 0 and 2 are equal, and the target is noise. */
static void collinear_coefficients_are_flagged_and_have_no_test(void) {
    clflow_matrix table = matrix(50, 4, NULL), one = matrix(1, 1, (double[]){1});
    clflow_matrix x = columns(table, 0, 3), y = columns(table, 3, 1), first = columns(x, 0, 1), twin = columns(x, 2, 1);
    clflow_linear_model *model;
    double flags[3], t[3], p[3], others[4];
    OK(clflow_random_normal(handle, 0, 1, &table, NO_EVENTS));
    OK(clflow_gemv(handle, 1, &first, &one, 0, &twin, NO_EVENTS));
    OK(clflow_linear_fit(handle, &x, &y, NULL, 0, 0, NULL, &model, NO_EVENTS));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_ESTIMABLE, 3, flags, NULL));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_T_VALUES, 3, t, NULL));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_P_VALUES, 3, p, NULL));
    for (int j = 0; j < 3; j++) CHECK(flags[j] == (j == 1) && !isnan(t[j]) == (j == 1) && (p[j] > 0) == (j == 1));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_INTERCEPT_ESTIMABLE, 1, &others[0], NULL));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_RESIDUAL_DF, 1, &others[1], NULL));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_RANK_IN_DOUBT, 1, &others[2], NULL));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_EXACT, 1, &others[3], NULL));
    CHECK(others[0] == 1 && others[1] == 47 && others[2] == 0 && others[3] == 0);
    clflow_linear_destroy(model);
    clReleaseMemObject(table.buffer), clReleaseMemObject(one.buffer);
}

/* The data is too large to be refined unasked, and one pass gives fewer than 15 digits. */
static void the_flags_ask_for_digits(void) {
    clflow_matrix table = matrix(20000, 17, NULL), x = columns(table, 0, 16), y = columns(table, 16, 1);
    clflow_linear_model *model;
    double digits[2];
    OK(clflow_random_normal(handle, 0, 1, &table, NO_EVENTS));
    for (int many = 0; many < 2; many++) {
        uint32_t flags = CLFLOW_CHOLESKY | (many ? 15 : 3) << CLFLOW_DIGITS_SHIFT;
        OK(clflow_linear_fit(handle, &x, &y, NULL, flags, 0, NULL, &model, NO_EVENTS));
        OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_DIGITS, 1, &digits[many], NULL));
        clflow_linear_destroy(model);
    }
    CHECK(3 <= digits[0] && digits[0] < digits[1]);
    FAILS(clflow_linear_fit(handle, &x, &y, NULL, 18 << CLFLOW_DIGITS_SHIFT, 0, NULL, &model, NO_EVENTS),
          INVALID_ARGUMENT, "digits");
    clReleaseMemObject(table.buffer);
}

static void components_are_found_saved_and_applied(void) {
    clflow_matrix x = matrix(3, 2, (double[]){1, 1, 4, 5, 7, 9}), z = matrix(3, 1, NULL), back = matrix(3, 2, NULL);
    clflow_pca_model *model;
    double values[2];
    OK(clflow_pca_fit(handle, &x, NULL, 1, CLFLOW_WHITEN, &model, NO_EVENTS));
    OK(clflow_pca_save(handle, model, "pca.clflow"));
    clflow_pca_destroy(model);
    OK(clflow_pca_load(handle, "pca.clflow", &model));
    OK(clflow_pca_get(handle, model, CLFLOW_PCA_COMPONENTS, 2, values, NULL));
    NEAR(values[1], 0.8);
    OK(clflow_pca_transform(handle, model, &x, &z, NO_EVENTS));
    NEAR(at(z, 0, 0), -1);
    OK(clflow_pca_inverse_transform(handle, model, &z, &back, NO_EVENTS));
    NEAR(at(back, 2, 1), 9);
    clflow_pca_destroy(model);
    FAILS(clflow_pca_load(handle, "model.clflow", &model), FILE, "not a file of clflow principal components");
    FAILS(clflow_pca_fit(handle, &x, NULL, 1, CLFLOW_WHITEN | CLFLOW_UNCENTRED, &model, NO_EVENTS), INVALID_ARGUMENT,
          "flags");
    clReleaseMemObject(x.buffer), clReleaseMemObject(z.buffer), clReleaseMemObject(back.buffer);
}

static void bad_arguments_get_a_status_and_a_message(void) {
    clflow_matrix a = matrix(2, 2, NULL), b = matrix(3, 3, NULL), bad;
    clflow_handle *other;
    cl_event no_event = NULL;
    CHECK(clflow_fill(NULL, &a, 0, NO_EVENTS) == CLFLOW_STATUS_NULL_POINTER && *clflow_last_message(NULL));
    CHECK(clflow_create(NULL, NULL) == CLFLOW_STATUS_NULL_POINTER && clflow_destroy(NULL) == CLFLOW_STATUS_SUCCESS);
    CHECK(clflow_create("no such device", &other) == CLFLOW_STATUS_NO_DEVICE && other == NULL);
    CHECK(strstr(clflow_last_message(NULL), "no such device"));
    CHECK(clflow_precompile(NULL) == CLFLOW_STATUS_NULL_POINTER);
    FAILS(clflow_fill(handle, NULL, 0, NO_EVENTS), NULL_POINTER, "y is NULL");
    FAILS(clflow_fill(handle, &a, 0, 1, NULL, NULL), NULL_POINTER, "wait list");
    FAILS(clflow_fill(handle, &a, 0, 1, &no_event, NULL), NULL_POINTER, "an event");
    FAILS(clflow_get_queue(handle, NULL), NULL_POINTER, "queue");
    FAILS(clflow_set_queue(handle, NULL), NULL_POINTER, "queue");
    FAILS(clflow_set_allocator(handle, &(clflow_allocator){0}), NULL_POINTER, "functions");
    FAILS(clflow_linear_predict(handle, NULL, &a, &b, NO_EVENTS), NULL_POINTER, "model");
    FAILS(clflow_linear_fit(handle, &a, &a, NULL, 0, 0, NULL, NULL, NO_EVENTS), NULL_POINTER, "model");
    FAILS(clflow_copy(handle, &a, &b, NO_EVENTS), SHAPE, "2×2");
    FAILS(clflow_gemm(handle, 1, &a, &a, 0, &a, NO_EVENTS), INVALID_ARGUMENT, "overlaps");
    FAILS(clflow_potrs(handle, 7, &a, &b, NO_EVENTS), INVALID_ARGUMENT, "uplo is 7");
    FAILS(clflow_potrf(handle, CLFLOW_LOWER, &a, &b, NO_EVENTS), INVALID_ARGUMENT, "info");
    FAILS(clflow_nrm2(handle, &a, &b, NO_EVENTS), SHAPE, "a vector");
#define REFUSES(field, value, status, words) \
    bad = a, bad.field = value;              \
    FAILS(clflow_fill(handle, &bad, 0, NO_EVENTS), status, words)
    REFUSES(buffer, NULL, NULL_POINTER, "buffer of y");
    REFUSES(element, 0, INVALID_ARGUMENT, "element type 0");
    REFUSES(offset, 1, SHAPE, "does not fit");
    REFUSES(offset, SIZE_MAX, SHAPE, "y: ");
    REFUSES(rows, SIZE_MAX, SHAPE, "y: ");
    REFUSES(row_stride, SIZE_MAX, SHAPE, "does not fit");
    REFUSES(row_stride, 1, SHAPE, "overlaps itself");
    for (int code = 1; code <= CLFLOW_STATUS_INTERNAL + 1; code++)
        for (int earlier = 0; earlier < code; earlier++)
            CHECK(strcmp(clflow_status_string(code), clflow_status_string(earlier)) != 0);
    clReleaseMemObject(a.buffer), clReleaseMemObject(b.buffer);
}

typedef struct { int live, made, refusing; } Counts;

static cl_mem allocate(void *user_data, cl_context wanted, size_t bytes) {
    Counts *counts = user_data;
    if (counts->refusing) return NULL;
    counts->live++, counts->made++;
    return clCreateBuffer(wanted, CL_MEM_READ_WRITE, bytes, NULL, NULL);
}

static void release(void *user_data, cl_mem buffer) {
    ((Counts *)user_data)->live--;
    clReleaseMemObject(buffer);
}

static void the_allocator_follows_the_handle_to_a_queue_of_the_callers_own(Counts *counts) {
    cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue first = clCreateCommandQueue(own, device, 0, NULL);
    cl_command_queue second = clCreateCommandQueue(own, device, 0, NULL);
    clflow_matrix stale = matrix(1, 1, NULL);
    OK(clflow_set_queue(handle, first));
    CHECK(counts->live == 0);
    find_queue();
    CHECK(queue == first && context == own);
    FAILS(clflow_fill(handle, &stale, 0, NO_EVENTS), INVALID_ARGUMENT, "another context");

    clflow_matrix one = matrix(1, 1, (double[]){-2}), out = matrix(1, 1, NULL);
    counts->refusing = 1;
    FAILS(clflow_nrm2(handle, &one, &out, NO_EVENTS), OUT_OF_MEMORY, "returned NULL");
    counts->refusing = 0;
    components_are_found_saved_and_applied();
    OK(clflow_synchronize(handle));
    int made = counts->made;
    OK(clflow_set_queue(handle, second));
    find_queue();
    components_are_found_saved_and_applied();
    CHECK(counts->live > 0 && counts->made == made);

    clflow_handle *other;
    OK(clflow_create_on_queue(second, &other));
    OK(clflow_nrm2(other, &one, &out, NO_EVENTS));
    CHECK(at(out, 0, 0) == 2);
    OK(clflow_destroy(other));
    clReleaseMemObject(stale.buffer), clReleaseMemObject(one.buffer), clReleaseMemObject(out.buffer);
    clReleaseCommandQueue(first), clReleaseCommandQueue(second), clReleaseContext(own);
}

static clflow_matrix codes(size_t rows, const cl_uint *values) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, rows * sizeof(cl_uint), (void *)values, NULL);
    return (clflow_matrix){buffer, CLFLOW_U32, rows, 1, 1, 1, 0};
}

static void rows_are_sorted_and_summed_by_segment(void) {
    clflow_matrix x = matrix(3, 1, (double[]){3, -1, 2}), out = matrix(3, 1, NULL), in = codes(3, (cl_uint[]){2, 0, 2});
    OK(clflow_sort(handle, &x, &out, NO_EVENTS));
    CHECK(at(out, 0, 0) == -1 && at(out, 2, 0) == 3);
    OK(clflow_segmented_sum(handle, &x, &in, &out, NO_EVENTS));
    CHECK(at(out, 0, 0) == -1 && at(out, 1, 0) == 0 && at(out, 2, 0) == 5);
    cl_long order[3];
    out.element = CLFLOW_I64;
    OK(clflow_argsort(handle, &x, &out, NO_EVENTS));
    clEnqueueReadBuffer(queue, out.buffer, CL_TRUE, 0, sizeof order, order, NO_EVENTS);
    CHECK(order[0] == 1 && order[1] == 2 && order[2] == 0);
    clReleaseMemObject(x.buffer), clReleaseMemObject(out.buffer), clReleaseMemObject(in.buffer);
}

/* Within its two groups the slopes are 1.5 and 2.5. */
static void errors_are_robust_and_groups_are_absorbed_or_fitted_apart(void) {
    clflow_matrix x = matrix(6, 1, (double[]){-1, -1, 0, 0, 1, 1}), y = matrix(6, 1, (double[]){0, 7, 3, 11, 3, 12});
    clflow_matrix groups = codes(6, (cl_uint[]){0, 1, 0, 1, 0, 1}), terms = matrix(2, 2, NULL);
    clflow_rows rows = {.x = &x, .y = &y}, panel = {.x = &x, .y = &y, .clusters = &groups, .absorb = &groups};
    clflow_linear_model *model;
    double found[12];
    OK(clflow_linear_fit_rows(handle, &rows, CLFLOW_HC0, &model, NO_EVENTS));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_COVARIANCE, 4, found, NULL));
    NEAR(found[3], (16 + 9 + 25 + 16) / 16.0);
    OK(clflow_linear_wald_test(handle, model, 1, (double[]){0, 1}, (double[]){1}, 2, found, NULL));
    NEAR(found[0], 16 / 66.0);
    OK(clflow_linear_apply(handle, model, &rows, CLFLOW_ROW_LEVERAGE, 0, 6, found, NULL, NO_EVENTS));
    NEAR(found[0], 1 / 6.0 + 1 / 4.0);
    OK(clflow_linear_apply(handle, model, &rows, CLFLOW_ROW_CONFIDENCE_INTERVALS, 0.9, 12, found, NULL, NO_EVENTS));
    CHECK(found[0] < 4 && fabs(found[0] + found[1] - 8) < 1e-12);
    clflow_linear_destroy(model);

    FAILS(clflow_linear_fit_rows(handle, &rows, CLFLOW_HC0 | CLFLOW_HC1, &model, NO_EVENTS), INVALID_ARGUMENT, "flags");
    FAILS(clflow_linear_fit_rows(handle, NULL, 0, &model, NO_EVENTS), NULL_POINTER, "NULL");
    OK(clflow_linear_fit_rows(handle, &panel, 0, &model, NO_EVENTS));
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_EFFECTS, 2, found, NULL));
    NEAR(found[1], 4);
    OK(clflow_linear_get(handle, model, CLFLOW_LINEAR_STD_ERRORS, 1, found, NULL));
    NEAR(found[0], sqrt(2 / 16.0 * 2 * 5 / 4));
    panel.clusters = NULL;
    OK(clflow_linear_apply(handle, model, &panel, CLFLOW_ROW_PREDICTIONS, 0, 6, found, NULL, NO_EVENTS));
    NEAR(found[5], 12);
    clflow_linear_destroy(model);

    OK(clflow_linear_fit_groups(handle, &rows, &groups, 0, &terms, NULL, NULL, NO_EVENTS));
    NEAR(at(terms, 0, 1), 1.5);
    NEAR(at(terms, 1, 0), 10);
    clReleaseMemObject(x.buffer), clReleaseMemObject(y.buffer);
    clReleaseMemObject(groups.buffer), clReleaseMemObject(terms.buffer);
}

static void generalised_models_are_fitted_saved_and_applied(void) {
    clflow_matrix x = matrix(4, 1, (double[]){0, 0, 1, 1}), y = matrix(4, 1, (double[]){1, 3, 5, 7});
    clflow_matrix out = matrix(4, 1, NULL);
    clflow_rows rows = {.x = &x, .y = &y}, separated = {.x = &x, .y = &x};
    clflow_glm_options lasso = {.family = "gaussian", .alpha_count = 2, .alphas = (double[]){2, 0.5}, .l1_ratio = 1};
    clflow_glm_model *model;
    double found[2];
    OK(clflow_glm_fit(handle, &rows, &(clflow_glm_options){.family = "poisson"}, &model, NO_EVENTS));
    OK(clflow_glm_save(handle, model, "counts.clflow"));
    clflow_glm_destroy(model);
    OK(clflow_glm_load(handle, "counts.clflow", &model));
    OK(clflow_glm_get(handle, model, CLFLOW_GLM_COEFFICIENTS, 1, found, NULL));
    NEAR(found[0], log(3));
    OK(clflow_glm_wald_test(handle, model, 1, (double[]){0, 1}, (double[]){0}, 2, found, NULL));
    CHECK(fabs(found[0] - 3 * log(3) * log(3)) < 1e-7);
    OK(clflow_glm_predict(handle, model, &x, &x, &out, NO_EVENTS));
    NEAR(at(out, 3, 0), 6 * exp(1));
    clflow_glm_destroy(model);

    OK(clflow_glm_fit(handle, &rows, &lasso, &model, NO_EVENTS));
    OK(clflow_glm_get(handle, model, CLFLOW_GLM_PATH_COEFFICIENTS, 2, found, NULL));
    CHECK(found[0] == 0 && fabs(found[1] - 2) < 1e-12);
    clflow_glm_destroy(model);
    clflow_glm_options logistic = {.family = "binomial"};
    FAILS(clflow_glm_fit(handle, &separated, &logistic, &model, NO_EVENTS), SEPARATED, "separat");
    FAILS(clflow_glm_fit(handle, &rows, &logistic, &model, NO_EVENTS), INVALID_ARGUMENT, "row 1");
    clReleaseMemObject(x.buffer), clReleaseMemObject(y.buffer), clReleaseMemObject(out.buffer);
}

int main(void) {
    Counts counts = {0};
    OK(clflow_create(NULL, &handle));
    OK(clflow_set_allocator(handle, &(clflow_allocator){&counts, allocate, release}));
    find_queue();
    products_follow_their_wait_list_and_give_an_event();
    factorisations_solve_and_report_through_info();
    lu_solves_and_a_singular_matrix_has_a_status();
    triangles_and_symmetric_matrices_are_used_by_halves();
    qr_and_the_svd_solve_least_squares();
    each_member_of_a_stack_has_its_own_result();
    the_seed_restarts_the_random_numbers();
    a_regression_is_fitted_saved_and_applied();
    collinear_coefficients_are_flagged_and_have_no_test();
    the_flags_ask_for_digits();
    rows_are_sorted_and_summed_by_segment();
    errors_are_robust_and_groups_are_absorbed_or_fitted_apart();
    generalised_models_are_fitted_saved_and_applied();
    components_are_found_saved_and_applied();
    bad_arguments_get_a_status_and_a_message();
    the_allocator_follows_the_handle_to_a_queue_of_the_callers_own(&counts);
    OK(clflow_destroy(handle));
    handle = NULL;
    CHECK(counts.made > 0 && counts.live == 0);
    printf("clflow %s: the C program passed\n", clflow_version());
    return 0;
}
