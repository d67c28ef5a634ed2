#include "formats/companion.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/caffe/blob.h"

enum { PRESENT_VERSION = 1, LARGEST_FILE = 1 << 20, LONGEST_SIDE = 1 << 20 };

static const char *beside(tz_arena *arena, const char *model, const char *ending) {
    const char *dot = strrchr(tz_path_name(model), '.');
    return tz_arena_format(arena, "%.*s.%s", (int)(dot ? (size_t)(dot - model) : strlen(model)),
                           model, ending);
}

const char *tz_companion_path(tz_arena *arena, const char *model) {
    return beside(arena, model, "tazza.json");
}

static const char *named_file(tz_arena *arena, const tz_companion *c, const char *name) {
    return name ? tz_path_under(arena, tz_path_folder(arena, c->path),
                                tz_arena_format(arena, "%s", name))
                : NULL;
}

static tazza_status read_pictures(tz_arena *arena, json_t *object, tz_companion *c) {
    tazza_image_options *o = &c->pictures;
    double mean[3] = {0}, std[3] = {1, 1, 1}, scale = 1;
    const char *mean_file = NULL;
    int rgb = 0;
    json_error_t error;
    if (json_unpack_ex(object, &error, JSON_STRICT,
                       "{s:i s?i s?i s?i s?i s?i s?b s?[FFF] s?s s?F s?[FFF]}", "channels",
                       &o->channels, "height", &o->height, "width", &o->width, "short_side",
                       &o->short_side, "crop_height", &o->crop_height, "crop_width", &o->crop_width,
                       "rgb", &rgb, "mean", &mean[0], &mean[1], &mean[2], "mean_file", &mean_file,
                       "scale", &scale, "std", &std[0], &std[1], &std[2]) != 0)
        return TZ_INVALID("\"pictures\": %s", error.text);
    const int sizes[] = {o->channels,   o->height,      o->width,
                         o->short_side, o->crop_height, o->crop_width};
    for (int i = 0; i < TZ_COUNT(sizes); i++)
        if (sizes[i] < 0 || sizes[i] > LONGEST_SIDE || !o->crop_height != !o->crop_width)
            return TZ_INVALID("sizes must be from 0 to %d, and a crop needs both of its own",
                              LONGEST_SIDE);
    o->rgb = rgb;
    o->scale = (float)scale;
    for (int i = 0; i < 3; i++) {
        o->mean[i] = (float)mean[i];
        o->std[i] = (float)std[i];
    }
    tz_tensor image = {0};
    if (mean_file)
        TZ_TRY(tz_caffe_read_blob(arena, named_file(arena, c, mean_file), &image));
    o->mean_image = (tazza_tensor){image.shape, image.data};
    c->has_pictures = true;
    return TAZZA_OK;
}

static tazza_status read_root(tz_arena *arena, json_t *root, tz_companion *c) {
    const json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version > PRESENT_VERSION)
        return TZ_UNSUPPORTED("a later Tazza wrote this, in format %lld; this one reads up to %d",
                              (long long)version, PRESENT_VERSION);
    const char *labels = NULL;
    json_t *pictures = NULL;
    json_error_t error;
    if (json_unpack_ex(root, &error, JSON_STRICT, "{s:i s?s s?o}", "version", &(int){0}, "labels",
                       &labels, "pictures", &pictures) != 0)
        return TZ_INVALID("%s", error.text);
    c->labels = named_file(arena, c, labels);
    return pictures ? read_pictures(arena, pictures, c) : TAZZA_OK;
}

tazza_status tz_companion_read(tz_arena *arena, const char *model, tz_companion *companion) {
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    const char *path = tz_companion_path(arena, model);
    *companion = (tz_companion){tz_path_probe(path, NULL) == TZ_PATH_FILE ? path : NULL};
    if (!companion->path)
        return tz_arena_status(arena);
    tz_bytes text;
    TZ_TRY(tz_file_read(arena, path, LARGEST_FILE, &text));
    const size_t mark = strncmp((const char *)text.data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *root = json_loadb((const char *)text.data + mark, text.size - mark,
                              JSON_REJECT_DUPLICATES, &error);
    if (!root)
        return TZ_INVALID("%s:%d: %s", path, error.line, error.text);
    const tazza_status status = read_root(arena, root, companion);
    json_decref(root);
    return tz_error_in(status, path);
}

static tazza_status write_labels(tz_arena *arena, const char *path, tz_names classes) {
    TZ_LIST(tz_bytes) lines = {0};
    TZ_EACH (i, classes) {
        const char *line = tz_arena_format(
            arena, "%s\n", strcmp(classes.items[i], " ") == 0 ? "<space>" : classes.items[i]);
        TZ_PUSH(arena, lines, (tz_bytes){(const uint8_t *)line, strlen(line)});
    }
    TZ_TRY(tz_arena_status(arena));
    return tz_file_write(path, lines.items, lines.count);
}

static json_t *colour(const float *values, double for_zero) {
    return json_pack("[fff]", values[0] != 0 ? values[0] : for_zero,
                     values[1] != 0 ? values[1] : for_zero, values[2] != 0 ? values[2] : for_zero);
}

static json_t *pictures_of(const tazza_image_options *o, const char *mean_file) {
    return json_pack("{si si si si si si sb so ss* sf so}", "channels", o->channels, "height",
                     o->height, "width", o->width, "short_side", o->short_side, "crop_height",
                     o->crop_height, "crop_width", o->crop_width, "rgb", o->rgb, "mean",
                     colour(o->mean, 0), "mean_file", mean_file ? tz_path_name(mean_file) : NULL,
                     "scale", o->scale != 0 ? o->scale : 1.0, "std", colour(o->std, 1));
}

tazza_status tz_companion_write(tz_arena *arena, const char *model, tz_names classes,
                                const tazza_image_options *pictures, tz_names *paths) {
    const char *path = tz_companion_path(arena, model), *labels = NULL, *mean = NULL;
    if (classes.count) {
        TZ_TRY(write_labels(arena, labels = beside(arena, model, "labels.txt"), classes));
        TZ_PUSH(arena, *paths, labels);
    }
    if (pictures && pictures->mean_image.data) {
        const tz_tensor image = {.shape = pictures->mean_image.shape,
                                 .data = (void *)pictures->mean_image.data};
        TZ_TRY(tz_caffe_write_blob(mean = beside(arena, model, "mean.binaryproto"), &image));
        TZ_PUSH(arena, *paths, mean);
    }
    TZ_PUSH(arena, *paths, path);
    json_t *root = json_pack("{si ss* so*}", "version", PRESENT_VERSION, "labels",
                             labels ? tz_path_name(labels) : NULL, "pictures",
                             pictures ? pictures_of(pictures, mean) : NULL);
    char *text = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(root);
    if (!text)
        return TZ_INVALID("cannot write '%s': JSON takes only names in UTF-8", path);
    const tz_bytes pieces[] = {{(uint8_t *)text, strlen(text)}, {(const uint8_t *)"\n", 1}};
    const tazza_status status = tz_file_write(path, pieces, TZ_COUNT(pieces));
    free(text);
    return status;
}
