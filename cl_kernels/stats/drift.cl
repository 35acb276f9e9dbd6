// Measures how far f32 runs drift. Rounding errors average out over varied data, but a column with few distinct values
// rounds the same way again and again, and ends up to a hundred times further off. A group for each column.
#include "include/group.h"
#include "stats/findings.h"

#define SAMPLED_RUNS 32
// The rows that are read before any is used, so that the reads overlap.
#define AT_ONCE 16

// drift(j) is the relative error of column j's squares over some runs of `run` rows, summed as the Gram kernel does,
// and at least f32's ε. Uneven weights leave fewer runs to average over, and raise it in proportion.
KERNEL void measure_drift(long run, BATCH, MATRIX(const real, frame), MATRIX(const real, totals),
                          MATRIX(const real, of_weights), MATRIX(real, drift)) {
    __local real scratch[GROUP];
    Column column = column_of(PASS_BATCH, GROUP_ID);
    float scale = SCALE(GROUP_ID), shift = SHIFT(GROUP_ID);
    real exact = 0, error = 0, squares = 0;
    FOR_SHARE(s, 0, SAMPLED_RUNS) {
        long first = s * ROWS(x) / SAMPLED_RUNS;
        float narrow = 0;
        real sum = 0;
        for (long top = first, end = min(first + run, ROWS(x)); top < end; top += AT_ONCE) {
            float values[AT_ONCE], own_weights[AT_ONCE];
            #pragma unroll
            for (int e = 0; e < AT_ONCE; e++) {
                values[e] = column.start[min(top + e, end - 1) * column.step];
                own_weights[e] = top + e < end ? WEIGHT_AT(top + e) : 0;
            }
            #pragma unroll
            for (int e = 0; e < AT_ONCE; e++) {
                float z = own_weights[e] > 0 ? fma(values[e], scale, -shift) : 0;
                narrow = fma(z * own_weights[e], z, narrow);
                sum += square(z) * own_weights[e];
            }
        }
        exact += sum;
        error += narrow - sum;
    }
    FOR_SHARE(part, 0, COLS(of_weights)) squares += OF_WEIGHTS(part).squares;
    exact = group_sum(exact, scratch);
    error = group_sum(error, scratch);
    real unevenness = sqrt(group_sum(squares, scratch) * ROWS(x)) / PAIR_AT(totals, VARIABLES, VARIABLES).x;
    real measured = fmax(exact > 0 ? fabs(error) / exact : 0, (real)FLT_EPSILON);
    if (LOCAL_ID == 0) ITEM(drift, GROUP_ID) = measured * fmax(unevenness, (real)1);
}
