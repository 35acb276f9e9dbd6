// A group's row of the tallies.
#define SUMS 6
#include "include/sums.h"
#include "models/glm/response.h"

// Every work-item must call these.
INLINE void store_sums(real sums[SUMS], __local SumsScratch *scratch, MATRIX(real, tallies)) {
    sum_each(sums, scratch);
    #pragma unroll
    for (int place = 0; place < SUMS; place++)
        if (LOCAL_ID == 0) AT(tallies, GROUP_ID, place) = sums[place];
}

INLINE void store_largest(real first, real second, __local real *scratch, MATRIX(real, tallies)) {
    first = group_max(first, scratch), second = group_max(second, scratch);
    if (LOCAL_ID == 0) AT(tallies, GROUP_ID, MOST_GAIN) = first, AT(tallies, GROUP_ID, MOST_VIOLATION) = second;
}
