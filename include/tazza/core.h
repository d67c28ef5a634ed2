// Statuses and the types that every part of the API shares.
#ifndef TAZZA_CORE_H
#define TAZZA_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(TAZZA_EXPORTS)
#define TAZZA_API __declspec(dllexport)
#elif defined(__GNUC__)
#define TAZZA_API __attribute__((visibility("default")))
#else
#define TAZZA_API
#endif

#ifdef __cplusplus
#define TAZZA_BEGIN_C extern "C" {
#define TAZZA_END_C }
#else
#define TAZZA_BEGIN_C
#define TAZZA_END_C
#endif

TAZZA_BEGIN_C

typedef enum tazza_status {
    TAZZA_OK = 0,
    TAZZA_ERROR_INVALID,     // a file, a value or an argument breaks a rule
    TAZZA_ERROR_UNSUPPORTED, // valid, but not something that this build can do
    TAZZA_ERROR_IO,          // the operating system refused
    TAZZA_ERROR_MEMORY,      // not enough memory
    TAZZA_ERROR_NUMERIC,     // training reached a NaN or an infinity
    TAZZA_ERROR_STOPPED,     // a callback asked to stop, and the work was discarded
    TAZZA_ERROR_INTERNAL     // a bug in Tazza
} tazza_status;

#define TAZZA_MAX_RANK 8

typedef struct tazza_shape {
    int rank;
    int64_t dims[TAZZA_MAX_RANK];
} tazza_shape;

// Borrowed numbers in row-major order. Images are N x C x H x W.
typedef struct tazza_tensor {
    tazza_shape shape;
    const float *data;
} tazza_tensor;

// The release, as "major.minor.patch".
TAZZA_API const char *tazza_version(void);

// Why this thread's latest failed call failed. Valid until the thread's next call.
TAZZA_API const char *tazza_last_error(void);

// The number of elements in a tensor of this shape.
TAZZA_API int64_t tazza_shape_count(const tazza_shape *shape);

TAZZA_END_C

#endif
