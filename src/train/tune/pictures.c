#include "train/tune/pictures.h"

#include <math.h>
#include <string.h>

#include "formats/mxnet/mxnet.h"
#include "ops/transpose.h"
#include "ops/unary.h"

// Models for smaller pictures, or for grey ones, are mostly for symbols, which mirroring spoils.
static bool is_for_photos(const tazza_shape *wanted) {
    enum { SMALLEST_SIDE = 96 };
    return wanted->dims[0] == 3 && wanted->dims[1] >= SMALLEST_SIDE &&
           wanted->dims[2] >= SMALLEST_SIDE;
}

// Whether the net starts by shrinking its input as one does pixels of 0 to 255.
static bool scales_its_own(const tz_net *net) {
    const tz_value *value = net->graph.inputs.count ? net->graph.inputs.items[0] : NULL;
    TZ_EACH (n, net->graph.nodes) {
        const tz_node *node = net->graph.nodes.items[n];
        if (node->inputs[0] != value || !tz_reads(node, 0))
            continue;
        if (node->op == &tz_op_times && fabsf(*(const float *)node->attributes) < 1.F / 32)
            return true;
        if (node->op == &tz_op_plus || node->op == &tz_op_transpose || node->op->is_view)
            value = node->outputs[0];
    }
    return false;
}

// Gluon's exports have no loss, and the older models of MXNet do.
static void guess_colours(const tz_subject *s, const tazza_shape *wanted, tz_preparation *p) {
    const bool is_mxnet = tz_subject_is(s, &tz_mxnet_format);
    const bool is_recent = !s->has_weights || (s->whole.red_first && !(is_mxnet && s->whole.loss));
    if (scales_its_own(&s->whole)) {
        p->plain = (tazza_image_options){.rgb = s->whole.red_first};
        p->origin = "the model scales them itself";
    } else if (wanted->dims[0] != 3) {
        p->plain = (tazza_image_options){.scale = 1.F / 255};
        p->origin = "usual for such pictures";
    } else if (is_recent) {
        p->plain = (tazza_image_options){
            .rgb = true, .mean = {123.675F, 116.28F, 103.53F}, .std = {58.395F, 57.12F, 57.375F}};
        p->origin = "usual for ImageNet";
    } else if (is_mxnet) {
        p->plain = (tazza_image_options){.rgb = true};
        p->origin = "usual for MXNet's older models";
    } else {
        p->plain = (tazza_image_options){.mean = {104, 117, 123}};
        p->origin = "usual for Caffe and Caffe2";
    }
}

// With ImageNet's margin of 256 to 224.
static void make_room_to_crop(tazza_image_options *o, int height, int width) {
    o->crop_height = height;
    o->crop_width = width;
    o->short_side = height == width ? height * 8 / 7 : 0;
    o->height = o->short_side ? 0 : height * 8 / 7;
    o->width = o->short_side ? 0 : width * 8 / 7;
}

static void guess_geometry(const tz_source *source, const tazza_shape *wanted, tz_preparation *p) {
    const int height = (int)wanted->dims[1], width = (int)wanted->dims[2];
    p->mirrors = is_for_photos(wanted) && !source->has_transcripts;
    p->crops = p->mirrors && (source->record.dims[1] != height || source->record.dims[2] != width);
    p->plain.height = height;
    p->plain.width = width;
}

static void follow_data_layer(const tz_transform *own, const tz_source *source,
                              const tazza_shape *wanted, tz_preparation *p) {
    *p = (tz_preparation){{.scale = own->scale,
                           .height = (int)wanted->dims[1],
                           .width = own->pad_width ? 0 : (int)wanted->dims[2]},
                          own->crop[0] > 0,
                          own->random_mirror,
                          own->random_resize,
                          "as its data layer has it"};
    tazza_image_options *o = &p->plain;
    if (own->mean.shape.rank > 1)
        o->mean_image = (tazza_tensor){own->mean.shape, own->mean.data};
    for (int c = 0; c < 3 && own->mean.shape.rank == 1; c++)
        o->mean[c] = tz_floats(&own->mean)[c % tz_count(&own->mean)];
    const int64_t *stored = source->record.dims + 1;
    const int size[2] = {own->size[0]         ? own->size[0]
                         : source->is_encoded ? 0
                                              : (int)stored[0],
                         own->size[1]         ? own->size[1]
                         : source->is_encoded ? 0
                                              : (int)stored[1]};
    if (p->crops && size[0] >= o->height && size[1] >= o->width) {
        o->crop_height = o->height;
        o->crop_width = o->width;
        o->height = size[0];
        o->width = size[1];
    }
}

