#include "ops/decode.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "ops/common.h"

static int decode_greedily(const tz_decoding *d, int *labels) {
    int count = 0, previous = d->blank;
    for (int64_t t = 0; t < d->steps; t++) {
        const float *scores = d->scores + t * d->stride;
        int best = 0;
        for (int c = 1; c < d->classes; c++)
            best = scores[c] > scores[best] ? c : best;
        if (best != previous && best != d->blank)
            labels[count++] = best;
        previous = best;
    }
    return count;
}

// The labels of all prefixes form a tree, which is read backwards at the end.
typedef struct link {
    int parent, label;
} link;

enum { ROOT = -1, UNLINKED = -2 };

// The figures are logarithms, and lack the softmax's divisors, which all prefixes share.
typedef struct prefix {
    double ending_blank, ending_label, total;
    uint64_t key, parent_key; // a prefix that leaves the beam and comes back keeps its key
    int link, parent_link, label;
} prefix;

typedef struct ranking {
    prefix *prefixes; // the most likely first
    int count, width;
} ranking;

static bool would_enter(const ranking *b, double total) {
    return b->count < b->width || total > b->prefixes[b->count - 1].total;
}

static void offer(ranking *b, prefix candidate) {
    if (!would_enter(b, candidate.total))
        return;
    int at = b->count < b->width ? b->count++ : b->count - 1;
    for (; at > 0 && candidate.total > b->prefixes[at - 1].total; at--)
        b->prefixes[at] = b->prefixes[at - 1];
    b->prefixes[at] = candidate;
}

// The same label again counts as a new one only after a blank.
static double extending(const prefix *p, int label) {
    return label == p->label ? p->ending_blank : p->total;
}

static void keep_prefixes(const ranking *old, const float *scores, int blank, ranking *next) {
    for (const prefix *p = old->prefixes; p < old->prefixes + old->count; p++) {
        prefix same = *p;
        same.ending_blank = p->total + scores[blank];
        for (const prefix *q = old->prefixes; p->link != ROOT && q < old->prefixes + old->count;
             q++)
            if (q->key == p->parent_key)
                same.ending_label = tz_log_add(same.ending_label, extending(q, p->label));
        same.ending_label += p->link == ROOT ? 0 : scores[p->label];
        same.total = tz_log_add(same.ending_blank, same.ending_label);
        offer(next, same);
    }
}

static bool holds(const ranking *b, uint64_t key) {
    for (int i = 0; i < b->count; i++)
        if (b->prefixes[i].key == key)
            return true;
    return false;
}

static void extend_prefixes(const tz_decoding *d, const ranking *old, const float *scores,
                            ranking *next) {
    for (int label = 0; label < d->classes; label++) {
        for (const prefix *p = old->prefixes; label != d->blank && p < old->prefixes + old->count &&
                                              would_enter(next, p->total + scores[label]);
             p++) {
            const double total = extending(p, label) + scores[label];
            const uint64_t key = tz_random_key(p->key, (uint64_t)label);
            if (!holds(old, key))
                offer(next,
                      (prefix){-INFINITY, total, total, key, p->key, UNLINKED, p->link, label});
        }
    }
}

int64_t tz_decode_scratch_bytes(int64_t steps, int beam) {
    return beam == 1 ? 0 : beam * (2 * (int64_t)sizeof(prefix) + steps * (int64_t)sizeof(link));
}

int tz_decode(const tz_decoding *problem, void *scratch, int *labels) {
    if (problem->beam == 1)
        return decode_greedily(problem, labels);
    prefix *prefixes = scratch;
    link *links = (link *)(prefixes + 2 * problem->beam);
    ranking old = {prefixes, 1, problem->beam}, next = {prefixes + problem->beam, 0, problem->beam};
    old.prefixes[0] = (prefix){.ending_label = -INFINITY, .link = ROOT, .label = TZ_NO_LABEL};
    int link_count = 0, count = 0;
    for (int64_t t = 0; t < problem->steps; t++) {
        const float *scores = problem->scores + t * problem->stride;
        keep_prefixes(&old, scores, problem->blank, &next);
        extend_prefixes(problem, &old, scores, &next);
        for (prefix *p = next.prefixes; p < next.prefixes + next.count; p++) {
            if (p->link == UNLINKED) {
                links[link_count] = (link){p->parent_link, p->label};
                p->link = link_count++;
            }
        }
        const ranking emptied = {old.prefixes, 0, old.width};
        old = next;
        next = emptied;
    }
    for (int at = old.prefixes[0].link; at != ROOT; at = links[at].parent)
        count++;
    for (int at = old.prefixes[0].link, i = count; at != ROOT; at = links[at].parent)
        labels[--i] = links[at].label;
    return count;
}

