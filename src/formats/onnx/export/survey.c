#include "formats/onnx/export/survey.h"

#include "ops/gather.h"

// A rounding shows within so many sizes, for strides that come to no more than that.
enum { NEARBY = 64, FAR_SIZES = 3, MOST_GROUPINGS = 256, ALL_ALIKE = -1 };

typedef struct trial {
    int64_t sizes[TZ_MOST_SYMBOLS];
} trial;

static trial as_declared(const tz_survey *s) {
    trial t = {{0}};
    for (int i = 0; i < s->symbol_count; i++)
        t.sizes[i] = s->symbols[i].size;
    return t;
}

// GatherElements would take a table with more samples than its indices have, and pass them over.
static bool leaves_samples_out(const tz_call *call) {
    const tz_node *node = call->node;
    for (int axis = 0; node->op == &tz_op_gather_elements && axis < call->inputs[0]->shape.rank;
         axis++)
        if (axis != ((const tz_gather_attributes *)call->attributes)->axis &&
            node->inputs[0]->declared.shape.dims[axis] ==
                node->inputs[1]->declared.shape.dims[axis] &&
            call->inputs[0]->shape.dims[axis] != call->inputs[1]->shape.dims[axis])
            return true;
    return false;
}

static bool fits(tz_survey *s, const trial *t) {
    TZ_EACH (i, s->net->graph.inputs) {
        const tz_value *input = s->net->graph.inputs.items[i];
        tazza_shape *shape = &s->tensors[input->id].shape;
        *shape = input->declared.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            for (int k = 0; k < s->symbol_count; k++)
                shape->dims[axis] =
                    s->symbol_at[i][axis] >> k & 1 ? t->sizes[k] : shape->dims[axis];
        if (tz_shape_check(shape) != TAZZA_OK)
            return false;
    }
    TZ_EACH (n, s->calls)
        if (tz_infer(&s->calls.items[n]) != TAZZA_OK || leaves_samples_out(&s->calls.items[n]))
            return false;
    return true;
}

static int64_t far_from(int64_t size, int which) {
    return which < 2 ? 2 * size - which : size / 2;
}

// A classifier's pooling may absorb a few more pixels, which does not make its size open. A
// table of positions may allow no longer sequence, but shorter ones do.
static bool is_open(tz_survey *s, int symbol) {
    trial t = as_declared(s);
    const int64_t size = t.sizes[symbol];
    for (int i = 0; i < (size < 4 ? 1 : FAR_SIZES); i++) {
        t.sizes[symbol] = far_from(size, i);
        if (fits(s, &t))
            return true;
    }
    return false;
}

// A net that reads only the first three would take more, but nobody means that.
static bool holds_colours(const tazza_shape *shape, int axis) {
    enum { MOST_COLOURS = 4 };
    return shape->rank == 4 && axis % 2 && shape->dims[axis] <= MOST_COLOURS &&
           shape->dims[2] > MOST_COLOURS && shape->dims[4 - axis] > MOST_COLOURS;
}

static bool is_free(const tz_survey *s, int input, int axis) {
    const tz_net_input *about = &s->net->inputs.items[input];
    const tz_value *value = s->net->graph.inputs.items[input];
    return axis < value->declared.shape.rank && !s->symbol_at[input][axis] &&
           s->needed[value->id] && about->role != TZ_CARRIED && !about->pinned_to &&
           !((about->is_image_size || s->net->is_pinned) && axis > 0) &&
           !holds_colours(&value->declared.shape, axis);
}

// Whether that axis may share the symbol, if nothing speaks against it.
static bool is_alike(const tz_survey *s, int symbol, int input, int axis) {
    const tazza_shape *shape = &s->net->graph.inputs.items[input]->declared.shape;
    return is_free(s, input, axis) && shape->dims[axis] == s->symbols[symbol].size &&
           (axis == s->symbols[symbol].axis || shape->rank == 1);
}

// Gives the newest symbol to axes of its size: in the later inputs, and in those that hold the
// sizes of images, which have no symbols of their own. The groupings count through all choices, so
// each comes after its parts, and ALL_ALIKE takes those that are so. False once there are no more.
static bool group(tz_survey *s, int grouping) {
    const int newest = s->symbol_count - 1;
    const tz_symbol *symbol = &s->symbols[newest];
    int rest = grouping;
    TZ_EACH (i, s->net->inputs) {
        if (i <= symbol->input && !s->net->inputs.items[i].is_image_size)
            continue;
        const int64_t *dims = s->net->graph.inputs.items[i]->declared.shape.dims;
        int choices[TAZZA_MAX_RANK + 1] = {TZ_NO_AXIS}, count = 1, chosen = TZ_NO_AXIS;
        for (int axis = 0; axis < TAZZA_MAX_RANK; axis++) {
            s->symbol_at[i][axis] &= ~(1U << newest);
            if (is_free(s, i, axis) && dims[axis] == symbol->size)
                choices[count++] = axis;
            chosen = is_alike(s, newest, i, axis) ? axis : chosen;
        }
        if (grouping != ALL_ALIKE) {
            chosen = choices[rest % count];
            rest /= count;
        }
        if (chosen != TZ_NO_AXIS)
            s->symbol_at[i][chosen] = 1U << newest;
    }
    return rest <= 0;
}

// Axes share a symbol only if they must: pictures and regions may be as many by chance.
static bool opens_anew(tz_survey *s, int input, int axis) {
    const int64_t size = s->net->graph.inputs.items[input]->declared.shape.dims[axis];
    const int symbol = s->symbol_count++;
    s->symbol_at[input][axis] = 1U << symbol;
    s->symbols[symbol] = (tz_symbol){input, axis, size};
    for (int grouping = 0; grouping < MOST_GROUPINGS && group(s, grouping); grouping++)
        if (is_open(s, symbol))
            return true;
    if (group(s, ALL_ALIKE) && is_open(s, symbol))
        return true;
    group(s, 0);
    s->symbol_count--;
    return false;
}

