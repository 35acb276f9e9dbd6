// Decides which eigenpairs of A are signal. A group for each.
#include "models/regression/columns.h"

// Row i of `verdicts` holds the root of eigenvalue i, or infinity if the pair is dropped, and then the two parts of the
// noise floor along it. No more than the largest `most` are kept.
KERNEL void judge_directions(long most, MATRIX(const real, columns), MATRIX(const real, values), MATRIX(const real, vectors),
                             MATRIX(real, verdicts)) {
    __local real scratch[GROUP];
    long i = GROUP_ID, features = LENGTH(values);
    real from_sums = 0, from_data = 0;
    FOR_SHARE(j, 0, features) {
        from_sums += SUM_NOISE(j) * square(AT(vectors, j, i));
        from_data += DATA_NOISE(j) * square(AT(vectors, j, i));
    }
    real norm = one_norm(PASS(columns), features, scratch);
    from_sums = norm * group_sum(from_sums, scratch);
    from_data = group_sum(from_data, scratch);
    if (LOCAL_ID == 0) {
        AT(verdicts, i, 0) = ITEM(values, i) > from_sums + from_data && features - i <= most ? sqrt(ITEM(values, i)) : INFINITY;
        AT(verdicts, i, 1) = from_sums;
        AT(verdicts, i, 2) = from_data;
    }
}
