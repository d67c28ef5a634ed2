#include "data/picture/draw.h"

#include <math.h>
#include <string.h>

enum { GLYPH_WIDTH = 3, GLYPH_HEIGHT = 5 };

// Five rows of three dots, each row an octal digit. Letters have one case.
static unsigned glyph_of(char c) {
    static const char known[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ.-_ ";
    static const uint16_t glyphs[] = {
        075557, 026227, 071747, 071317, 055711, 074717, 074757, 071122, 075757, 075717,
        025755, 065656, 034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152,
        055655, 044447, 057755, 065555, 025552, 065644, 025573, 065655, 034216, 072222,
        055557, 055552, 055775, 055255, 055222, 071247, 000002, 000700, 000007, 000000};
    const char *found = strchr(known, c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
    return found ? glyphs[found - known] : 061202; // a question mark
}

static void fill(const tz_image *image, int64_t left, int64_t top, int64_t width, int64_t height,
                 const uint8_t *colour) {
    for (int64_t y = tz_max(top, 0); y < tz_min(top + height, image->height); y++)
        for (int64_t x = tz_max(left, 0); x < tz_min(left + width, image->width); x++)
            memcpy(image->pixels + (y * image->width + x) * 3, colour, 3);
}

static void draw_caption(const tz_image *image, int64_t left, int64_t bottom, int64_t dot,
                         const char *text, const uint8_t *colour) {
    static const uint8_t black[3] = {0};
    const int64_t length = (int64_t)strlen(text), advance = (GLYPH_WIDTH + 1) * dot;
    const int64_t width = length * advance + dot, height = (GLYPH_HEIGHT + 2) * dot;
    const int64_t top = tz_max(bottom - height, 0);
    left = tz_max(tz_min(left, image->width - width), 0);
    fill(image, left, top, width, height, colour);
    for (int64_t i = 0; i < length; i++)
        for (int bit = 0; bit < GLYPH_WIDTH * GLYPH_HEIGHT; bit++)
            if (glyph_of(text[i]) >> bit & 1)
                fill(image, left + i * advance + (GLYPH_WIDTH - bit % GLYPH_WIDTH) * dot,
                     top + (GLYPH_HEIGHT - bit / GLYPH_WIDTH) * dot, dot, dot, black);
}

static int64_t pixel_at(float position, int size) {
    return llround(fmin(fmax(position, 0), size));
}

void tz_draw_box(const tz_image *image, const tazza_box *box) {
    // Blue, green and red, all light enough for black text.
    static const uint8_t colours[][3] = {{255, 190, 90},  {60, 220, 60},  {50, 170, 255},
                                         {230, 130, 255}, {40, 230, 240}, {230, 230, 70},
                                         {130, 130, 255}, {255, 160, 180}};
    const uint8_t *colour = colours[(unsigned)box->label % (unsigned)TZ_COUNT(colours)];
    const int64_t line = tz_max(2, tz_max(image->width, image->height) / 350);
    const int64_t left = pixel_at(box->left, image->width),
                  right = pixel_at(box->right, image->width);
    const int64_t top = pixel_at(box->top, image->height),
                  bottom = pixel_at(box->bottom, image->height);
    fill(image, left, top, right - left, line, colour);
    fill(image, left, bottom - line, right - left, line, colour);
    fill(image, left, top, line, bottom - top, colour);
    fill(image, right - line, top, line, bottom - top, colour);
    if (box->caption && *box->caption)
        draw_caption(image, left, top, line, box->caption, colour);
}
