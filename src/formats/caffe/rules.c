#include "formats/caffe/rules.h"

#include <string.h>

#include "formats/proto/values.h"

const char *const tz_caffe_phases[] = {"TRAIN", "TEST", NULL};

tz_caffe_state tz_caffe_merge_state(tz_caffe_state state, tz_proto *net_state) {
    const int phase = tz_proto_choice(net_state, "phase", 1, tz_caffe_phases, -1);
    if (phase >= 0 && state.phase_is_default) {
        state.training = phase == 0;
        state.phase_is_default = false;
    }
    state.has_level |= tz_proto_one(net_state, "level", 2) != NULL;
    state.level = tz_proto_int(net_state, "level", 2, state.level, INT32_MIN);
    tz_names stages = tz_proto_strings(net_state, "stage", 3);
    TZ_EACH (i, state.stages)
        TZ_PUSH(net_state->file->arena, stages, state.stages.items[i]);
    state.stages = stages;
    return state;
}

// Whether the state has every one of `stages`, or none of them.
static bool has_stages(const tz_caffe_state *state, tz_names stages, bool wanted) {
    TZ_EACH (i, stages) {
        bool found = false;
        TZ_EACH (j, state->stages)
            found |= strcmp(stages.items[i], state->stages.items[j]) == 0;
        if (found != wanted)
            return false;
    }
    return true;
}

static bool meets(const tz_caffe_state *state, tz_proto *rule) {
    const int phase = state->training ? 0 : 1;
    bool met = tz_proto_choice(rule, "phase", 1, tz_caffe_phases, phase) == phase;
    met &= state->level >= tz_proto_int(rule, "min_level", 2, INT32_MIN, INT32_MIN);
    met &= state->level <= tz_proto_int(rule, "max_level", 3, INT32_MAX, INT32_MIN);
    met &= has_stages(state, tz_proto_strings(rule, "stage", 4), true);
    met &= has_stages(state, tz_proto_strings(rule, "not_stage", 5), false);
    tz_proto_check_used(rule);
    return met;
}

bool tz_caffe_includes(const tz_caffe_state *state, tz_proto *layer) {
    bool has_include = false, has_exclude = false, matched = false;
    TZ_PROTO_EACH (rule, layer, "include", 8) {
        has_include = true;
        matched |= meets(state, tz_proto_open(layer, rule));
    }
    TZ_PROTO_EACH (rule, layer, "exclude", 9) {
        has_exclude = true;
        matched |= meets(state, tz_proto_open(layer, rule));
    }
    if (has_include && has_exclude)
        tz_proto_fail(layer->file, layer->line, TAZZA_ERROR_INVALID,
                      "a layer may have include rules or exclude rules, but not both");
    return matched == has_include;
}
