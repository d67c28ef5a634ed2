#include "data/list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/text.h"
#include "data/picture/image.h"

enum { LARGEST_LABEL = 1 << 24 }; // which a float holds exactly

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

static tazza_status parse_label(tz_arena *arena, const char *line, tz_listed *item) {
    char *end = NULL;
    const long label = strtol(item->rest, &end, 10);
    if (end != item->rest && *end == '.')
        end += 1 + strspn(end + 1, "0");
    if (!*item->name || end == item->rest || *end)
        return TZ_INVALID("'%s' is not a path, a space and a whole number for a label", line);
    if (label < -LARGEST_LABEL || label > LARGEST_LABEL)
        return TZ_INVALID("the label %s is past the limit of %d", item->rest, LARGEST_LABEL);
    item->label_count = 1;
    item->labels = tz_arena_copy(arena, &(float){(float)label}, sizeof(float));
    return TAZZA_OK;
}

// An index, labels and a name, with tabs between. Where an editor has made those spaces, the name
// starts at the first word that is no number.
static bool parse_indexed(tz_arena *arena, const char *line, tz_listed *item) {
    const char *tab = strrchr(line, '\t');
    char *at = NULL;
    TZ_LIST(float) labels = {0};
    const int64_t index = strtoll(line, &at, 10);
    if (at == line || !strchr(" \t", *at) || index < 0)
        return false;
    for (char *end = NULL; !tab || at < tab || labels.count == 0; at = end) {
        const double label = tz_parse_double(at, &end);
        if (end == at || !*end || !strchr(" \t", *end) || !isfinite((float)label))
            break;
        TZ_PUSH(arena, labels, (float)label);
        end += strspn(end, " \t");
    }
    *item = (tz_listed){at, "", item->line, labels.count, labels.items, index};
    return labels.count > 0 && !strchr(at, '\t');
}

// "1 2 3.png 4" is a name and a label.
static bool is_indexed(tz_arena *arena, const char *path, const char *line) {
    tz_listed item = {0};
    return parse_indexed(arena, line, &item) &&
           (tz_ends_with(path, ".lst") || strchr(line, '\t')) &&
           (tz_format_of_name(item.name) != TZ_NOT_A_PICTURE ||
            (!strchr(item.name, ' ') && strchr(item.name, '.')));
}

static tazza_status parse_line(tz_arena *arena, const char *text, tz_line_ending ending,
                               tz_listed *item) {
    const size_t length =
        ending == TZ_THEN_A_LABEL ? name_before_label(text) : name_before_anything(text);
    item->name = tz_arena_text(arena, text, length);
    item->rest = text + length + strspn(text + length, " \t");
    return ending == TZ_THEN_A_LABEL ? parse_label(arena, text, item) : TAZZA_OK;
}

tazza_status tz_list_read(tz_arena *arena, const char *path, tz_line_ending ending,
                          tz_listing *listing) {
    tz_lines lines;
    TZ_TRY(tz_file_read_lines(arena, path, &lines));
    const bool indexed = lines.count && is_indexed(arena, path, lines.items[0].text);
    TZ_EACH (i, lines) {
        const char *text = lines.items[i].text;
        tz_listed item = {.line = lines.items[i].number, .index = -1};
        if (!indexed)
            TZ_TRY(tz_list_blame(parse_line(arena, text, ending, &item), path, item.line));
        else if (!parse_indexed(arena, text, &item))
            return TZ_INVALID("%s:%d: '%s' is not an index, labels and a path, with tabs between",
                              path, item.line, text);
        TZ_PUSH(arena, *listing, item);
    }
    TZ_TRY(tz_arena_status(arena));
    return listing->count ? TAZZA_OK : TZ_INVALID("'%s' lists no pictures", path);
}

const char *tz_list_root(tz_arena *arena, const char *path, const char *name) {
    const char *own = tz_path_folder(arena, path);
    const bool beside =
        tz_path_probe(tz_path_local(arena, name), NULL) == TZ_PATH_MISSING &&
        tz_path_probe(tz_path_local(arena, tz_path_under(arena, own, name)), NULL) == TZ_PATH_FILE;
    return beside ? own : "";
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
