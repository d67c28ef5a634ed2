#include "ops/boxes.h"

#include <math.h>

tz_box tz_box_adjust(tz_box box, const float deltas[4], float edge) {
    const float width = box.right - box.left + edge, height = box.bottom - box.top + edge;
    const float x = box.left + width / 2 + deltas[0] * width;
    const float y = box.top + height / 2 + deltas[1] * height;
    const float across = expf(deltas[2]) * width / 2, down = expf(deltas[3]) * height / 2;
    return (tz_box){x - across, y - down, x + across, y + down};
}

static float least(float a, float b) {
    return a < b ? a : b;
}

static float most(float a, float b) {
    return a > b ? a : b;
}

tz_box tz_box_clip(tz_box box, float right, float bottom) {
    return (tz_box){most(least(box.left, right), 0), most(least(box.top, bottom), 0),
                    most(least(box.right, right), 0), most(least(box.bottom, bottom), 0)};
}

static float area_of(tz_box box, float edge) {
    return most(box.right - box.left + edge, 0) * most(box.bottom - box.top + edge, 0);
}

float tz_box_overlap(tz_box a, tz_box b, float edge) {
    const tz_box both = {most(a.left, b.left), most(a.top, b.top), least(a.right, b.right),
                         least(a.bottom, b.bottom)};
    const float shared = area_of(both, edge);
    return shared > 0 ? shared / (area_of(a, edge) + area_of(b, edge) - shared) : 0;
}

int tz_suppress(const tz_suppression *rule, const tz_box *boxes, tz_ranked *items, int count) {
    const int candidates = tz_rank(items, count, rule->candidates);
    float limit = rule->overlap;
    int kept = 0;
    for (int i = 0; i < candidates && kept != rule->survivors; i++) {
        int better = 0;
        while (better < kept && tz_box_overlap(boxes[items[i].index], boxes[items[better].index],
                                               rule->edge) <= limit)
            better++;
        if (better < kept)
            continue;
        items[kept++] = items[i];
        limit *= rule->decay < 1 && limit > 0.5F ? rule->decay : 1;
    }
    return kept;
}
