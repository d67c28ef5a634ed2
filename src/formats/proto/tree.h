// One tree for protobuf's text and binary forms. There is no schema: whoever reads a field gives
// its name, for text, and its number, for binary. Fields that nobody asked for can then be
// reported, so that none which might change a result is dropped in silence.
#ifndef TAZZA_FORMATS_PROTO_TREE_H
#define TAZZA_FORMATS_PROTO_TREE_H

#include "formats/proto/wire.h"

enum { TZ_PROTO_MOST_DEPTH = 64, TZ_PROTO_MOST_FIELDS = 1 << 23 };
#define TZ_PROTO_TEXT_LIMIT ((size_t)64 << 20)

// The first failure sticks, and readers give their fallbacks from then on, so that a run of them
// needs one check at its end.
typedef struct tz_proto_file {
    tz_arena *arena;
    const char *path;
    const char *subject; // named in errors after the line; may be NULL
    tazza_status status;
    int64_t fields;
} tz_proto_file;

typedef struct tz_proto tz_proto;

typedef struct tz_proto_field {
    const char *name;     // NULL in binary
    tz_wire_field wire;   // in text, `bytes` is the value as a C string
    tz_proto *message;    // in binary, parsed when it is first asked for
    const char *spelling; // of a string whose backslashes, if it is a path, cannot be escapes
    int line;
    bool used, has_stray_backslash;
} tz_proto_field;

struct tz_proto {
    tz_proto_file *file;
    int line; // 0 in binary
    TZ_LIST(tz_proto_field) fields;
    tz_names asked;
};

tazza_status tz_proto_parse_text(tz_arena *arena, const char *path, tz_bytes text, tz_proto **root);
tazza_status tz_proto_parse_binary(tz_arena *arena, const char *path, tz_bytes bytes,
                                   tz_proto **root);
tazza_status tz_proto_read_text(tz_arena *arena, const char *path, tz_proto **root);
tazza_status tz_proto_read_binary(tz_arena *arena, const char *path, tz_proto **root);

// An empty message in a new file; NULL when memory runs out.
tz_proto *tz_proto_new_file(tz_arena *arena, const char *path);

// Records "path:line: subject: cause", unless the file has failed already, and gives its status.
tazza_status tz_proto_fail(tz_proto_file *file, int line, tazza_status status, const char *format,
                           ...) TZ_PRINTF(4, 5);

// The next field of that name after `previous`, or the first. It counts as used.
tz_proto_field *tz_proto_next(tz_proto *message, const char *name, uint32_t number,
                              tz_proto_field *previous);

#define TZ_PROTO_EACH(field, message, name, number)                                                \
    for (tz_proto_field * (field) = tz_proto_next(message, name, number, NULL); field;             \
         (field) = tz_proto_next(message, name, number, field))

// The first field of that name in text, or NULL. It does not count as used.
tz_proto_field *tz_proto_find(tz_proto *message, const char *name);
// A field that may appear once, or NULL.
tz_proto_field *tz_proto_one(tz_proto *message, const char *name, uint32_t number);

// The message in a field of `parent`. An absent field (NULL) gives an empty one.
tz_proto *tz_proto_open(tz_proto *parent, tz_proto_field *field);

static inline tz_proto *tz_proto_child(tz_proto *parent, const char *name, uint32_t number) {
    return tz_proto_open(parent, tz_proto_one(parent, name, number));
}

// Marks a field, and all inside it, as one that changes no result.
void tz_proto_ignore(tz_proto *message, const char *name, uint32_t number);
// Marks all inside a message as used or as unused.
void tz_proto_mark_all(tz_proto *message, bool used);

// Fails with the unused fields at any depth, suggesting names that were asked for. A misspelt
// field is the likely cause of any earlier failure, so it replaces that.
tazza_status tz_proto_check_used(tz_proto *message);

#endif
