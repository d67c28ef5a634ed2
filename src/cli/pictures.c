#include "cli/pictures.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"

// WIDTHxHEIGHT, one number for both, or xHEIGHT, which gives a width of 0.
static bool parse_size(const char *text, int *width, int *height) {
    enum { LONGEST_SIDE = 1 << 20 };
    char *end = NULL;
    const long across = strtol(text, &end, 10);
    const bool proportional = end == text;
    const long down = *end == 'x' || *end == 'X' ? strtol(end + 1, &end, 10) : across;
    if (*end || across < !proportional || down < 1 || across > LONGEST_SIDE || down > LONGEST_SIDE)
        return false;
    *width = (int)across;
    *height = (int)down;
    return true;
}

static tazza_status read_geometry(cli_arguments *arguments, cli_picture_flags *flags) {
    tazza_image_options *o = &flags->given;
    const char *size = cli_text(arguments, "size", NULL), *crop = cli_text(arguments, "crop", NULL);
    if (size && !tz_same_ignoring_case(size, "own") && !parse_size(size, &o->width, &o->height))
        return CLI_MISUSE(
            arguments, "--size must be WIDTHxHEIGHT, xHEIGHT, one side, or 'own', not '%s'", size);
    if (crop && (!parse_size(crop, &o->crop_width, &o->crop_height) || o->crop_width == 0))
        return CLI_MISUSE(arguments, "--crop must be WIDTHxHEIGHT or one side, not '%s'", crop);
    TZ_TRY(cli_integer(arguments, "short_side", 1, &o->short_side));
    if (size && o->short_side)
        return CLI_MISUSE(arguments, "give either --size or --short_side");
    flags->has_size = size || o->short_side;
    return cli_integer(arguments, "border", 0, &o->border);
}

static tazza_status read_colour(cli_arguments *arguments, const char *name, float colour[3],
                                int *count) {
    const tz_names numbers = tz_split(&arguments->arena, cli_text(arguments, name, ""), ',');
    *count = numbers.count;
    if (numbers.count == 2 || numbers.count > 3)
        return CLI_MISUSE(arguments, "--%s takes one number, or three with commas between", name);
    for (int c = 0; c < 3 && numbers.count; c++)
        TZ_TRY(cli_number(arguments, name, numbers.items[c % numbers.count], &colour[c]));
    return TAZZA_OK;
}

static tazza_status read_mean(cli_arguments *arguments, cli_picture_flags *flags) {
    const char *text = cli_text(arguments, "mean", "");
    if (tz_ends_with(text, ".binaryproto") || tz_ends_with(text, ".npy")) {
        TZ_TRY(tazza_array_read(&flags->mean_file, text, NULL));
        flags->given.mean_image = tazza_array_tensor(flags->mean_file);
        return TAZZA_OK;
    }
    if (tz_path_probe(text, NULL) == TZ_PATH_FILE)
        return CLI_MISUSE(arguments, "--mean takes one number, or three with commas between, or a "
                                     "file whose name ends in .binaryproto or .npy");
    return read_colour(arguments, "mean", flags->given.mean, &flags->means);
}

static tazza_status read_std(cli_arguments *arguments, cli_picture_flags *flags) {
    const float *mean = flags->given.mean, *std = flags->given.std;
    TZ_TRY(read_colour(arguments, "std", flags->given.std, &flags->stds));
    if (flags->stds && !(std[0] > 0 && std[1] > 0 && std[2] > 0))
        return CLI_MISUSE(arguments, "--std must be above 0");
    if (flags->stds && std[0] < 1 && mean[0] > 0 && mean[0] < 1)
        return CLI_MISUSE(arguments,
                          "--mean and --std look meant for pixels of 0 to 1, but pixels go to 255; "
                          "give --mean %g,%g,%g --std %g,%g,%g and no --scale",
                          255.0 * mean[0], 255.0 * mean[1], 255.0 * mean[2], 255.0 * std[0],
                          255.0 * std[1], 255.0 * std[2]);
    return TAZZA_OK;
}

tazza_status cli_read_picture_flags(cli_arguments *arguments, cli_picture_flags *flags) {
    static const cli_flag all[] = {CLI_PICTURE_FLAGS};
    for (int i = TZ_COUNT(all) - 1; i >= 0; i--)
        flags->first = cli_text(arguments, all[i].name, NULL) ? all[i].name : flags->first;
    const char *scale = cli_text(arguments, "scale", NULL);
    flags->has_order = cli_text(arguments, "rgb", NULL) || cli_switch(arguments, "bgr");
    flags->given.rgb = cli_switch(arguments, "rgb");
    if (flags->given.rgb && cli_switch(arguments, "bgr"))
        return CLI_MISUSE(arguments, "give either --rgb or --bgr");
    if (scale)
        TZ_TRY(cli_number(arguments, "scale", scale, &flags->given.scale));
    if (scale && flags->given.scale == 0)
        return CLI_MISUSE(arguments, "--scale cannot be 0");
    TZ_TRY(read_geometry(arguments, flags));
    TZ_TRY(read_mean(arguments, flags));
    return read_std(arguments, flags);
}

tazza_image_options cli_picture_options(const cli_picture_flags *flags, tazza_image_options own) {
    tazza_image_options options = flags->given;
    options.channels = own.channels;
    options.channels_last = own.channels_last;
    options.rgb = flags->has_order ? options.rgb : own.rgb;
    options.scale = options.scale != 0 ? options.scale : own.scale;
    if (!flags->has_size) {
        options.height = own.height;
        options.width = own.width;
        options.short_side = own.short_side;
        options.long_side = own.long_side;
    }
    if (!flags->has_size && !options.crop_height && !options.border) {
        options.crop_height = own.crop_height;
        options.crop_width = own.crop_width;
    }
    if (!flags->means && !flags->mean_file) {
        memcpy(options.mean, own.mean, sizeof options.mean);
        options.mean_image = own.mean_image;
    }
    if (!flags->stds)
        memcpy(options.std, own.std, sizeof options.std);
    return options;
}
