#include "cli/inputs.h"

#include <string.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/log.h"

// The sign may also be in the name of a file or a folder, such as "rate=0.1".
cli_binding cli_split_binding(tz_arena *arena, const char *text) {
    const char *equals = strchr(text, '='), *whole = tz_path_local(arena, text);
    const char *folder = tz_path_folder(arena, whole);
    if (!equals || tz_path_probe(whole, NULL) != TZ_PATH_MISSING ||
        (strchr(folder, '=') && tz_path_probe(folder, NULL) == TZ_PATH_FOLDER))
        return (cli_binding){NULL, whole};
    return (cli_binding){tz_arena_text(arena, text, (size_t)(equals - text)),
                         tz_path_local(arena, equals + 1)};
}

bool cli_is_picture_name(const char *path) {
    return tz_ends_with(path, ".png") || tz_ends_with(path, ".jpg") || tz_ends_with(path, ".jpeg");
}

static tazza_status add_files(tz_arena *arena, tazza_context *context, cli_inputs *inputs,
                              cli_binding given) {
    if (tz_path_probe(given.path, NULL) != TZ_PATH_FOLDER && !tz_ends_with(given.path, ".txt") &&
        !tz_ends_with(given.path, ".lst")) {
        TZ_PUSH(arena, inputs->files, given);
        return TAZZA_OK;
    }
    tazza_names *names = NULL;
    TZ_TRY(tazza_names_list_pictures(&names, context, given.path));
    for (int i = 0; tazza_name_at(names, i); i++)
        TZ_PUSH(arena, inputs->files,
                (cli_binding){given.blob, tz_arena_format(arena, "%s", tazza_name_at(names, i))});
    tazza_names_free(names);
    return tz_arena_status(arena);
}

// A file without a blob goes where the file before it went, or to the first input.
tazza_status cli_read_inputs(cli_arguments *arguments, tazza_context *context, tazza_model *model,
                             cli_inputs *inputs) {
    inputs->model = model;
    inputs->one_blob = true;
    tazza_input first;
    const tz_names given = cli_all(arguments, "input");
    if (!tazza_model_input_at(model, 0, &first))
        return given.count ? tazza_model_set_input(model, NULL, &(tazza_tensor){0})
                           : TAZZA_OK; // for its error
    if (given.count == 0 && !first.from_database)
        return CLI_MISUSE(arguments, "--input is needed, for '%s' of %s", first.name,
                          cli_shape(&arguments->arena, &first.shape));
    const char *blob = first.name;
    TZ_EACH (i, given) {
        cli_binding file = cli_split_binding(&arguments->arena, given.items[i]);
        inputs->one_blob &= i == 0 || !file.blob || strcmp(file.blob, blob) == 0;
        blob = file.blob = file.blob ? file.blob : blob;
        TZ_TRY(add_files(&arguments->arena, context, inputs, file));
    }
    TZ_TRY(cli_read_picture_flags(arguments, &inputs->flags));
    if (inputs->flags.first && given.count == 0)
        return CLI_MISUSE(arguments, "flags such as --%s are for pictures given to --input",
                          inputs->flags.first);
    return TAZZA_OK;
}

static tazza_status find_input(tazza_model *model, const char *blob, tazza_input *input) {
    for (int i = 0; tazza_model_input_at(model, i, input); i++)
        if (strcmp(input->name, blob) == 0)
            return TAZZA_OK;
    *input = (tazza_input){0};
    return tazza_model_set_input(model, blob, &(tazza_tensor){0}); // for its error
}

static tazza_status read_file(cli_inputs *inputs, const char *path, tz_arena *arena,
                              tazza_array **array, cli_fed *fed) {
    const cli_picture_flags *flags = &inputs->flags;
    TZ_TRY(tazza_array_read(array, path, &fed->options));
    const tazza_placement *p = &fed->placement;
    fed->is_picture = tazza_array_placement(*array, &fed->placement);
    if (!fed->is_picture && flags->first && inputs->one_blob)
        return TZ_INVALID("flags such as --%s are for pictures, and '%s' is an array", flags->first,
                          path);
    if (fed->is_picture && (flags->means == 3 || flags->stds == 3) && fed->options.channels == 1)
        return TZ_INVALID("--%s has three numbers, but the input has one channel",
                          flags->means == 3 ? "mean" : "std");
    if (fed->is_picture && !flags->has_size && !inputs->noted_resizing &&
        (p->scale_x != 1 || p->scale_y != 1)) {
        cli_note(tz_arena_format(
            arena,
            "pictures are resized to fit the model, '%s' to %.0fx%.0f; --size chooses another size",
            path, (double)p->scale_x * p->width, (double)p->scale_y * p->height));
        inputs->noted_resizing = true;
    }
    return TAZZA_OK;
}

typedef struct batch {
    tazza_shape each; // the first file's
    float *values;
    int files, filled;
} batch;

