#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "base/system.h"
#include "data/import/import.h"
#include "data/picture/image.h"
#include "formats/hdf5.h"

static void describe(tazza_context *context) {
    snprintf(context->description, sizeof context->description, "%s (%s%s), %d thread%s",
             context->device.name, context->device.variant, context->cpu.pairs ? ", bf16" : "",
             context->threads, context->threads == 1 ? "" : "s");
}

static tazza_status configure(tazza_context *context, const char *device, int threads) {
    enum { CPU, REFERENCE };
    static const char *const devices[] = {"cpu", "reference", NULL};
    TZ_TRY(tz_choose_threads(threads, &context->threads));
    if (device && (strncmp(device, "cuda", 4) == 0 || strncmp(device, "opencl", 6) == 0))
        return TZ_UNSUPPORTED("the device '%s' is not available: this version runs on CPUs only",
                              device);
    int chosen = CPU;
    if (device)
        TZ_TRY(tz_choose("device", device, devices, &chosen));
    TZ_TRY(tz_cpu_describe(&context->cpu));
    context->device = chosen == CPU ? tz_cpu_device(&context->cpu) : tz_reference_device;
    context->threads = chosen == CPU ? context->threads : 1;
    describe(context);
    return TAZZA_OK;
}

tazza_status tazza_context_new(tazza_context **context, const char *device, int threads) {
    *context = calloc(1, sizeof **context);
    if (!*context)
        return TZ_OUT_OF_MEMORY();
    const tazza_status status = configure(*context, device, threads);
    if (status != TAZZA_OK) {
        free(*context);
        *context = NULL;
    }
    return status;
}

void tazza_context_free(tazza_context *context) {
    free(context);
}

tazza_status tazza_context_set_precision(tazza_context *context, const char *precision) {
    enum { FP32, BF16 };
    static const char *const precisions[] = {"fp32", "bf16", NULL};
    int chosen = FP32;
    TZ_TRY(tz_choose("precision", precision, precisions, &chosen));
    const bool is_cpu = context->device.context == &context->cpu;
    context->cpu.pairs = chosen == BF16 && is_cpu ? tz_cpu_pairs(context->cpu.routines) : NULL;
    describe(context);
    if (chosen == BF16 && !context->cpu.pairs)
        tz_note(&context->notes, "bf16 would be no faster on %s here, so fp32 is used",
                context->description);
    return TAZZA_OK;
}

void tazza_context_on_note(tazza_context *context, void (*write)(void *user, const char *note),
                           void *user) {
    context->notes = (tz_notes){write, user};
}

const char *tazza_context_describe(const tazza_context *context) {
    return context->description;
}

tazza_status tz_context_machine(const tazza_context *context, tz_machine *machine) {
    machine->device = &context->device;
    return tz_workers_new(&machine->workers, context->threads);
}

tz_caffe_options tz_options_of(tz_arena *arena, const tazza_selection *selection) {
    tz_caffe_options options = {.probe = tz_probe_source};
    if (selection)
        options.state =
            (tz_caffe_state){selection->training, selection->level != 0, selection->level,
                             tz_split(arena, selection->stages ? selection->stages : "", ',')};
    return options;
}

bool tazza_feature_at(int index, tazza_feature *feature) {
    static const char images[] =
        "install libjpeg-dev and libpng-dev, and configure with -DTAZZA_IMAGES=ON";
    const tazza_feature features[] = {
        {"LMDB databases", tz_store_version(TZ_LMDB),
         "install liblmdb-dev, and configure with -DTAZZA_LMDB=ON"},
        {"LevelDB databases", tz_store_version(TZ_LEVELDB),
         "install libleveldb-dev, and configure with -DTAZZA_LEVELDB=ON"},
        {"HDF5 files", tz_hdf5_version(),
         "install libhdf5-dev, and configure with -DTAZZA_HDF5=ON"},
        {"JPEG images", tz_jpeg_version(), images},
        {"PNG images", tz_png_version(), images},
        {"gzipped files", tz_zlib_version(), "install zlib1g-dev"},
    };
    if (index < 0 || index >= TZ_COUNT(features))
        return false;
    *feature = features[index];
    return true;
}

const char *tazza_instruction_set_at(int index) {
    return tz_cpu_isa(index) ? tz_cpu_isa(index)->isa : NULL;
}

bool tazza_caffe_layer_at(int index, tazza_layer_type *type) {
    return tz_caffe_describe_type(index, type);
}
