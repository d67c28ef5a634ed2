#include "formats/caffe2/minidb.h"

#include <string.h>

bool tz_is_minidb(tz_bytes start) {
    enum { LONGEST_KEY = 2048, FIRST_FIELD = 1 << 3 };
    tz_minidb_header header;
    if (start.size < sizeof header)
        return false;
    memcpy(&header, start.data, sizeof header);
    if (header.key_size < 1 || header.key_size > LONGEST_KEY || header.value_size < 1)
        return false;
    // Its values are protobuf messages.
    const size_t value = sizeof header + (size_t)header.key_size;
    return value < start.size && start.data[value] >= FIRST_FIELD;
}

tazza_status tz_minidb_take(tz_bytes file, size_t *offset, tz_bytes *key, tz_bytes *value) {
    const size_t left = file.size - *offset;
    tz_minidb_header header = {1, 1};
    if (left >= sizeof header)
        memcpy(&header, file.data + *offset, sizeof header);
    if (header.key_size < 1 || header.value_size < 1)
        return TZ_INVALID("the record at byte %zu is damaged", *offset);
    const size_t size = sizeof header + (size_t)header.key_size + (size_t)header.value_size;
    if (size > left)
        return TZ_INVALID("the record at byte %zu is cut short: the file ends at byte %zu", *offset,
                          file.size);
    *key = (tz_bytes){file.data + *offset + sizeof header, (size_t)header.key_size};
    *value = (tz_bytes){key->data + key->size, (size_t)header.value_size};
    *offset += size;
    return TAZZA_OK;
}
