#include "base/system.h"

void tz_block_release(tz_block *block) {
    tz_pages_free(block->data, block->bytes);
    *block = (tz_block){0};
}

tazza_status tz_block_reserve(tz_block *block, int64_t bytes) {
    if (block->data && block->bytes >= bytes)
        return TAZZA_OK;
    // What has grown once will grow again, and pages that stay untouched cost nothing.
    if (block->data && bytes < tz_physical_memory_bytes() / 2)
        bytes += bytes / 4;
    tz_block_release(block);
    TZ_TRY(tz_pages_new(&block->data, bytes));
    block->bytes = bytes;
    return TAZZA_OK;
}
