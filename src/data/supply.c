#include "data/supply.h"

#include <inttypes.h>
#include <math.h>

#include "base/random.h"

// These are no batch's number.
static const uint64_t SHUFFLING = UINT64_MAX - 1, SKIPPING = UINT64_MAX - 2;

tazza_status tz_supply_open(tz_supply *s, const tz_source *source, const tz_notes *notes) {
    s->source = source;
    s->classes = source->classes;
    if (source->kind == TZ_PICTURE_LIST)
        return tz_list_read(&s->arena, source->path, TZ_THEN_A_LABEL, &s->listing);
    if (source->kind == TZ_CLASS_FOLDERS)
        return tz_list_classes(&s->arena, source->path, notes, &s->classes, &s->listing);
    return tz_reader_open(&s->reader, source->path);
}

void tz_supply_close(tz_supply *supply) {
    tz_reader_close(supply->reader);
    tz_block_release(&supply->order);
    tz_arena_free(&supply->arena);
}

tazza_status tz_split_count(const tz_source *source, int64_t total, int64_t *count) {
    const tz_split_off *split = &source->split;
    const int64_t held = tz_max(llround((double)split->share * (double)total), split->share > 0);
    *count = split->is_held_out ? held : total - held;
    if (held >= total || *count < 1)
        return TZ_INVALID("holding out %g of the %" PRId64 " samples in '%s' leaves none",
                          (double)split->share, total, source->path);
    return TAZZA_OK;
}

// Keeps the members in the source's own order, in which it is fastest to read.
static tazza_status choose_members(tz_supply *s) {
    const tz_split_off *split = &s->source->split;
    int64_t count = 0;
    TZ_TRY(tz_split_count(s->source, s->count, &count));
    s->members = TZ_NEW(&s->arena, int, s->count);
    TZ_TRY(tz_arena_status(&s->arena));
    tz_random_order(split->seed, s->members, s->count);
    const int total = s->count;
    s->count = 0;
    for (int i = 0; i < total; i++)
        if (split->is_held_out ? s->members[i] < count : s->members[i] >= total - count)
            s->members[s->count++] = i;
    return TAZZA_OK;
}

tazza_status tz_supply_start(tz_supply *s, uint64_t key, int64_t batches) {
    const tz_source *source = s->source;
    const bool is_split = source->split.share != 0 || source->split.is_held_out;
    s->key = tz_random_key(key, SHUFFLING);
    s->position = tz_min(tz_size_product(batches, source->batch), INT64_MAX / 2) +
                  tz_random_below(tz_random_key(key, SKIPPING), 0, (uint32_t)source->random_skip);
    if (s->reader && !source->shuffle && !source->whole_epochs && !is_split)
        return tz_reader_skip(s->reader, s->position);
    if (s->reader)
        TZ_TRY(tz_reader_index(s->reader));
    s->count = s->reader ? (int)tz_reader_count(s->reader) : s->listing.count;
    if (is_split)
        TZ_TRY(choose_members(s));
    if (source->whole_epochs) {
        const int64_t each = tz_ceil_div(s->count, source->batch);
        s->position = tz_min(tz_size_product(batches / each, s->count), INT64_MAX / 2) +
                      batches % each * source->batch;
    }
    return TAZZA_OK;
}

int tz_supply_batch(const tz_supply *s) {
    const int batch = s->source->batch;
    return s->source->whole_epochs ? (int)tz_min(batch, s->count - s->position % s->count) : batch;
}

tazza_status tz_supply_next(tz_supply *s, tz_arena *arena, tz_entry *entry) {
    *entry = (tz_entry){0};
    if (s->count == 0) {
        TZ_TRY(tz_reader_next(s->reader, arena, &entry->record));
        return entry->record.key.data ? TAZZA_OK : tz_reader_next(s->reader, arena, &entry->record);
    }
    const int64_t epoch = s->position / s->count, place = s->position++ % s->count;
    if (s->source->shuffle && s->ordered_epochs != epoch + 1) {
        TZ_TRY(tz_block_reserve(&s->order, s->count * (int64_t)sizeof(int)));
        tz_random_order(tz_random_key(s->key, (uint64_t)epoch), s->order.data, s->count);
        s->ordered_epochs = epoch + 1;
    }
    const int64_t member = s->source->shuffle ? ((const int *)s->order.data)[place] : place;
    const int64_t index = s->members ? s->members[member] : member;
    if (s->reader)
        return tz_reader_at(s->reader, arena, index, &entry->record);
    entry->listed = &s->listing.items[index];
    return TAZZA_OK;
}
