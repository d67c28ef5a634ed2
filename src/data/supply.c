#include "data/supply.h"

#include "base/random.h"

// These are no batch's number.
static const uint64_t SHUFFLING = UINT64_MAX - 1, SKIPPING = UINT64_MAX - 2;

static tazza_status next_record(tz_reader *reader, tz_arena *arena, tz_record *record) {
    TZ_TRY(tz_reader_next(reader, arena, record));
    return record->key.data ? TAZZA_OK : tz_reader_next(reader, arena, record);
}

static tazza_status list_keys(tz_supply *s) {
    for (tz_record record;;) {
        TZ_TRY(tz_reader_next(s->reader, NULL, &record));
        if (!record.key.data)
            return tz_arena_status(&s->arena);
        TZ_PUSH(&s->arena, s->keys,
                (tz_bytes){tz_arena_copy(&s->arena, record.key.data, record.key.size),
                           record.key.size});
    }
}

// Whole epochs are left out as soon as their length is known.
static tazza_status pass_records(tz_reader *reader, int64_t passed) {
    for (int64_t left = passed; left > 0; left--) {
        left = tz_reader_count(reader) ? left % tz_reader_count(reader) : left;
        if (left > 0)
            TZ_TRY(next_record(reader, NULL, &(tz_record){0}));
    }
    return TAZZA_OK;
}

tazza_status tz_supply_open(tz_supply *s, const tz_source *source, uint64_t key, int64_t passed) {
    s->source = source;
    s->key = tz_random_key(key, SHUFFLING);
    s->position =
        passed + tz_random_below(tz_random_key(key, SKIPPING), 0, (uint32_t)source->random_skip);
    if (source->kind == TZ_PICTURE_LIST)
        return tz_list_read(&s->arena, source->path, TZ_THEN_A_LABEL, &s->listing);
    TZ_TRY(tz_reader_open(&s->reader, source->path));
    return source->shuffle ? list_keys(s) : pass_records(s->reader, s->position);
}

void tz_supply_close(tz_supply *supply) {
    tz_reader_close(supply->reader);
    tz_block_release(&supply->order);
    tz_arena_free(&supply->arena);
}

tazza_status tz_supply_next(tz_supply *s, tz_arena *arena, tz_entry *entry) {
    *entry = (tz_entry){0};
    if (s->reader && !s->source->shuffle)
        return next_record(s->reader, arena, &entry->record);
    const int count = s->reader ? s->keys.count : s->listing.count;
    const int64_t epoch = s->position / count, place = s->position++ % count;
    if (s->source->shuffle && s->ordered_epochs != epoch + 1) {
        TZ_TRY(tz_block_reserve(&s->order, count * (int64_t)sizeof(int)));
        tz_random_order(tz_random_key(s->key, (uint64_t)epoch), s->order.data, count);
        s->ordered_epochs = epoch + 1;
    }
    const int64_t index = s->source->shuffle ? ((const int *)s->order.data)[place] : place;
    if (s->reader)
        return tz_reader_find(s->reader, arena, s->keys.items[index], &entry->record);
    entry->listed = &s->listing.items[index];
    return TAZZA_OK;
}
