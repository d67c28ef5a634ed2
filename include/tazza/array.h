// Numbers, pictures and names, from and to files.
#ifndef TAZZA_ARRAY_H
#define TAZZA_ARRAY_H

#include <tazza/context.h>

TAZZA_BEGIN_C

typedef struct tazza_array tazza_array;

// How a picture becomes a tensor of 1 x channels x height x width, each value being
// (pixel - mean) scale / std for pixels from 0 to 255. Zeroed, it keeps the picture as it is.
typedef struct tazza_image_options {
    int channels;      // 1, 3, or 0 for as many as the file has
    int height, width; // to resize to; a 0 follows the other in proportion, and two keep the size
    bool rgb;          // otherwise blue comes first, as in Caffe
    float mean[3];     // in the order of the tensor's channels
    float scale;       // 0 stands for 1
    // In place of `mean` if it has data: channels x height x width, with or without a first axis of
    // 1. Unless it has the resized picture's size, its mean colour is used.
    tazza_tensor mean_image;
    // In place of the size, unless the first is 0: what the shorter side becomes, as long as the
    // longer one stays within the second.
    int short_side, long_side;
    int crop_height, crop_width; // from the centre, after resizing; or zeros
    int border;                  // how many times the outermost pixels are repeated, at the end
    float std[3];                // in the order of the tensor's channels; 0 stands for 1
    bool channels_last;          // the tensor that is read is 1 x height x width x channels instead
} tazza_image_options;

// Reads a .npy file of any real numeric type, a JPEG or PNG image, or a .binaryproto. `options` may
// be NULL.
TAZZA_API tazza_status tazza_array_read(tazza_array **array, const char *path,
                                        const tazza_image_options *options);
TAZZA_API void tazza_array_free(tazza_array *array);
TAZZA_API tazza_tensor tazza_array_tensor(const tazza_array *array);

// A point (x, y) of the picture is at (x scale_x - left, y scale_y - top) in the tensor.
typedef struct tazza_placement {
    int height, width; // of the picture
    float scale_x, scale_y, left, top;
} tazza_placement;

// False if the array did not come from a picture.
TAZZA_API bool tazza_array_placement(const tazza_array *array, tazza_placement *placement);

TAZZA_API tazza_status tazza_write_npy(const char *path, const tazza_tensor *tensor);
TAZZA_API tazza_status tazza_write_binaryproto(const char *path, const tazza_tensor *tensor);
// Writes one image of 1 or 3 channels as .png or .jpg, undoing the options' std, scale, mean and
// order.
TAZZA_API tazza_status tazza_write_picture(const char *path, const tazza_tensor *tensor,
                                           const tazza_image_options *options);

typedef struct tazza_box {
    float left, top, right, bottom; // in pixels
    int label;                      // chooses the colour
    const char *caption;            // may be NULL
} tazza_box;

// Writes a copy of a picture, as .png or .jpg, with the boxes drawn on it.
TAZZA_API tazza_status tazza_draw_boxes(const char *path, const char *picture,
                                        const tazza_box *boxes, int count);

typedef struct tazza_names tazza_names;

// The names of classes: one on each line, or a label map of the SSD fork.
TAZZA_API tazza_status tazza_names_read_labels(tazza_names **names, const char *path);
// The paths of the pictures at any depth under a folder, or on the lines of a list, also MXNet's.
// Those that a list has are looked for from the working folder, and then from the list's own.
TAZZA_API tazza_status tazza_names_list_pictures(tazza_names **names, tazza_context *context,
                                                 const char *path);
TAZZA_API void tazza_names_free(tazza_names *names);
// NULL past the last.
TAZZA_API const char *tazza_name_at(const tazza_names *names, int index);

TAZZA_END_C

#endif
