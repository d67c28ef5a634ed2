#include "cli/boxes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/folder.h"

enum { IMAGE, LABEL, SCORE, LEFT, TOP, RIGHT, BOTTOM, ROW_FLOATS };

static float on_picture(float share, int64_t fed_size, float offset, float scale, int size) {
    return fminf(fmaxf((share * (float)fed_size + offset) / scale, 0), (float)size);
}

static int compare_detections(const void *left, const void *right) {
    const cli_detection *a = left, *b = right;
    const int by_score = (a->score < b->score) - (a->score > b->score);
    return a->sample != b->sample ? a->sample - b->sample
           : by_score             ? by_score
                                  : a->box.label - b->box.label;
}

cli_detections cli_detections_of(tz_arena *arena, const tazza_score *output, const cli_fed *fed,
                                 float threshold, float *best_left_out) {
    cli_detections all = {0};
    *best_left_out = 0;
    for (int64_t i = 0; i < output->tensor.shape.dims[2]; i++) {
        const float *row = output->tensor.data + i * ROW_FLOATS;
        if (row[LABEL] >= 0 && row[SCORE] < threshold)
            *best_left_out = fmaxf(*best_left_out, row[SCORE]);
        if (row[LABEL] < 0 || row[SCORE] < threshold)
            continue;
        tazza_box box = {row[LEFT], row[TOP], row[RIGHT], row[BOTTOM], (int)row[LABEL]};
        const tazza_placement *p = &fed->placement;
        if (fed->is_picture)
            box = (tazza_box){on_picture(box.left, fed->width, p->left, p->scale_x, p->width),
                              on_picture(box.top, fed->height, p->top, p->scale_y, p->height),
                              on_picture(box.right, fed->width, p->left, p->scale_x, p->width),
                              on_picture(box.bottom, fed->height, p->top, p->scale_y, p->height),
                              box.label};
        TZ_PUSH(arena, all, (cli_detection){(int)row[IMAGE], row[SCORE], box});
    }
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, compare_detections);
    return all;
}

// Pictures of one name may come from several folders.
static const char *name_in_folder(cli_easel *easel, const char *source) {
    const char *name = tz_path_name(source), *dot = strrchr(name, '.');
    const char *stem = tz_arena_text(easel->arena, name, dot ? (size_t)(dot - name) : strlen(name));
    const int earlier = tz_map_get(&easel->taken, stem) + 1;
    tz_map_put(easel->arena, &easel->taken, stem, earlier);
    const char *number = earlier ? tz_arena_format(easel->arena, "_%d", earlier + 1) : "";
    return tz_arena_format(easel->arena, "%s/%s_boxes%s.%s", easel->target, stem, number,
                           tz_ends_with(name, ".png") ? "png" : "jpg");
}

tazza_status cli_draw(cli_easel *easel, const tazza_score *output, const cli_fed *fed,
                      const tazza_names *labels, float threshold) {
    if (!fed->is_picture || !fed->path)
        return TZ_INVALID("--draw needs pictures for --input");
    const bool in_folder = !cli_is_picture_name(easel->target);
    if (in_folder)
        TZ_TRY(tz_folder_prepare(easel->target));
    tz_arena arena = {0};
    const cli_detections found = cli_detections_of(&arena, output, fed, threshold, &(float){0});
    tazza_box *boxes = TZ_NEW(&arena, tazza_box, found.count);
    for (int i = 0; boxes && i < found.count; i++) {
        const char *name = labels ? tazza_name_at(labels, found.items[i].box.label) : NULL;
        boxes[i] = found.items[i].box;
        boxes[i].caption =
            name ? tz_arena_format(&arena, "%s %.2f", name, (double)found.items[i].score)
                 : tz_arena_format(&arena, "%d %.2f", boxes[i].label, (double)found.items[i].score);
    }
    tazza_status status = tz_arena_status(&arena);
    if (status == TAZZA_OK)
        status = tazza_draw_boxes(in_folder ? name_in_folder(easel, fed->path) : easel->target,
                                  fed->path, boxes, found.count);
    tz_arena_free(&arena);
    return status;
}
