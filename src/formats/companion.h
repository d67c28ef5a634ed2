// What a trained model needs beside its own files: the names of its classes, and how pictures are
// prepared for it. For net.onnx that is in net.tazza.json, which docs/training.md describes.
#ifndef TAZZA_FORMATS_COMPANION_H
#define TAZZA_FORMATS_COMPANION_H

#include <tazza/array.h>

#include "base/arena.h"

typedef struct tz_companion {
    const char *path;   // NULL if the model has none
    const char *labels; // a file, or NULL
    bool has_pictures;
    tazza_image_options pictures;
} tz_companion;

const char *tz_companion_path(tz_arena *arena, const char *model);
tazza_status tz_companion_read(tz_arena *arena, const char *model, tz_companion *companion);

// `pictures` may be NULL. The files that it writes are added to `paths`.
tazza_status tz_companion_write(tz_arena *arena, const char *model, tz_names classes,
                                const tazza_image_options *pictures, tz_names *paths);

#endif