static tazza_status decode_infer(const tz_call *call) {
    TZ_TRY(tz_ctc_check_scores(call, call->inputs[1]));
    const int64_t *dims = call->inputs[0]->shape.dims;
    const int beam = ((const tz_ctc_attributes *)call->attributes)->beam;
    call->outputs[0]->shape = (tazza_shape){2, {dims[1], dims[0]}};
    return tz_error_in(tz_shape_check(&(tazza_shape){2, {dims[0], beam}}), "steps times beam");
}

static int64_t search_bytes(const tz_call *call) {
    const int beam = ((const tz_ctc_attributes *)call->attributes)->beam;
    return tz_decode_scratch_bytes(call->inputs[0]->shape.dims[0], beam);
}

static int64_t decode_scratch_bytes(const tz_call *call) {
    return search_bytes(call) + call->inputs[0]->shape.dims[0] * (int64_t)sizeof(int);
}

static tazza_status decode_reference(const tz_call *call) {
    const tz_ctc_attributes *attributes = call->attributes;
    const int64_t *dims = call->inputs[0]->shape.dims, steps = dims[0];
    TZ_TRY(tz_check_lengths(call->inputs[1], steps));
    int *labels = (int *)call->scratch + search_bytes(call) / (int64_t)sizeof(int);
    for (int64_t n = 0; n < dims[1]; n++) {
        const tz_decoding problem = {tz_floats(call->inputs[0]) + n * dims[2],
                                     tz_length_of(call->inputs[1], n, steps),
                                     dims[2],
                                     dims[1] * dims[2],
                                     attributes->blank,
                                     attributes->beam};
        const int count = tz_decode(&problem, call->scratch, labels);
        for (int64_t i = 0; i < steps; i++)
            tz_floats(call->outputs[0])[n * steps + i] =
                (float)(i < count ? labels[i] : TZ_NO_LABEL);
    }
    return TAZZA_OK;
}

const tz_op tz_op_ctc_decode = {
    .name = "CtcDecode",
    .attributes_size = sizeof(tz_ctc_attributes),
    .inputs = 2,
    .outputs = 1,
    .optional = TZ_OPERAND(1),
    .no_gradient = TZ_OPERANDS_FROM(0),
    .infer = decode_infer,
    .reference = decode_reference,
    .scratch_bytes = decode_scratch_bytes,
};

int tz_edit_distance(const int *a, int a_length, const int *b, int b_length, int *row) {
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (int i = 0; i < a_length; i++) {
        int diagonal = row[0]++;
        for (int j = 0; j < b_length; j++) {
            const int replacing = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = (int)tz_min(replacing, tz_min(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

static tazza_status errors_infer(const tz_call *call) {
    const tazza_shape *guesses = &call->inputs[0]->shape, *truths = &call->inputs[1]->shape;
    if (guesses->rank == 0 || truths->rank == 0 || guesses->dims[0] != truths->dims[0])
        return TZ_INVALID("there are %" PRId64 " samples, but the transcripts are %s",
                          guesses->dims[0], TZ_SHAPE(truths));
    call->outputs[0]->shape = call->outputs[1]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

static int64_t errors_scratch_bytes(const tz_call *call) {
    return (tz_transcript_room(call->inputs[0]) + 2 * tz_transcript_room(call->inputs[1]) + 1) *
           (int64_t)sizeof(int);
}

static tazza_status errors_reference(const tz_call *call) {
    const int64_t samples = call->inputs[0]->shape.dims[0];
    int *guess = call->scratch, *truth = guess + tz_transcript_room(call->inputs[0]);
    int64_t right = 0, edits = 0, labels = 0;
    for (int64_t n = 0; n < samples; n++) {
        int guess_length = 0, length = 0;
        TZ_TRY(tz_read_transcript(call->attributes, call->inputs[0], n, INT32_MAX, guess,
                                  &guess_length));
        TZ_TRY(tz_read_transcript(call->attributes, call->inputs[1], n, INT32_MAX, truth, &length));
        const int distance = tz_edit_distance(guess, guess_length, truth, length, truth + length);
        right += distance == 0;
        edits += distance;
        labels += length;
    }
    *tz_floats(call->outputs[0]) = (float)((double)right / (double)samples);
    *tz_floats(call->outputs[1]) = (float)((double)edits / (double)tz_max(labels, 1));
    return TAZZA_OK;
}

const tz_op tz_op_transcript_errors = {
    .name = "TranscriptErrors",
    .attributes_size = sizeof(tz_ctc_attributes),
    .inputs = 2,
    .outputs = 2,
    .no_gradient = TZ_OPERANDS_FROM(0),
    .can_refuse = true,
    .infer = errors_infer,
    .reference = errors_reference,
    .scratch_bytes = errors_scratch_bytes,
};