static tazza_status add_to_batch(batch *b, const char *path, tazza_tensor tensor, int rank,
                                 tz_arena *arena) {
    if (tensor.shape.rank == rank - 1) { // one sample, without the batch's axis
        memmove(tensor.shape.dims + 1, tensor.shape.dims, (size_t)(rank - 1) * sizeof(int64_t));
        tensor.shape.dims[0] = 1;
        tensor.shape.rank = rank;
    }
    const int64_t count = tazza_shape_count(&tensor.shape);
    if (b->filled == 0) {
        b->each = tensor.shape;
        b->values = TZ_NEW(arena, float, count * b->files);
    }
    if (!b->values)
        return TAZZA_ERROR_MEMORY;
    const char *own = cli_shape(arena, &tensor.shape), *first = cli_shape(arena, &b->each);
    if (strcmp(own, first) != 0)
        return TZ_INVALID("'%s' is %s, but the files before it in the batch are %s", path, own,
                          first);
    memcpy(b->values + b->filled++ * count, tensor.data, (size_t)count * sizeof(float));
    return TAZZA_OK;
}

static tazza_status feed_blob(cli_inputs *inputs, const cli_binding *files, int count,
                              tz_arena *arena, cli_fed *fed) {
    const char *blob = files[0].blob;
    tazza_input input = {0};
    TZ_TRY(find_input(inputs->model, blob, &input));
    const bool wants_size = cli_is_picture_name(files[0].path) && !inputs->flags.has_size;
    if (wants_size && tazza_model_lacks(inputs->model) && input.shape.rank == 0)
        return TZ_INVALID("%s", tazza_model_lacks(inputs->model));
    if (wants_size && !inputs->fed_a_picture)
        cli_note_assumed_shapes(arena, inputs->model);
    cli_fed own = {fed->path, .options = cli_picture_options(&inputs->flags, input.image)};
    batch b = {0};
    for (int i = 0; i < count; i++)
        b.files += strcmp(files[i].blob, blob) == 0;
    for (int i = 0; i < count; i++) {
        if (strcmp(files[i].blob, blob) != 0)
            continue;
        tazza_array *array = NULL;
        tazza_status status = read_file(inputs, files[i].path, arena, &array, &own);
        if (status == TAZZA_OK)
            status =
                add_to_batch(&b, files[i].path, tazza_array_tensor(array),
                             input.is_rank_open && !own.is_picture ? 0 : input.shape.rank, arena);
        tazza_array_free(array);
        TZ_TRY(status);
    }
    b.each.dims[0] *= b.files;
    inputs->fed_a_picture |= own.is_picture;
    if (b.each.rank == 4 && fed->samples == 0) {
        own.is_picture &= b.files == 1;
        *fed = (cli_fed){own.is_picture ? files[0].path : fed->path,
                         b.each.dims[0],
                         b.each.dims[2 - input.image.channels_last],
                         b.each.dims[3 - input.image.channels_last],
                         own.is_picture,
                         own.placement,
                         own.options};
    }
    return tazza_model_set_input(inputs->model, blob, &(tazza_tensor){b.each, b.values});
}

static bool is_among(const cli_binding *files, int count, const char *blob) {
    for (int i = 0; i < count; i++)
        if (strcmp(files[i].blob, blob) == 0)
            return true;
    return false;
}

// Some nets have a scale for the height and another for the width.
static tazza_status feed_image_size(const cli_inputs *inputs, const tazza_input *input,
                                    tz_arena *arena, const cli_fed *fed) {
    const float known[] = {(float)fed->height, (float)fed->width,
                           fed->is_picture ? fed->placement.scale_y : 1,
                           fed->is_picture ? fed->placement.scale_x : 1};
    const int64_t count = tazza_shape_count(&input->shape);
    float *values = TZ_NEW(arena, float, count);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = known[i < 2 ? i : 2 + i % 2];
    return values ? tazza_model_set_input(inputs->model, input->name,
                                          &(tazza_tensor){input->shape, values})
                  : TAZZA_ERROR_MEMORY;
}

tazza_status cli_feed(cli_inputs *inputs, int first, int count, tz_arena *arena, cli_fed *fed) {
    const cli_binding *files = count ? inputs->files.items + first : NULL;
    *fed = (cli_fed){count == 1 ? files->path : NULL};
    for (int i = 0; i < count; i++)
        if (!is_among(files, i, files[i].blob))
            TZ_TRY(feed_blob(inputs, files + i, count - i, arena, fed));
    if (inputs->flags.first && !inputs->fed_a_picture)
        return TZ_INVALID("flags such as --%s are for pictures, and the inputs are arrays",
                          inputs->flags.first);
    tazza_input input;
    for (int i = 0; fed->samples && tazza_model_input_at(inputs->model, i, &input); i++)
        if (input.is_image_size && !is_among(files, count, input.name))
            TZ_TRY(feed_image_size(inputs, &input, arena, fed));
    return TAZZA_OK;
}
