// Where work runs, and what this build can do.
#ifndef TAZZA_CONTEXT_H
#define TAZZA_CONTEXT_H

#include <tazza/core.h>

TAZZA_BEGIN_C

// A device, a number of threads, and a place for notes. It must outlive whatever is loaded with it.
typedef struct tazza_context tazza_context;

// `device` is "cpu", "reference", or NULL for the fastest. `threads` is 0 for all the cores that
// the process may use. TAZZA_ISA in the environment can name the CPU's instruction set.
TAZZA_API tazza_status tazza_context_new(tazza_context **context, const char *device, int threads);
TAZZA_API void tazza_context_free(tazza_context *context);

// "fp32", as at first, or "bf16". Under bf16, products and convolutions may round their operands to
// it, while sums, weights and activations stay fp32. Where that is no faster, a note says so and
// nothing changes. Set it before anything is loaded.
TAZZA_API tazza_status tazza_context_set_precision(tazza_context *context, const char *precision);

// Notes are remarks worth showing to a user that are not failures.
TAZZA_API void tazza_context_on_note(tazza_context *context,
                                     void (*write)(void *user, const char *note), void *user);

// For instance "cpu (avx512), 8 threads".
TAZZA_API const char *tazza_context_describe(const tazza_context *context);

typedef struct tazza_feature {
    const char *name;
    const char *provider; // the library and its version, or NULL if the feature is absent
    const char *remedy;   // how to get it
} tazza_feature;

typedef struct tazza_layer_type {
    const char *name, *origin, *remark;
    bool supported;
} tazza_layer_type;

// These three list things: they give false or NULL for an index past the last.
TAZZA_API bool tazza_feature_at(int index, tazza_feature *feature);
TAZZA_API const char *tazza_instruction_set_at(int index); // that this processor can run
TAZZA_API bool tazza_caffe_layer_at(int index, tazza_layer_type *type);

TAZZA_END_C

#endif
