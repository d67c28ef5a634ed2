// Boxes and their captions, on a picture of three channels.
#ifndef TAZZA_DATA_PICTURE_DRAW_H
#define TAZZA_DATA_PICTURE_DRAW_H

#include <tazza/array.h>

#include "data/picture/image.h"

void tz_draw_box(const tz_image *image, const tazza_box *box);

#endif
