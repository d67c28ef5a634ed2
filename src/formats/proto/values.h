// Typed values from a protobuf tree. A bad value fails the tree's file and gives the fallback.
// Names of choices and of truth values may be in any letter case.
#ifndef TAZZA_FORMATS_PROTO_VALUES_H
#define TAZZA_FORMATS_PROTO_VALUES_H

#include "formats/proto/tree.h"

// These take a field of `message`; NULL, for an absent one, gives the fallback.
int64_t tz_field_integer(tz_proto *message, const tz_proto_field *field, int64_t fallback,
                         int64_t lowest, int64_t highest);
float tz_field_float(tz_proto *message, const tz_proto_field *field, float fallback);
bool tz_field_bool(tz_proto *message, const tz_proto_field *field, bool fallback);
const char *tz_field_string(tz_proto *message, const tz_proto_field *field, const char *fallback);

// A string in which backslashes may be separators, as they were typed on Windows.
const char *tz_field_path(tz_proto *message, const tz_proto_field *field, const char *fallback);
// An index into `names`, which ends with NULL: for an enum, or a string with a fixed set of values.
int tz_field_choice(tz_proto *message, const tz_proto_field *field, const char *const *names,
                    int fallback);

// The same for fields that may appear once.

static inline int tz_proto_int(tz_proto *m, const char *name, uint32_t number, int fallback,
                               int lowest) {
    return (int)tz_field_integer(m, tz_proto_one(m, name, number), fallback, lowest, INT32_MAX);
}

static inline float tz_proto_float(tz_proto *m, const char *name, uint32_t number, float fallback) {
    return tz_field_float(m, tz_proto_one(m, name, number), fallback);
}

static inline bool tz_proto_bool(tz_proto *m, const char *name, uint32_t number, bool fallback) {
    return tz_field_bool(m, tz_proto_one(m, name, number), fallback);
}

static inline const char *tz_proto_string(tz_proto *m, const char *name, uint32_t number,
                                          const char *fallback) {
    return tz_field_string(m, tz_proto_one(m, name, number), fallback);
}

static inline const char *tz_proto_path(tz_proto *m, const char *name, uint32_t number,
                                        const char *fallback) {
    return tz_field_path(m, tz_proto_one(m, name, number), fallback);
}

static inline int tz_proto_choice(tz_proto *m, const char *name, uint32_t number,
                                  const char *const *names, int fallback) {
    return tz_field_choice(m, tz_proto_one(m, name, number), names, fallback);
}

// Repeated fields, packed or not.

typedef TZ_LIST(int64_t) tz_integers;

typedef struct tz_float_array {
    const float *items;
    int64_t count;
} tz_float_array;

tz_integers tz_proto_integers(tz_proto *message, const char *name, uint32_t number, int64_t lowest,
                              int64_t highest);
tz_names tz_proto_strings(tz_proto *message, const char *name, uint32_t number);
tz_float_array tz_proto_floats(tz_proto *message, const char *name, uint32_t number);

// Counts the numbers in a field of floats (`width` 4) or doubles (8), and stores them if `target`
// is not NULL.
int64_t tz_proto_copy_floats(tz_proto *message, const char *name, uint32_t number, size_t width,
                             float *target);

#endif