// Once any number is given, a guess at the others would be for pixels on another scale.
static tazza_status take_colours(const tazza_training *training, bool was_guessed,
                                 tz_preparation *p) {
    static const char *const orders[] = {"bgr", "rgb", NULL};
    const tazza_image_options *given = &training->pictures;
    tazza_image_options *o = &p->plain;
    const bool has_mean = training->has_mean || given->mean_image.data || given->mean[0] != 0 ||
                          given->mean[1] != 0 || given->mean[2] != 0;
    const bool has_any = has_mean || given->scale != 0 || given->std[0] != 0,
               afresh = has_any && was_guessed;
    int order = o->rgb;
    if (training->order)
        TZ_TRY(tz_choose("order of colours", training->order, orders, &order));
    const tazza_image_options old = *o;
    for (int c = 0; c < 3; c++) {
        const int from = order == old.rgb ? c : 2 - c;
        o->mean[c] = has_mean || afresh ? given->mean[c] : old.mean[from];
        o->std[c] = given->std[0] != 0 || afresh ? given->std[c] : old.std[from];
    }
    o->rgb = order;
    o->mean_image = has_mean ? given->mean_image : o->mean_image;
    o->scale = given->scale != 0 || afresh ? given->scale : o->scale;
    p->origin = has_any || training->order ? "as given" : p->origin;
    return TAZZA_OK;
}

static tazza_status take_geometry(const tazza_training *training, const tazza_shape *wanted,
                                  tz_preparation *p) {
    static const char *const ways[] = {"none", "crop", "mirror", "both", NULL};
    const tazza_image_options *given = &training->pictures;
    tazza_image_options *o = &p->plain;
    const bool has_size = training->has_size || given->height || given->width || given->short_side;
    if (given->border)
        return TZ_UNSUPPORTED("training cannot give pictures a border");
    if (has_size || given->crop_height) {
        o->height = given->height;
        o->width = given->width;
        o->short_side = given->short_side;
        o->crop_height =
            given->crop_height || !given->short_side ? given->crop_height : (int)wanted->dims[1];
        o->crop_width =
            given->crop_width || !given->short_side ? given->crop_width : (int)wanted->dims[2];
        if (!has_size)
            make_room_to_crop(o, o->crop_height, o->crop_width);
        p->crops = o->crop_height && (p->crops || p->mirrors);
        p->resize.enabled = false;
    }
    int way = p->crops + 2 * p->mirrors;
    if (training->augment)
        TZ_TRY(tz_choose("augmentation", training->augment, ways, &way));
    p->crops = way & 1;
    p->mirrors = way & 2;
    p->resize.enabled &= p->crops;
    if (p->crops && !o->crop_height && !(o->height && o->width))
        return TZ_INVALID("pictures of differing sizes are cropped only to a size that is given");
    if (p->crops && !o->crop_height)
        make_room_to_crop(o, o->height, o->width);
    return TAZZA_OK;
}

// As in running a model, a mean image of another size stands for its mean colour.
static tazza_status fit_mean(tz_subject *s, tazza_image_options *o) {
    const tazza_shape *shape = &o->mean_image.shape;
    if (!o->mean_image.data)
        return shape->rank ? TZ_INVALID("%s: the mean_file of its data layer is not there (paths "
                                        "are relative to the "
                                        "working folder); --mean gives another",
                                        s->path)
                           : TAZZA_OK;
    const int64_t *dims = shape->dims + (shape->rank == 4), area = dims[1] * dims[2];
    if (shape->rank < 3 || dims[0] != o->channels || tz_shape_count(shape) != dims[0] * area)
        return TZ_INVALID("the mean is %s, which is no picture of %d channels", TZ_SHAPE(shape),
                          o->channels);
    const float *values = o->mean_image.data;
    for (int c = 0; c < 3; c++) {
        double sum = 0;
        for (int64_t i = 0; i < area; i++)
            sum += values[c % dims[0] * area + i];
        o->mean[c] = (float)(sum / (double)area);
    }
    o->mean_image = dims[1] == o->height && dims[2] == o->width
                        ? (tazza_tensor){{3, {dims[0], dims[1], dims[2]}},
                                         tz_arena_copy(&s->arena, values,
                                                       (size_t)(dims[0] * area) * sizeof *values)}
                        : (tazza_tensor){0};
    return tz_arena_status(&s->arena);
}

