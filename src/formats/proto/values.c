#include "formats/proto/values.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/text.h"
#include "formats/numbers.h"

static const char *text_of(const tz_proto_field *field) {
    return field->message ? "{ ... }" : (const char *)field->wire.bytes.data;
}

static void reject(tz_proto *message, const tz_proto_field *field, const char *wanted) {
    if (field->name)
        tz_proto_fail(message->file, field->line, TAZZA_ERROR_INVALID, "'%s' must be %s, not '%s'",
                      field->name, wanted, text_of(field));
    else
        tz_proto_fail(message->file, 0, TAZZA_ERROR_INVALID,
                      "field %u is not %s, so the file is damaged or not the kind expected",
                      field->wire.number, wanted);
}

static bool parse_integer(const tz_proto_field *field, int64_t *value) {
    if (!field->name) {
        *value = (int64_t)field->wire.varint;
        return field->wire.type == TZ_WIRE_VARINT;
    }
    char *end = NULL;
    errno = 0;
    *value = strtoll(text_of(field), &end, 0);
    return errno == 0 && end != text_of(field) && *end == '\0';
}

int64_t tz_field_integer(tz_proto *message, const tz_proto_field *field, int64_t fallback,
                         int64_t lowest, int64_t highest) {
    int64_t value = fallback;
    if (!field || (parse_integer(field, &value) && value >= lowest && value <= highest))
        return value;
    const char *wanted = "a whole number";
    if (value < lowest || value > highest)
        wanted =
            tz_arena_format(message->file->arena, "a whole number of at %s %" PRId64,
                            value < lowest ? "least" : "most", value < lowest ? lowest : highest);
    reject(message, field, wanted);
    return fallback;
}

float tz_field_float(tz_proto *message, const tz_proto_field *field, float fallback) {
    if (!field)
        return fallback;
    float value = fallback;
    if (field->name) {
        char *end = NULL;
        const double parsed = tz_parse_double(text_of(field), &end);
        if (end != text_of(field) && (!*end || tz_same_ignoring_case(end, "f")) && !isnan(parsed))
            return fabs(parsed) > FLT_MAX ? copysignf(INFINITY, parsed < 0 ? -1 : 1)
                                          : (float)parsed;
    } else if (field->wire.type == TZ_WIRE_FIXED32) {
        memcpy(&value, field->wire.bytes.data, sizeof value);
        return value;
    }
    reject(message, field, "a number");
    return fallback;
}

bool tz_field_bool(tz_proto *message, const tz_proto_field *field, bool fallback) {
    static const char *const spellings[] = {"false", "true", "f", "t", "0", "1"};
    if (!field || !field->name)
        return tz_field_integer(message, field, fallback, 0, 1);
    for (int i = 0; i < TZ_COUNT(spellings); i++)
        if (tz_same_ignoring_case(text_of(field), spellings[i]))
            return i % 2;
    reject(message, field, "true or false");
    return fallback;
}

const char *tz_field_string(tz_proto *message, const tz_proto_field *field, const char *fallback) {
    if (!field)
        return fallback;
    if (field->name ? field->message != NULL : field->wire.type != TZ_WIRE_BYTES) {
        reject(message, field, "a string");
        return fallback ? fallback : "";
    }
    if (field->has_stray_backslash)
        tz_proto_fail(message->file, field->line, TAZZA_ERROR_INVALID,
                      "a backslash in a string starts an escape; for itself write \\\\");
    const tz_bytes text = field->wire.bytes;
    return field->name ? text_of(field)
                       : tz_arena_text(message->file->arena, (const char *)text.data, text.size);
}

const char *tz_field_path(tz_proto *message, const tz_proto_field *field, const char *fallback) {
    if (!field)
        return fallback;
    return tz_path_local(message->file->arena,
                         field->spelling ? field->spelling : tz_field_string(message, field, ""));
}

int tz_field_choice(tz_proto *message, const tz_proto_field *field, const char *const *names,
                    int fallback) {
    int count = 0, chosen = fallback;
    while (names[count])
        count++;
    int64_t number = 0;
    if (!field || parse_integer(field, &number))
        return (int)tz_field_integer(message, field, fallback, 0, count - 1);
    const char *typed = tz_field_string(message, field, "");
    if (message->file->status == TAZZA_OK &&
        tz_choose(field->name ? field->name : "value", typed, names, &chosen) != TAZZA_OK)
        tz_proto_fail(message->file, field->line, TAZZA_ERROR_INVALID, "%s", tz_error_message());
    return chosen;
}

tz_integers tz_proto_integers(tz_proto *message, const char *name, uint32_t number, int64_t lowest,
                              int64_t highest) {
    tz_integers all = {0};
    tz_arena *arena = message->file->arena;
    TZ_PROTO_EACH (field, message, name, number) {
        if (field->name || field->wire.type != TZ_WIRE_BYTES) {
            TZ_PUSH(arena, all, tz_field_integer(message, field, lowest, lowest, highest));
            continue;
        }
        tz_proto_field one = {.wire.number = number};
        for (tz_bytes rest = field->wire.bytes; rest.size > 0;) {
            if (!tz_wire_take_varint(&rest, &one.wire.varint) ||
                all.count == TZ_PROTO_MOST_FIELDS) {
                reject(message, field, "a list of whole numbers");
                break;
            }
            TZ_PUSH(arena, all, tz_field_integer(message, &one, lowest, lowest, highest));
        }
    }
    return all;
}

tz_names tz_proto_strings(tz_proto *message, const char *name, uint32_t number) {
    tz_names all = {0};
    TZ_PROTO_EACH (field, message, name, number)
        TZ_PUSH(message->file->arena, all, tz_field_string(message, field, ""));
    return all;
}

int64_t tz_proto_copy_floats(tz_proto *message, const char *name, uint32_t number, size_t width,
                             float *target) {
    int64_t count = 0;
    TZ_PROTO_EACH (field, message, name, number) {
        if (field->name) {
            const float value = tz_field_float(message, field, 0);
            if (target)
                target[count] = value;
            count++;
        } else if (field->wire.type == TZ_WIRE_VARINT || field->wire.bytes.size % width != 0) {
            reject(message, field, "a list of numbers");
        } else {
            if (target)
                tz_decode_numbers((tz_number_format){TZ_IEEE, width}, field->wire.bytes.data,
                                  (int64_t)(field->wire.bytes.size / width), target + count);
            count += (int64_t)(field->wire.bytes.size / width);
        }
    }
    return count;
}

tz_float_array tz_proto_floats(tz_proto *message, const char *name, uint32_t number) {
    const int64_t count = tz_proto_copy_floats(message, name, number, sizeof(float), NULL);
    float *items = TZ_NEW(message->file->arena, float, count);
    if (!items)
        return (tz_float_array){0};
    return (tz_float_array){items,
                            tz_proto_copy_floats(message, name, number, sizeof(float), items)};
}
