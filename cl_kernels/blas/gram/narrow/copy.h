// Fills stages with raw data, by asynchronous copies. CHUNK elements of a row go in one copy: more than one only if the
// blocks hold nothing but x, whose rows are contiguous, aligned and whole chunks.
#include "blas/gram/narrow/stage.h"
#include "include/ptx.h"

#define ACROSS (THREADS / DOWN)
#define BLOCK_FEEDS ((STAGED * BLOCK / CHUNK + ACROSS - 1) / ACROSS)
// The last feed is the border's, element by element, on a grid exactly as wide as it is.
#define FEEDS (BLOCK_FEEDS + 1)
#define SPACING(feed) ((feed) < BLOCK_FEEDS ? DOWN : THREADS / BORDER)
#define WIDTH_OF(feed) ((feed) < BLOCK_FEEDS ? CHUNK : 1)

// A work-item's part of a chunk of columns. `row` is its first row of a stage, and `place` where that goes.
typedef struct { Column column; int row, place; } Feed;

INLINE void open_feeds(Feed feeds[FEEDS], Job job, Split split, BATCH) {
    #pragma unroll
    for (int f = 0; f < FEEDS; f++) {
        int2 at = grid_place(SPACING(f));
        int place = f < BLOCK_FEEDS ? (f * ACROSS + at.y) * CHUNK : STAGED * BLOCK + at.y;
        int j = f < BLOCK_FEEDS ? column_at(job, split, place) : column_from(split, split.side - BORDER + at.y);
        Feed feed = {column_of(PASS_BATCH, j < VARIABLES ? j : 0), j < VARIABLES ? at.x : DEPTH, at.x * PITCH + place};
        feed.column.start += (job.first_row + at.x) * feed.column.step;
        feeds[f] = feed;
    }
}

// Starts to copy the next stage, which begins at row `done` of the share.
INLINE void copy_stage(__local datum *stage, Feed feeds[FEEDS], Job job, int done, MATRIX(const datum, weights)) {
    int rows = min(job.rows - done, DEPTH);
    #pragma unroll
    for (int f = 0; f < FEEDS; f++) {
        Feed *feed = &feeds[f];
        #pragma unroll
        for (int k = 0; k < DEPTH; k += SPACING(f))
            if (feed->row + k < rows)
                copy_async(stage + feed->place + k * PITCH, feed->column.start + k * feed->column.step,
                           WIDTH_OF(f) * sizeof(datum));
        feed->column.start += DEPTH * feed->column.step;
    }
    if (WEIGHTED && LOCAL_ID < rows)
        copy_async(stage + WEIGHTS_START + LOCAL_ID, &ITEM(weights, job.first_row + done + LOCAL_ID), sizeof(datum));
    commit_copies();
}
