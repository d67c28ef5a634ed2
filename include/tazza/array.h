// Numbers from and to files.
#ifndef TAZZA_ARRAY_H
#define TAZZA_ARRAY_H

#include <tazza/core.h>

TAZZA_BEGIN_C

typedef struct tazza_array tazza_array;

// How a picture becomes a tensor of 1 x channels x height x width, each value being
// (pixel - mean) scale for pixels from 0 to 255. Zeroed, it keeps the picture as it is.
typedef struct tazza_image_options {
    int channels;      // 1, 3, or 0 for as many as the file has
    int height, width; // to resize to; a 0 follows the other in proportion, and two keep the size
    bool rgb;          // otherwise blue comes first, as in Caffe
    float mean[3];     // in the order of the tensor's channels
    float scale;       // 0 stands for 1
} tazza_image_options;

// Reads a .npy file of any real numeric type, or a JPEG or PNG image; the content says which.
// `options` may be NULL.
TAZZA_API tazza_status tazza_array_read(tazza_array **array, const char *path,
                                        const tazza_image_options *options);
TAZZA_API void tazza_array_free(tazza_array *array);
TAZZA_API tazza_tensor tazza_array_tensor(const tazza_array *array);

// The size of the picture before any resizing. False if the array came from a .npy file.
TAZZA_API bool tazza_array_image_size(const tazza_array *array, int *height, int *width);

TAZZA_API tazza_status tazza_write_npy(const char *path, const tazza_tensor *tensor);

TAZZA_END_C

#endif
