#include "formats/proto/edit.h"

#include <string.h>

#include "base/system.h"
#include "base/text.h"

void tz_proto_add_field(tz_proto *message, const char *name, tz_proto_field field) {
    field.name = name;
    field.used = false;
    TZ_PUSH(message->file->arena, message->fields, field);
}

void tz_field_set_text(tz_proto_field *field, const char *text) {
    field->wire.bytes = (tz_bytes){(const uint8_t *)text, strlen(text)};
}

void tz_proto_add_text(tz_proto *message, const char *name, const char *text) {
    tz_proto_field field = {.line = message->line};
    tz_field_set_text(&field, text);
    tz_proto_add_field(message, name, field);
}

tz_proto *tz_proto_add_block(tz_proto *message, const char *name) {
    tz_proto *block = tz_proto_open(message, NULL);
    if (block != message)
        tz_proto_add_field(message, name,
                           (tz_proto_field){.message = block, .line = message->line});
    return block;
}

tz_proto *tz_proto_block_of(tz_proto *message, const char *name) {
    tz_proto_field *field = tz_proto_find(message, name);
    return field ? tz_proto_open(message, field) : tz_proto_add_block(message, name);
}

static bool is_bare(const tz_proto_field *field, const char *const *strings) {
    for (; *strings; strings++)
        if (strcmp(field->name, *strings) == 0)
            return false;
    const char *text = (const char *)field->wire.bytes.data;
    char *end = NULL;
    tz_parse_double(text, &end);
    return *text && ((end != text && !end[*end == 'f']) ||
                     !text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] ||
                     tz_same_ignoring_case(text, "true") || tz_same_ignoring_case(text, "false"));
}

static void print(tz_wire_writer *out, const char *text, size_t size) {
    TZ_PUSH(out->arena, out->pieces, (tz_bytes){(const uint8_t *)text, size});
}

#define PRINT(out, ...)                                                                            \
    do {                                                                                           \
        const char *printed = tz_arena_format((out)->arena, __VA_ARGS__);                          \
        print(out, printed, strlen(printed));                                                      \
    } while (0)

static void print_escaped(tz_wire_writer *out, const char *text) {
    for (size_t plain = 0; *text; text += plain + (text[plain] != 0)) {
        plain = strcspn(text, "\"\\\n\r");
        print(out, text, plain);
        if (text[plain])
            PRINT(out, "\\%03o", (unsigned)text[plain]);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by TZ_PROTO_MOST_DEPTH
static void print_fields(tz_wire_writer *out, const tz_proto *message, const char *const *strings,
                         int indent) {
    TZ_EACH (i, message->fields) {
        const tz_proto_field *field = &message->fields.items[i];
        if (field->message) {
            PRINT(out, "%*s%s {\n", indent, "", field->name);
            print_fields(out, field->message, strings, indent + 2);
            PRINT(out, "%*s}\n", indent, "");
            continue;
        }
        const char *quote = is_bare(field, strings) ? "" : "\"";
        PRINT(out, "%*s%s: %s", indent, "", field->name, quote);
        print_escaped(out, (const char *)field->wire.bytes.data);
        PRINT(out, "%s\n", quote);
    }
}

tazza_status tz_proto_save_text(const tz_proto *root, const char *const *strings,
                                const char *path) {
    tz_arena arena = {0};
    tz_wire_writer out = {&arena};
    print_fields(&out, root, strings, 0);
    const tazza_status status = tz_wire_save(&out, path);
    tz_arena_free(&arena);
    return status;
}
