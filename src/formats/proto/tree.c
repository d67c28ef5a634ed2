#include "formats/proto/tree.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

tz_proto *tz_proto_new_file(tz_arena *arena, const char *path) {
    tz_proto *root = TZ_NEW(arena, tz_proto, 1);
    tz_proto_file *file = TZ_NEW(arena, tz_proto_file, 1);
    if (!root || !file)
        return NULL;
    *file = (tz_proto_file){.arena = arena, .path = tz_arena_text(arena, path, strlen(path))};
    root->file = file;
    return root;
}

tazza_status tz_proto_fail(tz_proto_file *file, int line, tazza_status status, const char *format,
                           ...) {
    if (file->status != TAZZA_OK)
        return file->status;
    va_list values;
    va_start(values, format);
    tz_error_set_va(format, values);
    va_end(values);
    tz_error_in(status, file->subject);
    if (line > 0)
        tz_error_set("%s:%d: %s", file->path, line, tz_error_message());
    else
        tz_error_in(status, file->path);
    file->status = status;
    return status;
}

static void parse_fields(tz_proto *message, tz_bytes rest) {
    tz_proto_file *file = message->file;
    while (rest.size > 0 && file->status == TAZZA_OK) {
        tz_proto_field field = {0};
        if (!tz_wire_take_field(&rest, &field.wire))
            tz_proto_fail(file, 0, TAZZA_ERROR_INVALID,
                          "the file is cut short, damaged, or not binary protobuf");
        else if (++file->fields > TZ_PROTO_MOST_FIELDS)
            tz_proto_fail(file, 0, TAZZA_ERROR_INVALID, "more than the limit of %d fields",
                          TZ_PROTO_MOST_FIELDS);
        else
            TZ_PUSH(file->arena, message->fields, field);
    }
    if (file->arena->exhausted)
        tz_proto_fail(file, 0, TAZZA_ERROR_MEMORY, "out of memory");
}

tazza_status tz_proto_parse_binary(tz_arena *arena, const char *path, tz_bytes bytes,
                                   tz_proto **root) {
    *root = tz_proto_new_file(arena, path);
    if (!*root)
        return TAZZA_ERROR_MEMORY;
    parse_fields(*root, bytes);
    return (*root)->file->status;
}

tazza_status tz_proto_read_binary(tz_arena *arena, const char *path, tz_proto **root) {
    tz_bytes bytes;
    TZ_TRY(tz_file_read(arena, path, TZ_WIRE_LIMIT, &bytes));
    return tz_proto_parse_binary(arena, path, bytes, root);
}

tz_proto_field *tz_proto_next(tz_proto *message, const char *name, uint32_t number,
                              tz_proto_field *previous) {
    if (!previous)
        TZ_PUSH(message->file->arena, message->asked, name);
    const int first = previous ? (int)(previous - message->fields.items) + 1 : 0;
    for (int i = first; i < message->fields.count; i++) {
        tz_proto_field *field = &message->fields.items[i];
        if (field->name ? tz_same_ignoring_case(field->name, name) : field->wire.number == number) {
            field->used = true;
            return field;
        }
    }
    return NULL;
}

tz_proto_field *tz_proto_find(tz_proto *message, const char *name) {
    TZ_EACH (i, message->fields)
        if (message->fields.items[i].name &&
            tz_same_ignoring_case(message->fields.items[i].name, name))
            return &message->fields.items[i];
    return NULL;
}

tz_proto_field *tz_proto_one(tz_proto *message, const char *name, uint32_t number) {
    tz_proto_field *last = NULL;
    TZ_PROTO_EACH (field, message, name, number) {
        if (last && field->name) // in binary the last one wins
            tz_proto_fail(message->file, field->line, TAZZA_ERROR_INVALID,
                          "'%s' is given twice; the first is on line %d", name, last->line);
        last = field;
    }
    return last;
}

tz_proto *tz_proto_open(tz_proto *parent, tz_proto_field *field) {
    if (field && field->message)
        return field->message;
    tz_proto_file *file = parent->file;
    tz_proto *message = TZ_NEW(file->arena, tz_proto, 1);
    if (!message) {
        tz_proto_fail(file, 0, TAZZA_ERROR_MEMORY, "out of memory");
        return parent; // anything will do, since the failure sticks
    }
    *message = (tz_proto){.file = file, .line = parent->line};
    if (field && field->name) {
        tz_proto_fail(file, field->line, TAZZA_ERROR_INVALID, "'%s' must be a block: %s { ... }",
                      field->name, field->name);
    } else if (field && field->wire.type != TZ_WIRE_BYTES) {
        tz_proto_fail(file, 0, TAZZA_ERROR_INVALID,
                      "field %u is not a message, so this is not the kind of file expected",
                      field->wire.number);
    } else if (field) {
        parse_fields(message, field->wire.bytes);
        field->message = message;
    }
    return message;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
void tz_proto_mark_all(tz_proto *message, bool used) {
    TZ_EACH (i, message->fields) {
        message->fields.items[i].used = used;
        if (message->fields.items[i].message)
            tz_proto_mark_all(message->fields.items[i].message, used);
    }
}

void tz_proto_ignore(tz_proto *message, const char *name, uint32_t number) {
    TZ_PROTO_EACH (field, message, name, number)
        if (field->message)
            tz_proto_mark_all(field->message, true);
}

typedef struct unknowns {
    tz_message text;
    int first_line;
} unknowns;

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
static void list_unused(const tz_proto *message, const char *inside, unknowns *found) {
    enum { LONGEST_LIST = 400 };
    const bool failed = message->file->status != TAZZA_OK;
    for (int i = 0; i < message->fields.count && found->text.length < LONGEST_LIST; i++) {
        const tz_proto_field *field = &message->fields.items[i];
        if (field->used && field->message)
            list_unused(field->message, field->name, found);
        if (field->used)
            continue;
        char number[16];
        snprintf(number, sizeof number, "%u", field->wire.number);
        tz_speller speller = {.typed = field->name ? field->name : number};
        TZ_EACH (j, message->asked)
            tz_speller_offer(&speller, message->asked.items[j]);
        if (failed && !speller.nearest)
            continue;
        found->first_line = found->text.length ? found->first_line : field->line;
        tz_message_add(&found->text, "%sunknown field '%s'%s%s%s", found->text.length ? "; " : "",
                       speller.typed, inside ? " in " : "", inside ? inside : "",
                       tz_speller_hint(&speller));
    }
}

tazza_status tz_proto_check_used(tz_proto *message) {
    unknowns found = {0};
    list_unused(message, NULL, &found);
    if (found.text.length) {
        message->file->status = TAZZA_OK;
        tz_proto_fail(message->file, found.first_line, TAZZA_ERROR_UNSUPPORTED, "%s",
                      found.text.text);
    }
    return message->file->status;
}
