// A record is cut wherever it holds the mark that starts each part, and that mark is left out.
#include "formats/mxnet/recordio.h"

#include <string.h>

enum { WORD = 4, LENGTH_BITS = 29, LONGEST = (1 << LENGTH_BITS) - 1 };
enum { WHOLE, FIRST, MIDDLE, LAST };
static const uint32_t MARK = 0xCED7230A;

typedef struct part_header {
    uint32_t mark, kind_and_length;
} part_header;

static size_t padded(size_t size) {
    return (size + WORD - 1) / WORD * WORD;
}

bool tz_is_recordio(tz_bytes start) {
    return start.size >= WORD && memcmp(start.data, &MARK, WORD) == 0;
}

// Gives the joined size, and joins the parts unless `target` is NULL.
static tazza_status walk_parts(tz_bytes file, size_t *offset, uint8_t *target, size_t *size) {
    *size = 0;
    for (bool first = true, more = true; more; first = false) {
        part_header header = {MARK, first ? WHOLE : (uint32_t)LAST << LENGTH_BITS};
        if (*offset <= file.size && file.size - *offset >= sizeof header)
            memcpy(&header, file.data + *offset, sizeof header);
        const uint32_t kind = header.kind_and_length >> LENGTH_BITS;
        const size_t length = header.kind_and_length & LONGEST;
        if (header.mark != MARK || kind > LAST || first != (kind <= FIRST))
            return TZ_INVALID(first ? "no record starts there" : "a part of it is missing");
        if (*offset + sizeof header + padded(length) > file.size)
            return TZ_INVALID("it is cut short: the file ends at byte %zu", file.size);
        more = kind == FIRST || kind == MIDDLE;
        if (target)
            memcpy(target + *size, file.data + *offset + sizeof header, length);
        if (target && more)
            memcpy(target + *size + length, &MARK, WORD);
        *size += length + (more ? WORD : 0);
        *offset += sizeof header + padded(length);
    }
    return TAZZA_OK;
}

tazza_status tz_recordio_take(tz_arena *arena, tz_bytes file, size_t *offset, tz_bytes *record) {
    size_t start = *offset;
    TZ_TRY(walk_parts(file, offset, NULL, &record->size));
    record->data = file.data + start + sizeof(part_header);
    if (*offset - start == sizeof(part_header) + padded(record->size))
        return TAZZA_OK;
    uint8_t *joined = TZ_NEW(arena, uint8_t, record->size);
    record->data = joined;
    return joined ? walk_parts(file, &start, joined, &record->size) : TAZZA_ERROR_MEMORY;
}

// Where the part that starts at `start` ends.
static size_t part_end(tz_bytes record, size_t start) {
    for (size_t at = start; at + WORD <= record.size; at += WORD)
        if (memcmp(record.data + at, &MARK, WORD) == 0)
            return at;
    return record.size;
}

tazza_status tz_recordio_frame(tz_arena *arena, tz_bytes record, tz_bytes *framed) {
    if (record.size > LONGEST)
        return TZ_INVALID("a record of RecordIO must be smaller than 512 MiB");
    size_t size = sizeof(part_header) + padded(record.size);
    for (size_t end = part_end(record, 0); end < record.size; end = part_end(record, end + WORD))
        size += sizeof(part_header) - WORD;
    uint8_t *target = TZ_NEW(arena, uint8_t, size);
    *framed = (tz_bytes){target, size};
    for (size_t start = 0, end = 0; target && start <= record.size; start = end + WORD) {
        end = part_end(record, start);
        const uint32_t kind = end < record.size ? (start ? MIDDLE : FIRST) : start ? LAST : WHOLE;
        const part_header header = {MARK, kind << LENGTH_BITS | (uint32_t)(end - start)};
        memcpy(target, &header, sizeof header);
        memcpy(target + sizeof header, record.data + start, end - start);
        target += sizeof header + end - start;
    }
    return tz_arena_status(arena);
}

typedef struct image_header {
    uint32_t label_count; // of those that follow; 0 if there is just this one
    float label;
    uint64_t id, second_id;
} image_header;

tazza_status tz_image_record_parse(tz_arena *arena, tz_bytes record, tz_image_record *image) {
    image_header header = {0};
    if (record.size >= sizeof header)
        memcpy(&header, record.data, sizeof header);
    const size_t row = header.label_count * sizeof(float), start = sizeof header + row;
    if (start > record.size)
        return TZ_INVALID("it is not one of MXNet's records of a picture");
    *image = (tz_image_record){header.id,
                               row ? tz_arena_copy(arena, record.data + sizeof header, row)
                                   : tz_arena_copy(arena, &header.label, sizeof header.label),
                               row ? (int)header.label_count : 1,
                               {record.data + start, record.size - start}};
    return tz_arena_status(arena);
}

tazza_status tz_image_record_serialise(tz_arena *arena, const tz_image_record *image,
                                       tz_bytes *record) {
    const bool single = image->label_count == 1;
    const image_header header = {single ? 0 : (uint32_t)image->label_count,
                                 single ? image->labels[0] : 0, image->id};
    const size_t row = header.label_count * sizeof(float);
    const size_t size = sizeof header + row + image->picture.size;
    uint8_t *target = TZ_NEW(arena, uint8_t, size);
    if (!target)
        return TAZZA_ERROR_MEMORY;
    memcpy(target, &header, sizeof header);
    memcpy(target + sizeof header, image->labels, row);
    memcpy(target + sizeof header + row, image->picture.data, image->picture.size);
    *record = (tz_bytes){target, size};
    return TAZZA_OK;
}
