/* A read-only view of a 2-d float32 or float64 array with any strides. geometry/rows.pxd has what reads it in Cython. */
#ifndef FAIRK_ARRAYS_H
#define FAIRK_ARRAYS_H

#include <stdint.h>

/* A unit vector that is not stored: a row of the array, times a power of two, over its length after that. */
typedef struct {
    int64_t row;
    double scale;
    double length;
} Direction;

typedef struct {
    const char *data;
    int64_t count;
    int64_t width;
    int64_t row_stride; /* in bytes, as is the next */
    int64_t column_stride;
    int single;                  /* float32 rather than float64 */
    const Direction *directions; /* if not NULL, the view's rows are these unit vectors */
} Rows;

/* Where the entries that a row is read from begin. */
static inline const char *row_start(const Rows *rows, int64_t row) {
    return rows->data + (rows->directions ? rows->directions[row].row : row) * rows->row_stride;
}

/* One of a row's adjacent entries, from its `row_start`. `direction` is the row's own, or NULL. */
static inline double adjacent_entry(const char *start, int single, const Direction *direction, int64_t column) {
    double value = single ? ((const float *)start)[column] : ((const double *)start)[column];
    return direction ? value * direction->scale / direction->length : value;
}

/* Fetch a row of adjacent entries into the cache. */
static inline void prefetch_entries(const Rows *rows, int64_t row) {
    const char *start = row_start(rows, row);
    for (int64_t byte = 0; byte < rows->width * rows->column_stride; byte += 64) __builtin_prefetch(start + byte);
}

#endif
