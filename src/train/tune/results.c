#include "train/tune/results.h"

#include <string.h>

#include "base/folder.h"
#include "base/identity.h"
#include "base/text.h"
#include "formats/companion.h"
#include "formats/onnx/export/export.h"

static const char *cut(tz_arena *arena, const char *text, const char *ending) {
    const size_t length = strlen(text), size = strlen(ending);
    return length > size && tz_same_ignoring_case(text + length - size, ending)
               ? tz_arena_text(arena, text, length - size)
               : text;
}

static const struct {
    const char *ending, *format;
} ENDINGS[] = {{"_predict_net.pb", "Caffe2"},
               {"_init_net.pb", "Caffe2"},
               {".onnx", "ONNX"},
               {".prototxt", "Caffe"},
               {".caffemodel", "Caffe"},
               {"-symbol.json", "MXNet"},
               {"-0000.params", "MXNet"},
               {".json", "MXNet"},
               {".params", "MXNet"},
               {".pb", "Caffe2"},
               {".pbtxt", "Caffe2"}};

// The name without any of those endings, and the format that it had; or NULL.
static const char *split_name(tz_arena *arena, const char **name) {
    for (int i = 0; i < TZ_COUNT(ENDINGS); i++) {
        const char *stem = cut(arena, *name, ENDINGS[i].ending);
        if (stem != *name) {
            *name = stem;
            return ENDINGS[i].format;
        }
    }
    return NULL;
}

static bool is_taken(tz_names names, const char *stem) {
    const size_t length = strlen(stem);
    TZ_EACH (i, names) {
        const char *rest =
            strncmp(names.items[i], stem, length) == 0 ? names.items[i] + length : "";
        if (*rest == '.' || *rest == '_' ||
            (*rest == '-' && strchr(rest, '.') && (rest[1] == 's' || rest[1] == '0')))
            return true;
    }
    return false;
}

static tazza_status free_name(tz_arena *arena, const char *folder, const char *model,
                              const char **prefix) {
    const char *stem = tz_path_name(model);
    split_name(arena, &stem);
    tz_names names = {0};
    if (!*folder || tz_path_probe(folder, NULL) == TZ_PATH_FOLDER)
        TZ_TRY(tz_folder_list(arena, *folder ? folder : ".", &names));
    const char *name = tz_arena_format(arena, "%s-trained", stem);
    for (int serial = 2; !arena->exhausted && is_taken(names, name); serial++)
        name = tz_arena_format(arena, "%s-trained-%d", stem, serial);
    *prefix = tz_path_under(arena, folder, name);
    return tz_arena_status(arena);
}

tazza_status tz_results_name(tz_results *r, tz_arena *arena, const tazza_training *training) {
    const tz_format *own = r->subject->definition.format;
    r->prefix = tz_arena_format(arena, "%s", training->output ? training->output : "");
    const bool is_folder =
        !*tz_path_name(r->prefix) || tz_path_probe(r->prefix, NULL) == TZ_PATH_FOLDER;
    const char *asked = is_folder ? NULL : split_name(arena, &r->prefix);
    r->as_onnx = training->as_onnx || (own && !own->write) || (asked && strcmp(asked, "ONNX") == 0);
    const char *format = r->as_onnx ? "ONNX" : tz_subject_format(r->subject);
    if (asked && strcmp(asked, format) != 0)
        return TZ_INVALID("'%s' is a name for %s, but the result is in %s's format",
                          training->output, asked, format);
    return is_folder ? free_name(arena, r->prefix, r->subject->path, &r->prefix)
                     : tz_arena_status(arena);
}

static tazza_status write_files(const tz_results *r, tz_arena *arena, const char *prefix,
                                tz_names *paths, int *model_files) {
    if (r->as_onnx) {
        const char *path = tz_arena_format(arena, "%s.onnx", prefix);
        TZ_PUSH(arena, *paths, path);
        TZ_TRY(tz_onnx_write(&r->net, &(tz_onnx_request){0}, path));
    } else {
        TZ_TRY(tz_subject_write(r->subject, &r->net, arena, prefix, paths));
    }
    TZ_TRY(tz_arena_status(arena));
    *model_files = paths->count;
    const char *external = tz_arena_format(arena, "%s.onnx.data", prefix); // of a very large model
    if (tz_path_probe(external, NULL) == TZ_PATH_FILE)
        TZ_PUSH(arena, *paths, external);
    return tz_companion_write(arena, paths->items[0], r->classes, r->pictures, paths);
}

static tazza_status check_target(const tz_subject *s, tz_arena *arena, const char *target) {
    const char *companion = tz_companion_path(arena, s->path);
    const char *source = tz_path_is_same(target, s->path) || strcmp(target, companion) == 0 ||
                                 tz_path_is_same(target, companion)
                             ? s->path
                         : s->weights && tz_path_is_same(target, s->weights) ? s->weights
                                                                             : NULL;
    return source ? TZ_INVALID("the result would replace or be taken for part of %s, which it is "
                               "made from; give it another name",
                               source)
                  : TAZZA_OK;
}

// The files are made in a folder of their own, so that their names are known before any is
// replaced.
static tazza_status write_through(const tz_results *r, const char *staging, bool is_trial,
                                  tz_arena *arena, tazza_event *event) {
    const char *name = tz_path_name(r->prefix),
               *folder = tz_arena_text(arena, r->prefix, (size_t)(name - r->prefix));
    tz_names staged = {0}, targets = {0};
    int model_files = 0;
    TZ_TRY(tz_folder_prepare(staging));
    TZ_TRY(write_files(r, arena, tz_path_under(arena, staging, name), &staged, &model_files));
    TZ_EACH (i, staged)
        TZ_PUSH(arena, targets, tz_path_under(arena, folder, tz_path_name(staged.items[i])));
    TZ_TRY(tz_arena_status(arena));
    TZ_EACH (i, targets)
        TZ_TRY(check_target(r->subject, arena, targets.items[i]));
    for (int i = targets.count - 1; i >= 0 && !is_trial; i--)
        TZ_TRY(tz_path_publish(staged.items[i], targets.items[i]));
    event->model_path = targets.count ? targets.items[0] : NULL;
    event->weights_path = model_files > 1 && targets.count > 1 ? targets.items[1] : NULL;
    return TAZZA_OK;
}

tazza_status tz_results_write(const tz_results *r, bool is_trial, tz_arena *arena,
                              tazza_event *event) {
    const char *staging = tz_path_temporary(arena, r->prefix);
    TZ_TRY(tz_arena_status(arena));
    const tazza_status status = write_through(r, staging, is_trial, arena, event);
    tz_folder_remove(staging);
    return status;
}
