// Measures how far f32 runs drift. Rounding errors average out over varied data, but a column with few distinct values
// rounds the same way again and again, and ends up to a hundred times further off. A group for each column.
#include "include/group.h"
#include "stats/batch.h"

#define SAMPLED_RUNS 32

// drift(j) is the relative error of column j's squares over some runs of `run` rows, summed as the Gram kernel does.
KERNEL void measure_drift(long run, BATCH, MATRIX(const real, frame), MATRIX(real, drift)) {
    __local real scratch[GROUP];
    Column column = column_of(PASS_BATCH, GROUP_ID);
    real exact = 0, error = 0;
    FOR_SHARE(s, 0, SAMPLED_RUNS) {
        long first = s * ROWS(x) / SAMPLED_RUNS;
        float narrow = 0;
        real sum = 0;
        for (long i = first; i < min(first + run, ROWS(x)); i++) {
            float z = fma((float)column.start[i * column.step], (float)SCALE(GROUP_ID), -(float)SHIFT(GROUP_ID));
            narrow = fma(z, z, narrow);
            sum += square(z);
        }
        exact += sum;
        error += narrow - sum;
    }
    exact = group_sum(exact, scratch);
    error = group_sum(error, scratch);
    if (LOCAL_ID == 0) ITEM(drift, GROUP_ID) = exact > 0 ? fabs(error) / exact : 0;
}
