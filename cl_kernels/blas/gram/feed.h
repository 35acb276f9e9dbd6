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

// Along rows, a work-item keeps to one line, so it needs only the `first` source and one `frame`.
typedef struct { Source first, second; real2 frame; const __local real2 *frames; datum values[LOADS]; } Feed;

INLINE Source source_of(MATRIX(const datum, a), long top, long left) {
    Source source = {&AT(a, top + load_at(0).y, left + load_at(0).x), GAP * (BY_STEPS ? COL_STRIDE(a) : ROW_STRIDE(a)),
                     DEPTH * ROW_STRIDE(a), min(COLS(a) - left, (long)LINES)};
    return source;
}

// The panel starts at row `top` and column `left`. The group must pass a barrier before it uses the feed.
INLINE void open_feed(Feed *feed, BATCH, MATRIX(const wide, frame), __local real2 *frames, long top, long left) {
    Source of_x = source_of(PASS(x), top, left), of_y = source_of(PASS(y), top, left - COLS(x));
    feed->first = BY_STEPS || load_at(0).x < of_x.end ? of_x : of_y;
    feed->second = of_y;
    feed->frame = frame_of(PASS(frame), left + load_at(0).x);
    feed->frames = frames;
    if (BY_STEPS && LOCAL_ID < LINES) frames[LOCAL_ID] = frame_of(PASS(frame), left + LOCAL_ID);
}

// Unless the loads are `plain`, they may run past the last step or into the second source.
INLINE void fetch_values(Feed *feed, int steps, const int lines, const bool plain) {
    const __global datum *first = feed->first.next, *second = feed->second.next;
    #pragma unroll
    for (int load = 0; load < LOADS; load++, first += feed->first.gap, second += feed->second.gap) {
        int2 at = load_at(load);
        bool is_present = has_load(load, lines) && (plain || at.y < steps), in_first = at.x < feed->first.end;
        if (BY_STEPS && !plain)
            feed->values[load] = is_present && at.x < feed->second.end ? *(in_first ? first : second) : 0;
        else feed->values[load] = is_present && (BY_STEPS || in_first) ? *first : 0;
    }
}

INLINE void fetch_slice(Feed *feed, int steps, const int lines) {
    if (steps >= DEPTH && (!BY_STEPS || feed->first.end == LINES)) fetch_values(feed, steps, lines, true);
    else fetch_values(feed, steps, lines, false);
    feed->first.next += feed->first.advance;
    feed->second.next += feed->second.advance;
}

INLINE void write_slice(__local real *slice, const Feed *feed, int steps, const int lines) {
    #pragma unroll
    for (int load = 0; load < LOADS; load++) {
        if (!has_load(load, lines)) continue;
        int2 at = load_at(load);
        real2 frame = BY_STEPS ? feed->frames[at.x] : feed->frame;
        real z = fma((real)feed->values[load], frame.x, -frame.y);
        // A row of no weight may hold NaN, and must add nothing. In any other, the largest number shows as well.
        if (WEIGHTED) z = isfinite(z) ? z : LARGEST;
        slice[at.y * LEFT_PITCH + at.x] = steps == DEPTH || at.y < steps ? z : 0;
    }
}
