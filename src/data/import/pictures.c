// Databases from lists of pictures with labels or transcripts, and from folders of classes.
#include <string.h>

#include "base/map.h"
#include "base/random.h"
#include "base/text.h"
#include "data/import/alphabet.h"
#include "data/import/import.h"
#include "data/list.h"
#include "data/picture/image.h"

typedef struct pictures {
    tz_arena arena;
    const tazza_picture_import *options;
    const tz_notes *notes;
    const char *root;
    tz_listing listing;
    tz_transcript *transcripts; // beside the listing, or NULL
    tz_names classes;           // of folders
    int *order;
    tazza_shape first; // the size of the first picture
    bool noted_sizes;
} pictures;

static tazza_status read_list(pictures *p) {
    const tazza_picture_import *o = p->options;
    const bool transcribed = o->transcripts || o->alphabet;
    tz_alphabet alphabet = {0};
    if (o->alphabet)
        TZ_TRY(tz_alphabet_read(&p->arena, o->alphabet, &alphabet));
    TZ_TRY(tz_list_read(&p->arena, o->list, transcribed ? TZ_THEN_ANYTHING : TZ_THEN_A_LABEL,
                        &p->listing));
    if (transcribed && p->listing.items[0].index >= 0)
        return TZ_INVALID("'%s' is a list of MXNet's, which has labels and no transcripts",
                          o->list);
    p->root = *o->root ? o->root : tz_list_root(&p->arena, o->list, p->listing.items[0].name);
    p->transcripts = transcribed ? TZ_NEW(&p->arena, tz_transcript, p->listing.count) : NULL;
    for (int i = 0; p->transcripts && i < p->listing.count; i++) {
        const tz_listed *item = &p->listing.items[i];
        TZ_TRY(
            tz_list_blame(tz_alphabet_encode(&p->arena, &alphabet, item->rest, &p->transcripts[i]),
                          o->list, item->line));
    }
    return tz_arena_status(&p->arena);
}

static tazza_status read_classes(pictures *p) {
    tz_lines lines;
    tz_map seen = {0};
    TZ_TRY(tz_file_read_lines(&p->arena, p->options->classes, &lines));
    TZ_EACH (i, lines) {
        const tz_line line = lines.items[i];
        if (tz_map_get(&seen, line.text) >= 0)
            return TZ_INVALID("%s:%d: '%s' is on an earlier line too", p->options->classes,
                              line.number, line.text);
        tz_map_put(&p->arena, &seen, line.text, i);
        TZ_PUSH(&p->arena, p->classes, line.text);
    }
    return lines.count ? TAZZA_OK : TZ_INVALID("'%s' names no classes", p->options->classes);
}

static tazza_status read_folders(pictures *p) {
    if (p->options->classes)
        TZ_TRY(read_classes(p));
    return tz_list_classes(&p->arena, p->options->root, p->notes, &p->classes, &p->listing);
}

static const uint8_t *planes_of(tz_arena *arena, const tz_image *image) {
    const int64_t area = (int64_t)image->height * image->width;
    uint8_t *planes = image->channels == 1 ? image->pixels : TZ_NEW(arena, uint8_t, 3 * area);
    const uint8_t *restrict pixel = image->pixels;
    for (int64_t i = 0; planes && planes != image->pixels && i < area; i++, pixel += 3) {
        planes[i] = pixel[0];
        planes[area + i] = pixel[1];
        planes[2 * area + i] = pixel[2];
    }
    return planes;
}

// A file goes into an encoded record as it is if that gives the same pixels.
static tazza_status load(const tazza_picture_import *o, tz_arena *arena, const char *path,
                         tz_datum *datum) {
    const int channels = o->gray ? 1 : 3;
    tz_bytes file;
    tz_image image;
    TZ_TRY(tz_file_read(arena, path, TZ_PICTURE_FILE_LIMIT, &file));
    TZ_TRY(tz_error_in(tz_image_decode(arena, file, o->encoding ? 0 : channels, &image), path));
    const uint8_t *as_stored = image.channels == channels ? image.pixels : NULL;
    if (!as_stored)
        TZ_TRY(tz_error_in(tz_image_decode(arena, file, channels, &image), path));
    TZ_TRY(tz_image_turn_upright(arena, file, &image));
    TZ_TRY(tz_image_fit(arena, o->height, o->width, &image));
    *datum = (tz_datum){channels, image.height, image.width,
                        .encoded = o->encoding != TAZZA_RAW_PIXELS, .bytes = file};
    if (!datum->encoded) {
        datum->bytes = (tz_bytes){planes_of(arena, &image),
                                  (size_t)image.height * (size_t)image.width * (size_t)channels};
        return tz_arena_status(arena);
    }
    const tz_picture_format own = tz_format_of_contents(file);
    const tz_picture_format wanted = o->encoding == TAZZA_AS_JPEG  ? TZ_JPEG
                                     : o->encoding == TAZZA_AS_PNG ? TZ_PNG
                                                                   : own;
    return wanted == own && image.pixels == as_stored
               ? TAZZA_OK
               : tz_image_encode(arena, &image, wanted, &datum->bytes);
}

