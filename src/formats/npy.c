#include "formats/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/numbers.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof MAGIC - 1, HEADER_ALIGNMENT = 64 };

typedef struct header {
    char kind; // b, i, u or f
    int width;
    bool big_endian, column_major;
    tazza_shape shape;
} header;

bool tz_is_npy(tz_bytes contents) {
    return contents.size >= MAGIC_SIZE && memcmp(contents.data, MAGIC, MAGIC_SIZE) == 0;
}

// The text after `key` and its colon in the header's dictionary, or "".
static const char *entry(const char *dictionary, const char *key) {
    const char *at = strstr(dictionary, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static tazza_status parse_shape(const char *text, tazza_shape *shape) {
    if (*text++ != '(')
        return TZ_INVALID("the .npy header has no shape");
    for (shape->rank = 0; *(text += strspn(text, " ,L")) != ')'; shape->rank++) {
        char *end = NULL;
        const int64_t size = strtoll(text, &end, 10);
        if (end == text)
            return TZ_INVALID("the .npy header's shape is damaged");
        if (shape->rank < TAZZA_MAX_RANK)
            shape->dims[shape->rank] = size;
        text = end;
    }
    return tz_shape_check(shape);
}

static tazza_status parse_header(const char *dictionary, header *h) {
    const char *type = entry(dictionary, "descr");
    if (*type && strchr("<>|=", *type) && type[1] && strchr("biuf", type[1])) {
        h->big_endian = *type == '>';
        h->kind = type[1];
        h->width = (int)tz_min(strtol(type + 2, NULL, 10), 16);
    }
    if ((h->width != 1 || h->kind == 'f') && h->width != 2 && h->width != 4 && h->width != 8)
        return TZ_UNSUPPORTED("the array's type '%.*s' is not a real number of up to 64 bits",
                              (int)strcspn(type, "'\""), type);
    h->column_major = strncmp(entry(dictionary, "fortran_order"), "True", 4) == 0;
    return parse_shape(entry(dictionary, "shape"), &h->shape);
}

static float element(const header *h, const uint8_t *bytes) {
    uint64_t bits = 0;
    for (int i = 0; i < h->width; i++)
        bits = bits << 8 | bytes[h->big_endian ? i : h->width - 1 - i];
    const tz_number_format format = {h->kind == 'f'   ? TZ_IEEE
                                     : h->kind == 'i' ? TZ_SIGNED
                                                      : TZ_UNSIGNED,
                                     (size_t)h->width};
    float number = 0;
    tz_decode_numbers(format, &bits, 1, &number);
    return number;
}

static int64_t column_major_place(const tazza_shape *shape, int64_t index) {
    int64_t place = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        place = place * shape->dims[axis] + index % shape->dims[axis];
        index /= shape->dims[axis];
    }
    return place;
}

tazza_status tz_npy_parse(tz_arena *arena, tz_bytes contents, tz_tensor *tensor) {
    if (!tz_is_npy(contents) || contents.size < MAGIC_SIZE + 6)
        return TZ_INVALID("not a .npy file");
    const size_t length_bytes = contents.data[MAGIC_SIZE] == 1 ? 2 : 4;
    const size_t header_start = MAGIC_SIZE + 2 + length_bytes;
    uint32_t length = 0;
    memcpy(&length, contents.data + MAGIC_SIZE + 2, length_bytes);
    if (length > contents.size - header_start)
        return TZ_INVALID("the .npy file ends inside its header");
    header h = {0};
    TZ_TRY(
        parse_header(tz_arena_text(arena, (const char *)contents.data + header_start, length), &h));

    const uint8_t *bytes = contents.data + header_start + length;
    const int64_t count = tz_shape_count(&h.shape);
    const size_t present = contents.size - header_start - length;
    if ((uint64_t)(count * h.width) > present)
        return TZ_INVALID("the .npy file is cut short: %s needs %" PRId64 " bytes, and it has %zu",
                          TZ_SHAPE(&h.shape), count * h.width, present);
    float *values = TZ_NEW(arena, float, count);
    if (!values)
        return TAZZA_ERROR_MEMORY;
    if (h.kind == 'f' && h.width == 4 && !h.big_endian && !h.column_major)
        memcpy(values, bytes, (size_t)count * sizeof(float));
    else
        for (int64_t i = 0; i < count; i++)
            values[i] = element(&h, bytes + (h.column_major ? column_major_place(&h.shape, i) : i) *
                                                h.width);
    *tensor = (tz_tensor){.shape = h.shape, .data = values};
    return TAZZA_OK;
}

tazza_status tz_npy_write(const char *path, const tazza_shape *shape, const float *data) {
    enum { PREFIX_SIZE = MAGIC_SIZE + 4 };
    tz_message text = {0};
    tz_message_add(&text, "{'descr': '<f4', 'fortran_order': False, 'shape': (");
    for (int axis = 0; axis < shape->rank; axis++)
        tz_message_add(&text, "%" PRId64 ", ", shape->dims[axis]);
    tz_message_add(&text, ")}");
    const int64_t used = PREFIX_SIZE + (int64_t)text.length + 1;
    tz_message_add(&text, "%*s\n", (int)(tz_round_up(used, HEADER_ALIGNMENT) - used), "");
    const uint8_t version_and_length[] = {1, 0, (uint8_t)text.length, (uint8_t)(text.length >> 8)};
    const tz_bytes pieces[] = {
        {(const uint8_t *)MAGIC, MAGIC_SIZE},
        {version_and_length, sizeof version_and_length},
        {(const uint8_t *)text.text, text.length},
        {(const uint8_t *)data, (size_t)tz_shape_count(shape) * sizeof(float)}};
    return tz_file_write(path, pieces, TZ_COUNT(pieces));
}
