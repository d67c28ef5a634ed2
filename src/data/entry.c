#include "data/entry.h"

#include <inttypes.h>

#include "base/text.h"

tazza_status tz_entry_blame(tazza_status status, const tz_entry *entry, const tz_source *source) {
    enum { LONGEST_SHOWN = 100 };
    if (status == TAZZA_OK)
        return status;
    if (entry->listed && source->kind == TZ_PICTURE_LIST)
        return tz_list_blame(status, source->path, entry->listed->line);
    if (entry->listed)
        return TZ_FAIL(status, "'%s' in '%s': %s", entry->listed->name, source->path,
                       tz_error_message());
    const tz_bytes key = entry->record.key;
    tz_message place = {0};
    tz_message_add(&place, "record '");
    for (size_t i = 0; i < key.size && i < LONGEST_SHOWN; i++) {
        if (key.data[i] >= ' ' && key.data[i] <= '~')
            tz_message_add(&place, "%c", key.data[i]);
        else
            tz_message_add(&place, "\\x%02X", key.data[i]);
    }
    tz_message_add(&place, "'");
    if (entry->record.offset >= 0)
        tz_message_add(&place, " at byte %" PRId64, entry->record.offset);
    tz_message_add(&place, " of '%s'", source->path);
    return tz_error_in(status, place.text);
}

tazza_status tz_entry_parse(tz_entry *e, const tz_source *source, tz_arena *lasting) {
    if (!e->listed)
        return tz_entry_blame(tz_example_parse(lasting, &e->record, &e->example), e, source);
    e->example = (tz_example){"picture files", true, true};
    return tz_example_label(lasting, e->listed->labels, e->listed->label_count, &e->example);
}

// A grey picture among coloured ones gets three channels. OpenCV turns a record's picture upright
// only when it is told how many to give.
static tazza_status decode(tz_entry *e, const tz_source *source, tz_image *image) {
    const int forced = source->transform.channels;
    const int channels = forced || source->record.dims[0] != 3 ? forced : 3;
    if (e->listed) {
        const char *name = e->listed->name;
        const char *path = source->kind == TZ_CLASS_FOLDERS
                               ? tz_path_under(&e->arena, source->path, name)
                               : tz_list_locate(&e->arena, source->root, name);
        return tz_image_read(&e->arena, path, channels, image);
    }
    TZ_TRY(tz_image_decode(&e->arena, e->example.file, channels, image));
    return forced ? tz_image_turn_upright(&e->arena, e->example.file, image) : TAZZA_OK;
}

static tazza_status shape(tz_entry *e, const tz_source *source) {
    const tz_transform *t = &source->transform;
    tz_sample *sample = &e->example.sample;
    if (e->example.is_encoded) {
        tz_image image;
        TZ_TRY(decode(e, source, &image));
        *sample = tz_sample_of_image(&image);
    } else if (t->converts_raw) {
        TZ_TRY(tz_sample_convert(&e->arena, t->channels, sample));
    }
    return tz_sample_fit(&e->arena, t, 0, sample);
}

tazza_status tz_entry_load(tz_entry *entry, const tz_source *source, tz_arena *lasting) {
    TZ_TRY(tz_entry_parse(entry, source, lasting));
    return entry->example.is_image ? tz_entry_blame(shape(entry, source), entry, source) : TAZZA_OK;
}
