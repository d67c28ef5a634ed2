#include "data/entry.h"

#include "base/text.h"

tazza_status tz_entry_blame(tazza_status status, const tz_entry *entry, const tz_source *source) {
    enum { LONGEST_SHOWN = 100 };
    if (status == TAZZA_OK || entry->listed)
        return tz_list_blame(status, source->path, entry->listed ? entry->listed->line : 0);
    const tz_bytes key = entry->record.key;
    tz_message place = {0};
    tz_message_add(&place, "record '");
    for (size_t i = 0; i < key.size && i < LONGEST_SHOWN; i++) {
        if (key.data[i] >= ' ' && key.data[i] <= '~')
            tz_message_add(&place, "%c", key.data[i]);
        else
            tz_message_add(&place, "\\x%02X", key.data[i]);
    }
    tz_message_add(&place, "' of '%s'", source->path);
    return tz_error_in(status, place.text);
}

static tazza_status load_file(tz_entry *e, const tz_source *source) {
    const tz_transform *t = &source->transform;
    tz_image image;
    TZ_TRY(tz_image_read(&e->arena, tz_list_locate(&e->arena, source->root, e->listed->name),
                         t->channels, &image));
    TZ_TRY(tz_image_fit(&e->arena, t->size[0], t->size[1], &image));
    e->sample = tz_sample_of_image(&image);
    e->label = e->listed->label;
    e->encoded = true;
    return TAZZA_OK;
}

static tazza_status load_record(tz_entry *e, const tz_source *source, tz_arena *lasting) {
    tz_datum datum;
    TZ_TRY(tz_datum_parse(lasting, e->record.value, &datum));
    e->label = datum.label;
    e->transcript = datum.transcript;
    e->encoded = datum.encoded;
    if (!datum.encoded) {
        const tazza_shape shape = {3, {datum.channels, datum.height, datum.width}};
        e->sample =
            tz_sample_of_planes(&shape, datum.floats ? NULL : datum.bytes.data, datum.floats);
        return TAZZA_OK;
    }
    // A grey picture among coloured ones gets three channels. OpenCV turns a picture upright only
    // when it is told how many to give.
    const int forced = source->transform.channels;
    tz_image image;
    TZ_TRY(tz_image_decode(&e->arena, datum.bytes,
                           forced || source->record.dims[0] != 3 ? forced : 3, &image));
    if (forced)
        TZ_TRY(tz_image_turn_upright(&e->arena, datum.bytes, &image));
    e->sample = tz_sample_of_image(&image);
    return TAZZA_OK;
}

tazza_status tz_entry_load(tz_entry *entry, const tz_source *source, tz_arena *lasting) {
    return tz_entry_blame(entry->listed ? load_file(entry, source)
                                        : load_record(entry, source, lasting),
                          entry, source);
}
