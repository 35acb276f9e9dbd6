// How a group works on several members of a stack at once. Needs LOCAL_REALS: its workspace in local memory, or 0 to
// use its column of `scratch`.
//
// On a GPU each member has a crew of work-items, who share out its rows or columns. On a CPU the one work-item has a
// member in each lane of its vectors. So code computes in `number`, indices are numbers too, and nothing branches on
// the data unless the whole group agrees.
#include "include/stack.h"

/// The work-items of a GPU's group. With more, a core would run out of registers before it ran out of local memory.
#define CREW_GROUP 128
#if GROUP == 1
#include "include/cpu.h"
#define LANES VECTOR
#define NUMBER realv
#define CREW_KERNEL CPU_KERNEL
#define LANES_OF(type) JOIN(type, VECTOR)
#else
#define LANES 1
#define CREW_KERNEL KERNEL_OF(CREW_GROUP)
#define LANES_OF(type) type
#endif
#include "lapack/info.h"
#include "lapack/number.h"

#if REAL_BITS == 64
#define BITS LANES_OF(long)
#define EXPONENT_BITS 0x7ff0000000000000L
#define EXPONENT_OF_ONE 0x3ff0000000000000L
#else
#define BITS LANES_OF(int)
#define EXPONENT_BITS 0x7f800000
#define EXPONENT_OF_ONE 0x3f800000
#endif
// What a comparison of numbers gives.
#if GROUP == 1
typedef BITS truth;
#else
typedef int truth;
#endif

#if LOCAL_REALS
#define SPACE __local
#else
#define SPACE __global
#endif
// A caller's allocator need not align a buffer for vectors.
typedef number slot __attribute__((aligned(sizeof(real))));

/// A group takes `members` at a time, a power of two, and each has `pitch` numbers of workspace.
typedef struct { int members, pitch; } Crewing;
/// If `limit` has an element, only that many leading members count, and the others may be left alone.
#define CREWS Crewing crewing, MATRIX(real, scratch), MATRIX(const int, limit)
// PoCL miscompiles the barriers that follow an early return, so its crews work on every member.
#if GROUP > 1 && defined(POCL_DEVICE_ADDRESS_BITS)
#define IS_LIMITED false
#else
#define IS_LIMITED (LENGTH(limit) > 0)
#endif

// The group has the members from `first` on, of which `present` exist. The work-item is number `rank` of the `size`
// that serve its own member, or members, from `own` on. It has taken `used` of their workspace.
typedef struct {
    SPACE slot *space;
    __local int *vote;
    long first, limit;
    int members, pitch, present, own, rank, size, used, votes;
} Crew;

INLINE void sync_crew(void) {
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE | (LOCAL_REALS ? 0 : CLK_GLOBAL_MEM_FENCE));
#endif
}

INLINE Crew crew_of(CREWS, SPACE slot *space, __local int *vote) {
    int crews = GROUP == 1 ? 1 : crewing.members;
    Crew crew = {space, vote, GROUP_ID * crewing.members, IS_LIMITED ? VALUE(limit) : LONG_MAX,
                 GROUP == 1 ? LANES : crews, crewing.pitch, 0,
                 LOCAL_ID & (crews - 1), LOCAL_ID >> (31 - clz(crews)),
                 (GROUP == 1 ? 1 : CREW_GROUP) >> (31 - clz(crews)), 0, 0};
    if (LOCAL_ID == 0) *vote = 0;
    return crew;
}

// Declares `crew`, which must come first in a kernel.
#if LOCAL_REALS
#define CREW_SPACE __local slot space[LOCAL_REALS]
#else
#define CREW_SPACE __global slot *space = (__global slot *)&AT(scratch, 0, GROUP_ID)
#endif
#define OPEN_CREW(crew)                                                   \
    CREW_SPACE;                                                           \
    __local int vote;                                                     \
    if (IS_LIMITED && GROUP_ID * crewing.members >= VALUE(limit)) return; \
    Crew crew = crew_of(crewing, PASS(scratch), PASS(limit), space, &vote)

// A loop with barriers, which runs once even if `count` is 0. PoCL compiles all that follows such a loop twice if it
// can be skipped, and so takes minutes over a few of them.
#define FOR_STEPS(k, count) for (int k = 0, k##_remains = 1; k##_remains; k##_remains = ++k < (count))

// Runs the next statement for each set of members that the group takes. With local memory there is only one.
#define FOR_MEMBERS(crew, count)                                                          \
    for (bool goes_on = true;                                                             \
         crew.present = min(min(count, crew.limit) - crew.first, (long)crew.members), goes_on; \
         sync_crew(), crew.first += GROUP_COUNT * crew.members, goes_on = !LOCAL_REALS && crew.first < min(count, crew.limit))

// Shares the indices from..to among a crew.
#define FOR_OWN(i, from, to) for (int i = (from) + crew->rank; i < (to); i += crew->size)

// Whether it holds for any member of the group. Every work-item must call it.
INLINE bool for_any(Crew *crew, truth holds) {
#if GROUP == 1
    return any(holds);
#else
    crew->votes++;
    if (holds) *crew->vote = crew->votes;
    sync_global();
    bool found = *crew->vote == crew->votes;
    sync_local();
    return found;
#endif
}

INLINE real lane_of(number x, int lane) {
    union { number all; real at[LANES]; } lanes = {x};
    return lanes.at[lane];
}

// `code` is INFO_NOT_FINITE instead where the `largest` magnitude is not finite.
INLINE void store_info(const Crew *crew, number largest, number code, MATRIX(int, info)) {
    for (int lane = 0; lane < (crew->rank == 0 ? min(LANES, crew->present - crew->own) : 0); lane++)
        ITEM(info, crew->first + crew->own + lane) = lane_of(PICK(largest <= LARGEST, code, INFO_NOT_FINITE), lane);
}

// As `unit_scale`, and its inverse.
INLINE number unit_of(number magnitude) {
    number within = fmin(fmax(magnitude, (number)SMALLEST_NORMAL), (number)(1 / SMALLEST_NORMAL));
    return JOIN(as_, LANES_OF(REAL))(JOIN(as_, BITS)(within) & EXPONENT_BITS);
}
INLINE number inverse_of_unit(number unit) {
    return JOIN(as_, LANES_OF(REAL))(2 * EXPONENT_OF_ONE - JOIN(as_, BITS)(unit));
}
