// The pictures in folders.
#include "base/folder.h"
#include "base/map.h"
#include "data/list.h"
#include "data/picture/image.h"

enum { DEEPEST_FOLDER = 32 };

typedef struct walker {
    tz_arena *arena;
    const char *root;
    tz_listing *listing;
    tz_names others; // files whose endings are not those of pictures
} walker;

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_FOLDER
static tazza_status walk(walker *w, const char *folder, const float *label, int depth) {
    const char *path = tz_path_under(w->arena, w->root, folder);
    if (depth > DEEPEST_FOLDER)
        return TZ_INVALID("'%s' is more than %d folders deep; does a link lead in a circle?", path,
                          DEEPEST_FOLDER);
    tz_names names;
    TZ_TRY(tz_folder_list(w->arena, path, &names));
    TZ_EACH (i, names) {
        const char *name = tz_path_under(w->arena, folder, names.items[i]);
        if (tz_path_probe(tz_path_under(w->arena, w->root, name), NULL) == TZ_PATH_FOLDER)
            TZ_TRY(walk(w, name, label, depth + 1));
        else if (tz_format_of_name(name) != TZ_NOT_A_PICTURE)
            TZ_PUSH(w->arena, *w->listing, (tz_listed){name, "", 0, label != NULL, label, -1});
        else
            TZ_PUSH(w->arena, w->others, name);
    }
    return tz_arena_status(w->arena);
}

static void note_others(const tz_notes *notes, tz_names others) {
    if (others.count)
        tz_note(notes, "left out %d file%s whose ending is not .jpg, .jpeg or .png, such as '%s'",
                others.count, others.count == 1 ? "" : "s", others.items[0]);
}

tazza_status tz_list_folder(tz_arena *arena, const char *root, const tz_notes *notes,
                            tz_listing *listing) {
    walker w = {arena, root, listing};
    TZ_TRY(walk(&w, "", NULL, 0));
    note_others(notes, w.others);
    return TAZZA_OK;
}

tazza_status tz_list_classes(tz_arena *arena, const char *root, const tz_notes *notes,
                             tz_names *classes, tz_listing *listing) {
    const bool given = classes->count > 0;
    walker w = {arena, root, listing};
    tz_map labels = {0};
    tz_names names;
    TZ_EACH (i, *classes)
        tz_map_put(arena, &labels, classes->items[i], i);
    TZ_TRY(tz_folder_list(arena, root, &names));
    TZ_EACH (i, names) {
        const char *name = names.items[i], *path = tz_path_under(arena, root, name);
        if (tz_path_probe(path, NULL) != TZ_PATH_FOLDER) {
            if (tz_format_of_name(name) != TZ_NOT_A_PICTURE)
                return TZ_INVALID("'%s' has no class: each class is a folder in '%s'", path, root);
            continue;
        }
        const int before = listing->count;
        const float label = (float)(given ? tz_map_get(&labels, name) : classes->count);
        TZ_TRY(walk(&w, name, tz_arena_copy(arena, &label, sizeof label), 0));
        if (listing->count == before)
            tz_note(notes, "'%s' has no pictures%s", path, given ? "" : ", and is no class");
        else if (label < 0)
            return TZ_INVALID("the class '%s' in '%s' is not among the %d known, such as '%s'",
                              name, root, classes->count, classes->items[0]);
        else if (!given)
            TZ_PUSH(arena, *classes, name);
    }
    note_others(notes, w.others);
    TZ_TRY(tz_arena_status(arena));
    return listing->count
               ? TAZZA_OK
               : TZ_INVALID("there are no JPEG or PNG files in the folders of '%s'", root);
}
