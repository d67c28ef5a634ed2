#include "formats/mxnet/params.h"

#include <string.h>

#include "base/text.h"
#include "formats/npy.h"
#include "formats/numbers.h"

enum { DENSE, ROW_SPARSE, CSR, STORAGE_TYPES }; // each has so many arrays of indices
enum { FLOAT32 = 0, BOOLEAN = 7 };

// Reading past the end gives zeros, and is remembered.
typedef struct cursor {
    tz_bytes file;
    size_t at;
    bool overran;
} cursor;

static const uint8_t *take(cursor *c, uint64_t size) {
    c->overran |= c->at > c->file.size || size > c->file.size - c->at;
    c->at += c->overran ? 0 : size;
    return c->overran ? NULL : c->file.data + c->at - size;
}

static uint64_t take_number(cursor *c, size_t width) {
    uint64_t number = 0;
    const uint8_t *bytes = take(c, width);
    if (bytes)
        memcpy(&number, bytes, width);
    return number;
}

static tazza_status cursor_status(const cursor *c) {
    if (c->overran)
        return TZ_INVALID("the file is cut short, at %zu bytes", c->file.size);
    return TAZZA_OK;
}

// Some numbers as the file has them.
typedef struct block {
    tazza_shape shape;
    int64_t count;
    tz_number_format format;
    const uint8_t *data;
} block;

static tazza_status take_shape(cursor *c, uint64_t rank, size_t width, block *b) {
    if (rank > TAZZA_MAX_RANK)
        return TZ_INVALID("it has %u axes, and the limit is %d", (unsigned)rank, TAZZA_MAX_RANK);
    b->shape.rank = (int)rank;
    bool empty = false;
    for (int axis = 0; axis < b->shape.rank; axis++)
        empty |= (b->shape.dims[axis] = (int64_t)take_number(c, width)) == 0;
    TZ_TRY(cursor_status(c));
    if (!empty)
        TZ_TRY(tz_shape_check(&b->shape));
    b->count = empty ? 0 : tz_shape_count(&b->shape);
    return TAZZA_OK;
}

static tazza_status take_type(cursor *c, block *b, tz_number_kind *kind) {
    static const tz_number_format FORMATS[] = {
        {TZ_IEEE, 4},     {TZ_IEEE, 8},     {TZ_IEEE, 2},     {TZ_UNSIGNED, 1}, {TZ_SIGNED, 4},
        {TZ_SIGNED, 1},   {TZ_SIGNED, 8},   {TZ_UNSIGNED, 1}, {TZ_SIGNED, 2},   {TZ_UNSIGNED, 2},
        {TZ_UNSIGNED, 4}, {TZ_UNSIGNED, 8}, {TZ_BRAIN, 2}};
    const uint64_t type = take_number(c, 4);
    if (type >= TZ_COUNT(FORMATS))
        return TZ_INVALID("its type of numbers, %u, is unknown", (unsigned)type);
    b->format = FORMATS[type];
    *kind = type == BOOLEAN ? TZ_TRUTH : b->format.coding >= TZ_SIGNED ? TZ_WHOLE : TZ_REAL;
    return TAZZA_OK;
}

// -1 past its end.
static int64_t index_at(const block *indices, int64_t place) {
    const size_t width = indices->format.width;
    cursor c = {{indices->data, (size_t)indices->count * width}, (size_t)place * width};
    const int64_t index = (int64_t)take_number(&c, width);
    return c.overran ? -1 : index;
}

// Each stored row, or each stored element of a matrix, goes to its place.
static tazza_status spread(int storage, const block *blocks, const tz_tensor *dense) {
    const block *values = &blocks[0], *places = &blocks[storage];
    const int64_t rows = dense->shape.rank ? dense->shape.dims[0] : 0,
                  row_size = tz_row_size(dense);
    const int64_t run = storage == CSR ? 1 : row_size, end = storage == CSR ? row_size : rows;
    if (values->count != places->count * run)
        return TZ_INVALID("its indices do not match its values");
    for (int64_t i = 0, row = 0; i < places->count; i++) {
        while (storage == CSR && row < rows && index_at(&blocks[1], row + 1) <= i)
            row++;
        const int64_t place = index_at(places, i);
        if (place < 0 || place >= end || row == rows)
            return TZ_INVALID("an index is outside its shape, %s", TZ_SHAPE(&dense->shape));
        tz_decode_numbers(values->format, values->data + (size_t)(i * run) * values->format.width,
                          run, tz_floats(dense) + row * row_size + place * run);
    }
    return TAZZA_OK;
}