// One that cannot change without another, such as a mask that would otherwise be broadcast.
static bool follows_another(tz_survey *s, int input, int axis) {
    for (int symbol = 0; symbol < s->symbol_count; symbol++) {
        s->symbol_at[input][axis] = 0;
        if (s->symbols[symbol].input != input && is_alike(s, symbol, input, axis)) {
            s->symbol_at[input][axis] = 1U << symbol;
            if (is_open(s, symbol))
                return true;
        }
    }
    return false;
}

static void find_symbols(tz_survey *s) {
    TZ_EACH (i, s->net->inputs)
        for (int axis = 0; axis < TAZZA_MAX_RANK && s->symbol_count < TZ_MOST_SYMBOLS; axis++)
            if (is_free(s, i, axis) && !s->net->inputs.items[i].is_image_size &&
                !opens_anew(s, i, axis))
                s->symbol_at[i][axis] = 0;
    TZ_EACH (i, s->net->inputs)
        for (int axis = 0; axis < TAZZA_MAX_RANK; axis++)
            if (is_free(s, i, axis) && !follows_another(s, i, axis))
                s->symbol_at[i][axis] = 0;
}

static int64_t factor_of(const tz_survey *s, const tz_value *value, int axis) {
    const tz_value *from = value->producer ? value->producer->inputs[0] : NULL;
    if (!from || axis >= from->declared.shape.rank)
        return 0;
    const int64_t before = s->tensors[from->id].shape.dims[axis];
    const int64_t after = s->tensors[value->id].shape.dims[axis];
    return before > 0 && after % before == 0 ? after / before : 0;
}

// `changed` are the symbols that are not as declared. The first trial has none.
static void observe(tz_survey *s, const trial *t, tz_symbols changed) {
    if (!fits(s, t))
        return;
    TZ_EACH (id, s->net->graph.values) {
        const tz_value *value = s->net->graph.values.items[id];
        for (int axis = 0; s->needed[id] && axis < value->declared.shape.rank; axis++) {
            tz_finding *found = &s->findings[id][axis];
            const int64_t size = s->tensors[id].shape.dims[axis];
            const int64_t factor = factor_of(s, value, axis);
            if (!changed)
                *found = (tz_finding){.equals = UINT32_MAX, .factor = factor};
            if (size != value->declared.shape.dims[axis] && !(found->follows & changed))
                found->follows |= changed;
            for (int k = 0; k < s->symbol_count && found->equals >> k; k++)
                found->equals &= size == t->sizes[k] ? UINT32_MAX : ~(1U << k);
            found->factor = factor == found->factor ? factor : 0;
        }
    }
}

// Small sizes, those just above the declared one, and its multiples by powers of two.
static void sweep(tz_survey *s, tz_symbols changed) {
    for (int step = 1; step <= NEARBY; step++) {
        trial small = as_declared(s), near = small, large = small;
        for (int k = 0; k < s->symbol_count; k++) {
            if (changed >> k & 1) {
                small.sizes[k] = step;
                near.sizes[k] += step;
                large.sizes[k] = large.sizes[k] * (step / 2 + 1) - step % 2 * (step / 2);
            }
        }
        observe(s, &small, changed);
        observe(s, &near, changed);
        if (((step / 2 + 1) & (step / 2)) == 0 || step == NEARBY)
            observe(s, &large, changed);
    }
}

static tazza_status prepare(tz_arena *arena, tz_survey *s) {
    const tz_graph *graph = &s->net->graph;
    s->symbol_at = tz_arena_alloc(arena, (size_t)graph->inputs.count, sizeof *s->symbol_at);
    s->findings = tz_arena_alloc(arena, (size_t)graph->values.count, sizeof *s->findings);
    s->tensors = TZ_NEW(arena, tz_tensor, graph->values.count);
    TZ_TRY(tz_arena_status(arena));
    TZ_EACH (id, graph->values)
        s->tensors[id] = graph->values.items[id]->declared;
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        bool is_needed = false;
        for (int i = 0; i < node->output_count; i++)
            is_needed |= s->needed[node->outputs[i]->id];
        tz_call call;
        if (is_needed && tz_call_of(arena, node, s->tensors, &call) == TAZZA_OK)
            TZ_PUSH(arena, s->calls, call);
    }
    return tz_arena_status(arena);
}

tazza_status tz_survey_net(tz_arena *arena, tz_survey *s, bool explores) {
    TZ_TRY(prepare(arena, s));
    if (explores)
        find_symbols(s);
    const trial declared = as_declared(s);
    observe(s, &declared, 0);
    tz_symbols all = 0;
    for (int k = 0; k < s->symbol_count; k++) {
        sweep(s, 1U << k);
        all |= 1U << k;
    }
    if (s->symbol_count > 1)
        sweep(s, all);
    return TAZZA_OK;
}

void tz_survey_vary(tz_survey *s, tz_symbols symbols) {
    trial t = as_declared(s);
    for (int k = 0; k < s->symbol_count; k++) {
        const int64_t size = s->symbols[k].size;
        bool found = !(symbols >> k & 1);
        for (int step = 1; !found && step <= NEARBY + FAR_SIZES; step++) {
            t.sizes[k] = step <= NEARBY ? size + step : far_from(size, step - NEARBY - 1);
            found = fits(s, &t);
        }
        t.sizes[k] = found ? t.sizes[k] : size;
    }
    fits(s, &t);
}
