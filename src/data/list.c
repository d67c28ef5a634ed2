#include "data/list.h"

#include <stdlib.h>
#include <string.h>

#include "base/folder.h"
#include "data/picture/image.h"

enum { LARGEST_LABEL = 1 << 24, DEEPEST_FOLDER = 32 }; // a float holds that label exactly

// The name ends at the first space or tab that follows a picture's ending, or failing that at the
// first tab, or the first space.
static size_t name_before_anything(const char *line) {
    for (size_t end = strcspn(line, " \t");; end += 1 + strcspn(line + end + 1, " \t")) {
        char ending[8] = {0};
        const size_t size = (size_t)tz_min((int64_t)end, sizeof ending - 1);
        memcpy(ending, line + end - size, size);
        if (tz_format_of_name(ending) != TZ_NOT_A_PICTURE)
            return end;
        if (!line[end])
            return strcspn(line, strchr(line, '\t') ? "\t" : " ");
    }
}

static size_t name_before_label(const char *line) {
    size_t end = strlen(line);
    while (end > 0 && !strchr(" \t", line[end - 1]))
        end--;
    while (end > 0 && strchr(" \t", line[end - 1]))
        end--;
    return end;
}

static tazza_status parse_label(const char *line, tz_listed *item) {
    char *end = NULL;
    const long label = strtol(item->rest, &end, 10);
    if (end != item->rest && *end == '.')
        end += 1 + strspn(end + 1, "0");
    if (!*item->name || end == item->rest || *end)
        return TZ_INVALID("'%s' is not a path, a space and a whole number for a label", line);
    if (label < -LARGEST_LABEL || label > LARGEST_LABEL)
        return TZ_INVALID("the label %s is past the limit of %d", item->rest, LARGEST_LABEL);
    item->label = (int)label;
    return TAZZA_OK;
}

tazza_status tz_list_read(tz_arena *arena, const char *path, tz_line_ending ending,
                          tz_listing *listing) {
    tz_lines lines;
    TZ_TRY(tz_file_read_lines(arena, path, &lines));
    TZ_EACH (i, lines) {
        const char *text = lines.items[i].text;
        const size_t length =
            ending == TZ_THEN_A_LABEL ? name_before_label(text) : name_before_anything(text);
        tz_listed item = {tz_arena_text(arena, text, length),
                          text + length + strspn(text + length, " \t"), lines.items[i].number};
        if (ending == TZ_THEN_A_LABEL)
            TZ_TRY(tz_list_blame(parse_label(text, &item), path, item.line));
        TZ_PUSH(arena, *listing, item);
    }
    TZ_TRY(tz_arena_status(arena));
    return listing->count ? TAZZA_OK : TZ_INVALID("'%s' lists no pictures", path);
}

const char *tz_list_locate(tz_arena *arena, const char *root, const char *name) {
    const char *joined = tz_path_local(arena, tz_arena_format(arena, "%s%s", root, name));
    if (tz_path_probe(joined, NULL) == TZ_PATH_FILE || tz_path_probe(root, NULL) != TZ_PATH_FOLDER)
        return joined;
    return tz_path_local(arena, tz_path_under(arena, root, name));
}

tazza_status tz_list_blame(tazza_status status, const char *path, int line) {
    return status == TAZZA_OK || !path
               ? status
               : TZ_FAIL(status, "%s:%d: %s", path, line, tz_error_message());
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_FOLDER
static tazza_status walk(tz_arena *arena, const char *root, tz_listed folder, int depth,
                         tz_listing *listing, tz_names *others) {
    const char *path = tz_path_under(arena, root, folder.name);
    if (depth > DEEPEST_FOLDER)
        return TZ_INVALID("'%s' is more than %d folders deep; does a link lead in a circle?", path,
                          DEEPEST_FOLDER);
    tz_names names;
    TZ_TRY(tz_folder_list(arena, path, &names));
    TZ_EACH (i, names) {
        const tz_listed item = {tz_path_under(arena, folder.name, names.items[i]), "", 0,
                                folder.label};
        if (tz_path_probe(tz_path_under(arena, root, item.name), NULL) == TZ_PATH_FOLDER)
            TZ_TRY(walk(arena, root, item, depth + 1, listing, others));
        else if (tz_format_of_name(item.name) != TZ_NOT_A_PICTURE)
            TZ_PUSH(arena, *listing, item);
        else
            TZ_PUSH(arena, *others, item.name);
    }
    return tz_arena_status(arena);
}

tazza_status tz_list_folder(tz_arena *arena, const char *root, const char *folder, int label,
                            tz_listing *listing, tz_names *others) {
    return walk(arena, root, (tz_listed){folder, .label = label}, 0, listing, others);
}

void tz_note_others(const tz_notes *notes, tz_names others) {
    if (others.count)
        tz_note(notes, "left out %d file%s whose ending is not .jpg, .jpeg or .png, such as '%s'",
                others.count, others.count == 1 ? "" : "s", others.items[0]);
}
