#include "cli/inputs.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cli/log.h"

cli_binding cli_split_binding(tz_arena *arena, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals || tz_path_probe(text, NULL) == TZ_PATH_FILE)
        return (cli_binding){NULL, text};
    return (cli_binding){tz_arena_text(arena, text, (size_t)(equals - text)), equals + 1};
}

// WIDTHxHEIGHT, one number for both, xHEIGHT to keep the proportions, or "own".
static tazza_status read_size(cli_arguments *arguments, const char *text, cli_inputs *inputs) {
    enum { LONGEST_SIDE = 1 << 20 };
    inputs->has_size = true;
    if (tz_same_ignoring_case(text, "own"))
        return TAZZA_OK;
    char *end = NULL;
    const long width = strtol(text, &end, 10);
    const bool proportional = end == text;
    const long height = *end == 'x' || *end == 'X' ? strtol(end + 1, &end, 10) : width;
    if (*end || width < !proportional || height < 1 || width > LONGEST_SIDE ||
        height > LONGEST_SIDE)
        return CLI_MISUSE(
            arguments, "--size must be WIDTHxHEIGHT, xHEIGHT, one side, or 'own', not '%s'", text);
    inputs->image.width = (int)width;
    inputs->image.height = (int)height;
    return TAZZA_OK;
}

static tazza_status read_image_flags(cli_arguments *arguments, cli_inputs *inputs) {
    const char *size = cli_text(arguments, "size", NULL),
               *scale = cli_text(arguments, "scale", NULL);
    const tz_names means = tz_split(&arguments->arena, cli_text(arguments, "mean", ""), ',');
    inputs->image.rgb = cli_switch(arguments, "rgb");
    inputs->has_image_flags = size || scale || means.count || inputs->image.rgb;
    inputs->means = means.count;
    if (size)
        TZ_TRY(read_size(arguments, size, inputs));
    if (scale)
        TZ_TRY(cli_number(arguments, "scale", scale, &inputs->image.scale));
    if (scale && inputs->image.scale == 0)
        return CLI_MISUSE(arguments, "--scale cannot be 0");
    if (means.count == 2 || means.count > 3)
        return CLI_MISUSE(arguments, "--mean takes one number, or three with commas between");
    for (int c = 0; c < 3 && means.count; c++)
        TZ_TRY(cli_number(arguments, "mean", means.items[c % means.count], &inputs->image.mean[c]));
    return TAZZA_OK;
}

// A file without a blob goes where the file before it went, or to the first input.
tazza_status cli_read_inputs(cli_arguments *arguments, tazza_model *model, cli_inputs *inputs) {
    *inputs = (cli_inputs){.model = model, .one_blob = true};
    tazza_input first;
    if (!tazza_model_input_at(model, 0, &first))
        return tazza_model_check(model);
    const tz_names given = cli_all(arguments, "input");
    if (given.count == 0 && !first.from_database)
        return CLI_MISUSE(arguments, "--input is needed, for '%s' of %s", first.name,
                          cli_shape(&arguments->arena, &first.shape));
    const char *blob = first.name;
    TZ_EACH (i, given) {
        cli_binding file = cli_split_binding(&arguments->arena, given.items[i]);
        inputs->one_blob &= i == 0 || !file.blob || strcmp(file.blob, blob) == 0;
        blob = file.blob = file.blob ? file.blob : blob;
        TZ_PUSH(&arguments->arena, inputs->files, file);
    }
    TZ_TRY(read_image_flags(arguments, inputs));
    if (inputs->has_image_flags && given.count == 0)
        return CLI_MISUSE(arguments,
                          "--size, --mean, --scale and --rgb are for pictures given to --input");
    return TAZZA_OK;
}

static tazza_status find_input(tazza_model *model, const char *blob, tazza_input *input) {
    for (int i = 0; tazza_model_input_at(model, i, input); i++)
        if (strcmp(input->name, blob) == 0)
            return TAZZA_OK;
    return tazza_model_set_input(model, blob, &(tazza_tensor){0}); // for its error
}

// The model's own way with pictures, under whatever the flags say.
static tazza_image_options image_options(const cli_inputs *inputs, tazza_image_options options) {
    const tazza_image_options *flags = &inputs->image;
    if (inputs->has_size) {
        options.height = flags->height;
        options.width = flags->width;
    }
    if (inputs->means)
        memcpy(options.mean, flags->mean, sizeof options.mean);
    options.scale = flags->scale != 0 ? flags->scale : options.scale;
    options.rgb = flags->rgb;
    return options;
}

static tazza_status read_file(cli_inputs *inputs, const char *path, const tazza_input *input,
                              tz_arena *arena, tazza_array **array) {
    const tazza_image_options options = image_options(inputs, input->image);
    TZ_TRY(tazza_array_read(array, path, &options));
    int height = 0, width = 0;
    if (!tazza_array_image_size(*array, &height, &width))
        return inputs->has_image_flags
                   ? TZ_INVALID(
                         "--size, --mean, --scale and --rgb are for pictures, and '%s' is an array",
                         path)
                   : TAZZA_OK;
    if (inputs->means == 3 && options.channels == 1)
        return TZ_INVALID("--mean has three numbers, but the input has one channel");
    const tazza_shape resized = tazza_array_tensor(*array).shape;
    if (!inputs->has_size && !inputs->noted_resizing &&
        (height != resized.dims[2] || width != resized.dims[3])) {
        cli_note(tz_arena_format(
            arena,
            "pictures are resized to fit the model, '%s' to %dx%d; --size chooses another size",
            path, (int)resized.dims[3], (int)resized.dims[2]));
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
                              tz_arena *arena) {
    const char *blob = files[0].blob;
    tazza_input input = {0};
    TZ_TRY(find_input(inputs->model, blob, &input));
    batch b = {0};
    for (int i = 0; i < count; i++)
        b.files += strcmp(files[i].blob, blob) == 0;
    for (int i = 0; i < count; i++) {
        if (strcmp(files[i].blob, blob) != 0)
            continue;
        tazza_array *array = NULL;
        tazza_status status = read_file(inputs, files[i].path, &input, arena, &array);
        if (status == TAZZA_OK)
            status =
                add_to_batch(&b, files[i].path, tazza_array_tensor(array), input.shape.rank, arena);
        tazza_array_free(array);
        TZ_TRY(status);
    }
    b.each.dims[0] *= b.files;
    return tazza_model_set_input(inputs->model, blob, &(tazza_tensor){b.each, b.values});
}

tazza_status cli_feed(cli_inputs *inputs, int first, int count, tz_arena *arena) {
    for (int i = 0; i < count; i++) {
        const cli_binding *files = inputs->files.items + first;
        bool seen = false;
        for (int j = 0; j < i && !seen; j++)
            seen = strcmp(files[j].blob, files[i].blob) == 0;
        if (!seen)
            TZ_TRY(feed_blob(inputs, files + i, count - i, arena));
    }
    return TAZZA_OK;
}
