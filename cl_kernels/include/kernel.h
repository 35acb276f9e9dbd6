// What all of the library's kernels share. Needs GROUP: the work-items in a group, 256 on a GPU and 1 on a CPU.
#include "prelude.cl"

// See `sub_groups_start_at_16` in src/runtime/profile.rs.
#if defined(SUB_GROUP) && defined(cl_intel_required_subgroup_size)
#define SUB_GROUPS intel_reqd_sub_group_size(SUB_GROUP)
#else
#define SUB_GROUPS
#endif
#ifdef STACKED
// STACKED means PoCL before 6. It aborts if a kernel that names its size is running when its program's binary is asked
// for, in any context. It compiles for the size of each launch anyway.
#define KERNEL_OF(size) __kernel
#else
#define KERNEL_OF(size) __kernel __attribute__((reqd_work_group_size(size, 1, 1), SUB_GROUPS))
#endif
// A kernel that keeps to MOST_REGISTERS, if that is defined. NVIDIA's compiler ignores the cap if it knows the size.
#ifdef MOST_REGISTERS
#define CAPPED_KERNEL(size) __kernel
#else
#define CAPPED_KERNEL(size) KERNEL_OF(size)
#endif
#define KERNEL KERNEL_OF(GROUP)
#define INLINE static inline __attribute__((always_inline))

// Parameters that the host passes as a `bool` and an `i64`. A `long` is a count or an index, and takes a `usize`.
typedef int flag;
typedef long slong;
// `ENUM(Part) { PART_ALL, … };` is an enum that is an `int` on every driver, so that it can be a parameter.
#define ENUM(name) typedef int name; enum
// A struct of the matrix's elements that fills its column j, which must be contiguous.
#define RECORD(type, a, j) (*(__global type *)&AT(a, 0, j))

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#define LOCAL_ID ((int)get_local_id(0))
#ifdef STACKED
// The groups lie along either the first dimension or the last: see `stacks_groups` in src/runtime/profile.rs.
#define GROUP_ID ((long)(get_group_id(0) + get_group_id(2)))
#define GROUP_COUNT ((long)(get_num_groups(0) * get_num_groups(2)))
#define GLOBAL_ID (GROUP_ID * (long)get_local_size(0) + LOCAL_ID)
#else
#define GROUP_ID ((long)get_group_id(0))
#define GROUP_COUNT ((long)get_num_groups(0))
#define GLOBAL_ID ((long)get_global_id(0))
#endif
#define GLOBAL_COUNT (GROUP_COUNT * (long)get_local_size(0))

// Shares the indices from..to among a group's work-items.
#define FOR_SHARE(i, from, to) for (long i = (from) + LOCAL_ID; i < (to); i += GROUP)

INLINE void sync_local(void) { barrier(CLK_LOCAL_MEM_FENCE); }
INLINE void sync_global(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