static tazza_status take_contents(tz_arena *arena, cursor *c, int storage, block *blocks,
                                  tz_mxnet_array *array) {
    take(c, 2 * sizeof(int32_t)); // the device
    TZ_TRY(take_type(c, &blocks[0], &array->kind));
    for (int i = 1; i <= storage; i++) {
        TZ_TRY(take_type(c, &blocks[i], &(tz_number_kind){0}));
        TZ_TRY(take_shape(c, take_number(c, 4), sizeof(int64_t), &blocks[i]));
    }
    for (int i = 0; i <= storage; i++)
        blocks[i].data = take(c, (uint64_t)blocks[i].count * blocks[i].format.width);
    TZ_TRY(cursor_status(c));
    if (tz_shape_check(&array->tensor.shape) != TAZZA_OK)
        return TAZZA_OK; // it is empty
    array->tensor.data = TZ_NEW(arena, float, tz_count(&array->tensor));
    TZ_TRY(tz_arena_status(arena));
    if (storage != DENSE)
        return spread(storage, blocks, &array->tensor);
    tz_decode_numbers(blocks[0].format, blocks[0].data, blocks[0].count, array->tensor.data);
    return TAZZA_OK;
}

static tazza_status take_array(tz_arena *arena, cursor *c, tz_mxnet_array *array) {
    const uint64_t magic = take_number(c, 4);
    const uint64_t version = magic >= TZ_MXNET_ARRAY_V1 ? magic - TZ_MXNET_ARRAY_V1 + 1 : 0;
    const uint64_t storage = version >= 2 ? take_number(c, 4) : DENSE;
    const bool is_void = storage == UINT32_MAX;
    if (version > 3 || (storage >= STORAGE_TYPES && !is_void))
        return TZ_INVALID("its version or its kind of storage is unknown");
    block blocks[STORAGE_TYPES] = {0}, whole = {0};
    if (storage != DENSE && !is_void)
        TZ_TRY(take_shape(c, take_number(c, 4), sizeof(int64_t), &blocks[0]));
    const uint64_t rank = version ? take_number(c, 4) : magic;
    if (rank == (version == 3 ? UINT32_MAX : 0) || is_void) // it has no value
        return cursor_status(c);
    TZ_TRY(take_shape(c, rank, version ? sizeof(int64_t) : sizeof(int32_t), &whole));
    array->tensor.shape = whole.shape;
    blocks[0] = storage == DENSE ? whole : blocks[0];
    return take_contents(arena, c, (int)storage, blocks, array);
}

static const char *take_text(tz_arena *arena, cursor *c, uint64_t length) {
    const uint8_t *text = take(c, length);
    return text ? tz_arena_text(arena, (const char *)text, length) : "";
}

static tazza_status parse_list(tz_arena *arena, cursor *c, tz_mxnet_arrays *arrays) {
    take(c, sizeof(uint64_t));
    for (uint64_t left = take_number(c, 8); left > 0; left--) {
        tz_mxnet_array array = {""};
        TZ_TRY(tz_error_in(take_array(arena, c, &array),
                           tz_arena_format(arena, "array %d", arrays->count)));
        TZ_PUSH(arena, *arrays, array);
        TZ_TRY(tz_arena_status(arena));
    }
    const uint64_t names = take_number(c, 8);
    if (names && names != (uint64_t)arrays->count)
        return TZ_INVALID("it does not have a name for each of its %d arrays", arrays->count);
    for (uint64_t i = 0; i < names; i++)
        arrays->items[i].name = take_text(arena, c, take_number(c, 8));
    return cursor_status(c);
}

static uint64_t field_at(cursor *c, size_t at, size_t width) {
    c->at = at;
    return take_number(c, width);
}