tazza_status tz_prepare_pictures(tz_subject *s, const tazza_training *training,
                                 const tz_source *source, const tazza_shape *wanted,
                                 const tz_transform *own, tz_preparation *p) {
    if (own) {
        follow_data_layer(own, source, wanted, p);
    } else {
        guess_colours(s, wanted, p);
        guess_geometry(source, wanted, p);
    }
    if (s->companion.has_pictures) {
        p->plain = s->companion.pictures;
        p->crops = p->plain.crop_height > 0;
        p->origin = tz_arena_format(&s->arena, "from %s", s->companion.path);
    }
    p->plain.channels = (int)wanted->dims[0];
    TZ_TRY(take_colours(training, !own && !s->companion.has_pictures, p));
    TZ_TRY(take_geometry(training, wanted, p));
    return fit_mean(s, &p->plain);
}

tz_transform tz_transform_of(const tz_preparation *p, const tz_source *stored, bool training) {
    const tazza_image_options *o = &p->plain;
    const int64_t *dims = stored->record.dims;
    const bool is_picture = o->channels == 1 || o->channels == 3;
    tz_transform t = {.channels = is_picture ? o->channels : 0,
                      .converts_raw = is_picture,
                      .rgb = o->rgb && o->channels == 3,
                      .short_side = o->short_side,
                      .crop = {o->crop_height, o->crop_width},
                      .random_crop = training && p->crops,
                      .random_mirror = training && p->mirrors,
                      .pad_width =
                          !o->crop_height && !o->width && (o->height || stored->has_transcripts),
                      .scale = o->scale != 0 ? o->scale : 1,
                      .mean = {.shape = {1, {o->channels == 3 ? 3 : 1}}, .data = (void *)o->mean}};
    if (stored->is_encoded || dims[1] != o->height ||
        dims[2] != o->width) { // floats cannot be resized
        t.size[0] = o->height;
        t.size[1] = o->width;
    }
    if (training)
        t.random_resize = p->resize;
    if (o->mean_image.data)
        t.mean = (tz_tensor){.shape = o->mean_image.shape, .data = (void *)o->mean_image.data};
    memcpy(t.std, o->std, sizeof t.std);
    return t;
}

static void add_colour(tz_message *text, const char *name, const float *values, int channels) {
    if (values[0] == 0 && values[1] == 0 && values[2] == 0)
        return;
    tz_message_add(text, ", %s %g", name, values[0]);
    if (channels == 3)
        tz_message_add(text, ",%g,%g", values[1], values[2]);
}

void tz_describe_preparation(const tz_preparation *p, tz_message *text) {
    const tazza_image_options *o = &p->plain;
    tz_message_add(text, "pictures:  ");
    if (o->short_side)
        tz_message_add(text, "short side %d", o->short_side);
    else if (o->height)
        tz_message_add(text, "size %.0dx%d", o->width, o->height);
    else
        tz_message_add(text, "their own size");
    if (o->crop_height)
        tz_message_add(text, ", %scrop %dx%d", p->crops ? "random " : "", o->crop_width,
                       o->crop_height);
    tz_message_add(text, "%s%s\ncolours:   %s", p->resize.enabled ? ", random resizing" : "",
                   p->mirrors ? ", random mirroring" : "",
                   o->channels == 1   ? "grey"
                   : o->channels != 3 ? "as stored"
                   : o->rgb           ? "RGB"
                                      : "BGR");
    if (o->mean_image.data)
        tz_message_add(text, ", mean image");
    else
        add_colour(text, "mean", o->mean, o->channels);
    if (o->scale != 0 && o->scale != 1)
        tz_message_add(text, ", scale %g", o->scale);
    if (o->std[0] != 1 || o->std[1] != 1 || o->std[2] != 1)
        add_colour(text, "std", o->std, o->channels);
    tz_message_add(text, " (%s)\n", p->origin);
}
