#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "data/list.h"

struct tazza_names {
    tz_arena arena;
    tz_names all;
};

static bool starts_an_item(tz_lines lines, int index) {
    const char *rest = lines.items[index].text;
    if (strncmp(rest, "item", 4) != 0)
        return false;
    rest += 4 + strspn(rest + 4, " \t:");
    return *(*rest || index + 1 == lines.count ? rest : lines.items[index + 1].text) == '{';
}

static tazza_status read_labels(tazza_names *names, const char *path) {
    tz_lines lines;
    TZ_TRY(tz_file_read_lines(&names->arena, path, &lines));
    TZ_EACH (i, lines)
        if (starts_an_item(lines, i))
            return tz_caffe_read_label_map(&names->arena, path, &names->all);
    TZ_TRY(tz_file_read_names(&names->arena, path, &lines));
    TZ_EACH (i, lines)
        TZ_PUSH(&names->arena, names->all, lines.items[i].text);
    return lines.count ? TAZZA_OK : TZ_INVALID("'%s' has no labels", path);
}

static tazza_status list_pictures(tazza_names *names, const tz_notes *notes, const char *path) {
    tz_arena *arena = &names->arena;
    const bool is_folder = tz_path_probe(path, NULL) == TZ_PATH_FOLDER;
    tz_listing listing = {0};
    TZ_TRY(is_folder ? tz_list_folder(arena, path, notes, &listing)
                     : tz_list_read(arena, path, TZ_THEN_ANYTHING, &listing));
    TZ_EACH (i, listing) {
        const char *name = listing.items[i].name;
        const char *root = is_folder ? path : tz_list_root(arena, path, name);
        const char *found = tz_path_under(arena, root, name);
        TZ_PUSH(arena, names->all, is_folder ? found : tz_path_local(arena, found));
    }
    return listing.count ? TAZZA_OK : TZ_INVALID("there are no JPEG or PNG files under '%s'", path);
}

static tazza_status conclude(tazza_names **names, tazza_status status) {
    status = status == TAZZA_OK ? tz_arena_status(&(*names)->arena) : status;
    if (status != TAZZA_OK) {
        tazza_names_free(*names);
        *names = NULL;
    }
    return status;
}

tazza_status tazza_names_read_labels(tazza_names **names, const char *path) {
    *names = calloc(1, sizeof **names);
    if (!*names)
        return TZ_OUT_OF_MEMORY();
    return conclude(names, read_labels(*names, path));
}

tazza_status tazza_names_list_pictures(tazza_names **names, tazza_context *context,
                                       const char *path) {
    *names = calloc(1, sizeof **names);
    if (!*names)
        return TZ_OUT_OF_MEMORY();
    return conclude(names, list_pictures(*names, &context->notes, path));
}

void tazza_names_free(tazza_names *names) {
    if (names)
        tz_arena_free(&names->arena);
    free(names);
}

const char *tazza_name_at(const tazza_names *names, int index) {
    return index >= 0 && index < names->all.count ? names->all.items[index] : NULL;
}
