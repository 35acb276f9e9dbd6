// Brings a panel of Z, LINES columns wide, to the portable engine, and frames each element on the way. Neighbouring
// work-items read neighbouring addresses: down the columns if BY_STEPS is set, and otherwise along the rows.

// The work-items lie ALONG the direction of memory, so each one's loads are GAP apart across it.
#define ALONG (BY_STEPS ? DEPTH : LINES)
#define BREADTH (BY_STEPS ? LINES : DEPTH)
#define GAP (THREADS / ALONG)
#define LOADS ((BREADTH + GAP - 1) / GAP)

// The (line, step) of one of the work-item's loads, and whether a slice of so many `lines` has such a place.
INLINE int2 load_at(int load) {
    int2 at = (int2)((uint)LOCAL_ID % ALONG, (uint)LOCAL_ID / ALONG + load * GAP);
    return BY_STEPS ? (int2)(at.y, at.x) : at;
}

INLINE bool has_load(int load, const int lines) {
    bool is_within = (load + 1) * GAP <= BREADTH || (uint)LOCAL_ID / ALONG + load * GAP < BREADTH;
    if (lines < LINES) is_within = is_within && (!BY_STEPS || load * GAP < lines) && load_at(load).x < lines;
    return is_within && (THREADS % ALONG == 0 || LOCAL_ID < GAP * ALONG);
}

// Where a work-item reads next in x or in y, and how far its loads and its slices are apart. The lines before `end`
// are there.
typedef struct { const __global datum *next; long gap, advance; int end; } Source;

// Along rows, a work-item keeps to one line, so it needs only the `first` source and one `frame`. Down columns it has
// lines of x from that, and lines of y from the `second`. Choosing between them at every load costs registers, and
// reading y apart costs a branch before the barrier. These are the geometries in which the branch is the cheaper.
#define TARGETS_APART (BY_STEPS && (SLICES == 1 ? REAL_BITS == 64 || OWN_ROWS <= 4 : REAL_BITS == 32))

// If so, its lines of y start at `target_line`. Few have more than one `target`, so only that is read ahead.
typedef struct {
    Source first, second;
    int target_line;
    real2 frame;
    const __local real2 *frames;
    datum values[LOADS], target;
} Feed;

INLINE Source source_of(MATRIX(const datum, a), long top, long left, int line) {
    Source source = {&AT(a, top + load_at(0).y, left + line), GAP * (BY_STEPS ? COL_STRIDE(a) : ROW_STRIDE(a)),
                     DEPTH * ROW_STRIDE(a), min(COLS(a) - left, (long)LINES)};
    return source;
}

// The panel starts at row `top` and column `left`. The group must pass a barrier before it uses the feed.
INLINE void open_feed(Feed *feed, BATCH, MATRIX(const wide, frame), __local real2 *frames, long top, long left) {
    int line = load_at(0).x;
    Source of_x = source_of(PASS(x), top, left, line);
    if (TARGETS_APART) line = has_load(0, LINES) ? line + max(of_x.end - line + GAP - 1, 0) / GAP * GAP : LINES;
    feed->second = source_of(PASS(y), top, left - COLS(x), line);
    feed->first = BY_STEPS || line < of_x.end ? of_x : feed->second;
    feed->target_line = line;
    feed->frame = frame_of(PASS(frame), left + line);
    feed->frames = frames;
    if (BY_STEPS && LOCAL_ID < LINES) frames[LOCAL_ID] = frame_of(PASS(frame), left + LOCAL_ID);
}

// Unless the loads are `plain`, they may run past the last step or the last line of x.
INLINE void fetch_values(Feed *feed, int steps, const int lines, const bool plain) {
    const __global datum *first = feed->first.next, *second = feed->second.next;
    #pragma unroll
    for (int load = 0; load < LOADS; load++, first += feed->first.gap, second += feed->second.gap) {
        int2 at = load_at(load);
        bool is_present = has_load(load, lines) && (plain || at.y < steps), in_first = at.x < feed->first.end;
        if (BY_STEPS && !TARGETS_APART && !plain)
            feed->values[load] = is_present && at.x < feed->second.end ? *(in_first ? first : second) : 0;
        else feed->values[load] = is_present && ((BY_STEPS && plain) || in_first) ? *first : 0;
    }
}

INLINE bool has_target(const Feed *feed, int line, int steps) {
    return TARGETS_APART && line < feed->second.end && load_at(0).y < steps;
}

INLINE void fetch_slice(Feed *feed, int steps, const int lines, const bool is_first) {
    if (!is_first && steps >= DEPTH && (!BY_STEPS || feed->first.end == LINES)) fetch_values(feed, steps, lines, true);
    else fetch_values(feed, steps, lines, false);
    feed->target = has_target(feed, feed->target_line, steps) ? *feed->second.next : 0;
    feed->first.next += feed->first.advance;
    feed->second.next += feed->second.advance;
}

INLINE real framed(datum value, real2 frame) {
    real z = fma((real)value, frame.x, -frame.y);
    // A row of no weight may hold NaN, and must add nothing. In any other, the largest number shows as well.
    return !WEIGHTED || isfinite(z) ? z : LARGEST;
}

INLINE void write_slice(__local real *slice, const Feed *feed, int steps, const int lines) {
    #pragma unroll
    for (int load = 0; load < LOADS; load++) {
        if (!has_load(load, lines)) continue;
        int2 at = load_at(load);
        real z = framed(feed->values[load], BY_STEPS ? feed->frames[at.x] : feed->frame);
        slice[at.y * LEFT_PITCH + at.x] = steps == DEPTH || at.y < steps ? z : 0;
    }
    const __global datum *from = feed->second.next - feed->second.advance;
    #pragma unroll 1
    for (int line = feed->target_line; has_target(feed, line, steps); line += GAP, from += feed->second.gap)
        slice[load_at(0).y * LEFT_PITCH + line] =
            framed(line == feed->target_line ? feed->target : *from, feed->frames[line]);
}