static int index_of(const pictures *p, const tz_import_item *item) {
    return p->order ? p->order[item->index] : item->index;
}

static tazza_status make(void *state, tz_import_item *item) {
    const pictures *p = state;
    const tz_listed *listed = &p->listing.items[index_of(p, item)];
    tz_arena scratch = {0};
    tz_datum datum = {0};
    tazza_status status =
        load(p->options, &scratch, tz_list_locate(&scratch, p->root, listed->name), &datum);
    status = tz_list_blame(status, p->options->list, listed->line);
    if (status == TAZZA_OK) {
        datum.transcript = p->transcripts ? p->transcripts[index_of(p, item)] : (tz_transcript){0};
        item->shape = (tazza_shape){2, {datum.width, datum.height}};
        status = tz_import_record(item, listed, &datum);
    } else if (status == TAZZA_ERROR_INVALID || status == TAZZA_ERROR_IO) {
        item->problem = tz_arena_format(&item->arena, "%s", tz_error_message());
        status =
            p->options->skip_unreadable
                ? TAZZA_OK
                : TZ_FAIL(status, "%s (--skip_unreadable leaves such files out)", item->problem);
    }
    tz_arena_free(&scratch);
    return status;
}

static tazza_status accept(void *state, const tz_import_item *item) {
    pictures *p = state;
    const tz_listed *listed = &p->listing.items[index_of(p, item)];
    if (item->problem) {
        tz_note(p->notes, "left out: %s", item->problem);
        return TAZZA_OK;
    }
    p->first = p->first.rank ? p->first : item->shape;
    if (p->transcripts && item->shape.dims[1] != p->first.dims[1])
        return tz_list_blame(TZ_INVALID("'%s' is %d pixels high, but the pictures before it are "
                                        "%d; resize them to one height",
                                        listed->name, (int)item->shape.dims[1],
                                        (int)p->first.dims[1]),
                             p->options->list, listed->line);
    if (tz_shape_equal(&item->shape, &p->first))
        return TAZZA_OK;
    if (p->options->check_size)
        return tz_list_blame(TZ_INVALID("'%s' is %s, but the pictures before it are %s",
                                        listed->name, TZ_SHAPE(&item->shape), TZ_SHAPE(&p->first)),
                             p->options->list, listed->line);
    if (!p->noted_sizes && !p->transcripts)
        tz_note(p->notes,
                "the pictures differ in size, so a net must crop them or take one at a time");
    p->noted_sizes = true;
    return TAZZA_OK;
}

// MXNet's own tool makes x.rec from x.lst.
static bool lies_beside(pictures *p, const tazza_new_database *database) {
    const char *list = p->options->list;
    tz_bytes given, beside;
    return list && database->store == TAZZA_RECORDIO && p->listing.items[0].index >= 0 &&
           tz_file_read(&p->arena, tz_store_attachment(&p->arena, database->path, TZ_LIST_FILE),
                        INT32_MAX, &beside) == TAZZA_OK &&
           tz_file_read(&p->arena, list, INT32_MAX, &given) == TAZZA_OK &&
           given.size == beside.size && memcmp(given.data, beside.data, given.size) == 0;
}

static tazza_status run(pictures *p, const tz_import_target *target) {
    TZ_TRY(p->options->list ? read_list(p) : read_folders(p));
    if (p->options->shuffle) {
        p->order = TZ_NEW(&p->arena, int, p->listing.count);
        TZ_TRY(tz_arena_status(&p->arena));
        tz_random_order(0, p->order, p->listing.count);
    }
    return tz_import(target, &(tz_importer){p, p->listing.count, true, make, accept, NULL,
                                            p->classes, lies_beside(p, target->database)});
}

tazza_status tz_import_pictures(const tz_import_target *target,
                                const tazza_picture_import *import) {
    if (import->height < 0 || import->width < 0)
        return TZ_INVALID("a picture cannot be resized to %dx%d", import->width, import->height);
    if (import->list ? import->classes != NULL : import->transcripts || import->alphabet)
        return TZ_INVALID("transcripts go with a list, and the names of classes with folders");
    if ((import->transcripts || import->alphabet) && !tz_import_writes_datums(target->database))
        return TZ_INVALID("only Caffe's records, in LMDB or LevelDB, can hold transcripts");
    if (import->encoding && target->database->channels_first)
        return TZ_INVALID("only raw pixels can have their channels first");
    tazza_picture_import options = *import;
    if (target->database->store == TAZZA_RECORDIO && !options.encoding)
        options.encoding = TAZZA_AS_THE_FILE;
    pictures p = {.options = &options, .root = import->root, .notes = target->notes};
    const tazza_status status = run(&p, target);
    tz_arena_free(&p.arena);
    return status;
}