// One entry of a ZIP archive's directory, after which the cursor is at the next.
static tazza_status take_entry(tz_arena *arena, cursor *c, tz_mxnet_array *array) {
    enum { METHOD = 10, SIZE = 20, LENGTHS = 28, PLACE = 42, LOCAL_LENGTHS = 26 };
    const size_t entry = c->at;
    const uint64_t method = field_at(c, entry + METHOD, 2), size = field_at(c, entry + SIZE, 4);
    const uint64_t lengths = field_at(c, entry + LENGTHS, 6), place = field_at(c, entry + PLACE, 4);
    const char *name = take_text(arena, c, lengths & UINT16_MAX);
    const size_t next = c->at + (lengths >> 16 & UINT16_MAX) + (lengths >> 32);
    const uint64_t local_lengths = field_at(c, place + LOCAL_LENGTHS, 4);
    take(c, (local_lengths & UINT16_MAX) + (local_lengths >> 16));
    const tz_bytes contents = {take(c, size), size};
    c->at = next;
    TZ_TRY(cursor_status(c));
    if (method != 0)
        return TZ_UNSUPPORTED("'%s' is compressed, which MXNet's archives are not", name);
    if (tz_ends_with(name, "/format.npy") || !tz_ends_with(name, ".npy"))
        return TZ_UNSUPPORTED("'%s' is no dense array", name);
    array->name = tz_arena_text(arena, name, strlen(name) - strlen(".npy"));
    return tz_error_in(tz_npy_parse(arena, contents, &array->tensor), name);
}

static tazza_status parse_archive(tz_arena *arena, cursor *c, tz_mxnet_arrays *arrays) {
    enum { END_SIZE = 22, ENTRIES = 10, DIRECTORY = 16 };
    const size_t end = c->file.size - END_SIZE;
    if (c->file.size < END_SIZE || memcmp(c->file.data + end, "PK\5\6", 4) != 0)
        return TZ_INVALID("the archive is cut short");
    const uint64_t entries = field_at(c, end + ENTRIES, 2);
    c->at = field_at(c, end + DIRECTORY, 4);
    for (uint64_t i = 0; i < entries; i++) {
        tz_mxnet_array array = {0};
        TZ_TRY(take_entry(arena, c, &array));
        TZ_PUSH(arena, *arrays, array);
    }
    return tz_arena_status(arena);
}

tazza_status tz_mxnet_parse_params(tz_arena *arena, tz_bytes contents, tz_mxnet_arrays *arrays) {
    cursor c = {contents};
    if (contents.size >= 4 && memcmp(contents.data, "PK\3\4", 4) == 0)
        return parse_archive(arena, &c, arrays);
    if (take_number(&c, 8) != TZ_MXNET_LIST_MAGIC)
        return TZ_INVALID("it is no MXNet .params file");
    return parse_list(arena, &c, arrays);
}

typedef TZ_LIST(tz_bytes) pieces;

static void put_number(tz_arena *arena, pieces *file, uint64_t number, size_t width) {
    TZ_PUSH(arena, *file, (tz_bytes){tz_arena_copy(arena, &number, width), width});
}

static void put_array(tz_arena *arena, pieces *file, const tz_tensor *tensor) {
    enum { CPU = 1 };
    const tazza_shape *shape = tensor->shape.rank ? &tensor->shape : &(tazza_shape){1, {1}};
    put_number(arena, file, TZ_MXNET_ARRAY_V1 + 1, 4);
    put_number(arena, file, DENSE, 4);
    put_number(arena, file, (uint64_t)shape->rank, 4);
    for (int axis = 0; axis < shape->rank; axis++)
        put_number(arena, file, (uint64_t)shape->dims[axis], 8);
    put_number(arena, file, CPU, 8); // and its number
    put_number(arena, file, FLOAT32, 4);
    TZ_PUSH(arena, *file, (tz_bytes){tensor->data, (size_t)tz_bytes_of(tensor)});
}

tazza_status tz_mxnet_write_params(tz_arena *arena, tz_mxnet_arrays arrays, const char *path) {
    pieces file = {0};
    put_number(arena, &file, TZ_MXNET_LIST_MAGIC, 8);
    put_number(arena, &file, 0, 8);
    put_number(arena, &file, (uint64_t)arrays.count, 8);
    TZ_EACH (i, arrays)
        put_array(arena, &file, &arrays.items[i].tensor);
    put_number(arena, &file, (uint64_t)arrays.count, 8);
    TZ_EACH (i, arrays) {
        const char *name = arrays.items[i].name;
        put_number(arena, &file, strlen(name), 8);
        TZ_PUSH(arena, file, (tz_bytes){(const uint8_t *)name, strlen(name)});
    }
    TZ_TRY(tz_arena_status(arena));
    return tz_file_write(path, file.items, file.count);
}
