// Changing a tree that was read from text, and printing it. Failures show in the file's arena.
#ifndef TAZZA_FORMATS_PROTO_EDIT_H
#define TAZZA_FORMATS_PROTO_EDIT_H

#include "formats/proto/tree.h"

// Names and texts are borrowed.
void tz_proto_add_field(tz_proto *message, const char *name, tz_proto_field field);
void tz_proto_add_text(tz_proto *message, const char *name, const char *text);
void tz_field_set_text(tz_proto_field *field, const char *text);
tz_proto *tz_proto_add_block(tz_proto *message, const char *name);
// The first of that name, or a new one.
tz_proto *tz_proto_block_of(tz_proto *message, const char *name);

// The tree does not know which values were strings. Numbers, truth values and words in capitals are
// printed bare, except in the fields that `strings` names, which ends with NULL.
tazza_status tz_proto_save_text(const tz_proto *root, const char *const *strings, const char *path);

#endif
