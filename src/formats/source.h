// What a model says about the data that feeds it. The data folder acts on it.
#ifndef TAZZA_FORMATS_SOURCE_H
#define TAZZA_FORMATS_SOURCE_H

#include "base/arena.h"
#include "formats/filler.h"

typedef enum { TZ_NEAREST, TZ_LINEAR, TZ_CUBIC, TZ_AREA } tz_resampling;

// Each pair is the range of a draw. The shorter side is drawn, then how many times longer the other
// one is, and then a stretch of the height and of the width. A pair of zeros leaves that step out.
typedef struct tz_random_resize {
    bool enabled, may_enlarge;
    int side[2];
    float ratio[2], stretch[2][2];
    tz_resampling shrinking, enlarging;
} tz_random_resize;

// A sample is (pixel - mean) scale / std, after resizing and cropping, and is perhaps mirrored.
// ImageNet's usual recipe is a `short_side` of 256 and a `crop` of 224, which in training is random
// and goes with `random_mirror`.
typedef struct tz_transform {
    int channels;      // of a decoded picture: 1, 3, or 0 for as many as it has
    bool converts_raw; // raw pixels get those channels too, which in Caffe they do not
    bool rgb;          // red comes first, also in the mean and std; otherwise blue does
    int size[2];    // height and width to resize to; a 0 follows the other, and two keep the size
    int short_side; // in place of the size, unless it is 0: what the shorter side becomes
    tz_random_resize random_resize;
    int crop[2]; // or zeros; from the centre unless it is random
    bool random_crop, random_mirror;
    bool pad_width; // samples differ in width, and a batch is padded with zeros to its widest
    float scale;
    float std[3]; // for the first three channels; 0 stands for 1
    // No data: none. One value, one for each channel, or a whole image, which is cropped where the
    // sample is. After a random resize it is cropped in its centre.
    tz_tensor mean;
} tz_transform;

typedef enum {
    TZ_RECORDS,       // a database; its fields are those below
    TZ_PICTURE_LIST,  // a list of files and labels; likewise
    TZ_CLASS_FOLDERS, // a folder with a folder of pictures for each class; likewise
    TZ_HDF5,          // a list of HDF5 files; its fields are their data sets
    TZ_MADE_UP        // one field, from a filler
} tz_source_kind;

// There is a field for each tensor of a record, and then one for the samples' widths. Only Caffe2's
// records can have other than these two tensors.
enum { TZ_SAMPLES, TZ_LABELS, TZ_WIDTHS, TZ_RECORD_FIELDS };

// Two sources that differ only in `is_held_out` have no sample in common, and between them all.
typedef struct tz_split_off {
    float share; // of the samples that are held out; at least one is, unless this is 0
    uint64_t seed;
    bool is_held_out; // the source gives those, and otherwise the rest
} tz_split_off;

typedef struct tz_source {
    tz_source_kind kind;
    const char *place; // for errors
    const char *path;
    const char *root; // of the pictures in a list
    int batch;
    bool shuffle;    // anew for each epoch
    int random_skip; // unless it is 0, fewer samples than this are passed over at the start
    // No batch runs on into the next epoch. An epoch's last is smaller, so that
    // ceil(samples / batch) batches have each sample once. Not with `random_skip`.
    bool whole_epochs;
    tz_split_off split;
    // The names of the labels. Class folders are matched with them, and without any are numbered in
    // alphabetical order.
    tz_names classes;
    tz_names data_sets;
    tz_filler filler;
    tz_transform transform;
    // Set by the probe, from the first record or file.
    tazza_shape record; // channels x height x width, after resizing; 1 x 1 x count unless an image
    bool is_image;      // otherwise its field has the tensor's own shape, after the batch's axis
    bool is_encoded;
    bool has_transcripts; // then each label is a row, padded with -1 to the batch's longest
    tazza_shape *fields;  // of a batch
    int field_count;
    int label_field; // the second tensor after an image, and otherwise the last; 0 if there is none
} tz_source;

// Importers need a source's shapes, but cannot read its data themselves.
typedef tazza_status tz_source_probe(tz_arena *arena, tz_source *source);

#endif
