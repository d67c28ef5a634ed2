/* The interface of warp-ctc, on Tazza's CTC. Link libwarpctc. It is valid C and C++, and serves
 * source written for either of warp-ctc's option structures. docs/sequences.md has the details. */
#ifndef TAZZA_WARPCTC_CTC_H
#define TAZZA_WARPCTC_CTC_H

#include <stddef.h>

#if defined(_WIN32) && defined(WARPCTC_EXPORTS)
#define WARPCTC_API __declspec(dllexport)
#elif defined(__GNUC__)
#define WARPCTC_API __attribute__((visibility("default")))
#else
#define WARPCTC_API
#endif

/* Unnamed unions and _Generic came with C11, and GCC and Clang have them in earlier modes too. */
#ifdef __GNUC__
#define WARPCTC_C11 __extension__
#else
#define WARPCTC_C11
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct CUstream_st *GPUstream;
#ifndef CUDA_VERSION
typedef struct CUstream_st *CUstream;
#endif

typedef enum {
    CTC_STATUS_SUCCESS = 0,
    CTC_STATUS_MEMOPS_FAILED = 1,
    CTC_STATUS_INVALID_VALUE = 2,
    CTC_STATUS_EXECUTION_FAILED = 3,
    CTC_STATUS_UNKNOWN_ERROR = 4
} ctcStatus_t;

typedef enum { CTC_CPU = 0, CTC_GPU = 1 } ctcComputeLocation;

typedef struct ctcOptions {
    ctcComputeLocation loc;
    WARPCTC_C11 union {
        unsigned int num_threads; /* at most; 0 for all the cores that the process may use */
        GPUstream stream;
    };
    int blank_label;
} ctcOptions;

/* The older structure. It has no blank_label, and the blank is 0. */
typedef struct ctcComputeInfo {
    ctcComputeLocation loc;
    WARPCTC_C11 union {
        unsigned int num_threads;
        GPUstream stream;
    };
} ctcComputeInfo;

WARPCTC_API int get_warpctc_version(void);
WARPCTC_API const char *ctcGetStatusString(ctcStatus_t status);

/* `activations` are scores before the softmax, laid out as steps x minibatch x alphabet_size, with
 * as many steps as the longest input. `gradients` is the same size, or NULL for the costs alone.
 * `flat_labels` has one transcript after another. */
WARPCTC_API ctcStatus_t compute_ctc_loss(const float *activations, float *gradients,
                                         const int *flat_labels, const int *label_lengths,
                                         const int *input_lengths, int alphabet_size, int minibatch,
                                         float *costs, void *workspace, ctcOptions options);
WARPCTC_API ctcStatus_t compute_ctc_loss_double(const double *activations, double *gradients,
                                                const int *flat_labels, const int *label_lengths,
                                                const int *input_lengths, int alphabet_size,
                                                int minibatch, double *costs, void *workspace,
                                                ctcOptions options);

WARPCTC_API ctcStatus_t get_workspace_size(const int *label_lengths, const int *input_lengths,
                                           int alphabet_size, int minibatch, ctcOptions options,
                                           size_t *size_bytes);
WARPCTC_API ctcStatus_t get_workspace_size_double(const int *label_lengths,
                                                  const int *input_lengths, int alphabet_size,
                                                  int minibatch, ctcOptions options,
                                                  size_t *size_bytes);

#ifdef __cplusplus
}
#endif

/* The structures are passed by value and differ in size, so one symbol cannot take both. These
 * wrappers take the older one: as overloads in C++, and through macros in C. */
#ifdef __cplusplus
#define WARPCTC_OLD(name) name
extern "C++" {
#else
#define WARPCTC_OLD(name) warpctc_old_##name
#endif

static inline ctcOptions warpctc_options_of(ctcComputeInfo info) {
    ctcOptions options;
    options.loc = info.loc;
    options.stream = info.loc == CTC_GPU ? info.stream : NULL;
    if (info.loc != CTC_GPU)
        options.num_threads = info.num_threads;
    options.blank_label = 0;
    return options;
}

static inline ctcStatus_t
WARPCTC_OLD(compute_ctc_loss)(const float *activations, float *gradients, const int *flat_labels,
                              const int *label_lengths, const int *input_lengths, int alphabet_size,
                              int minibatch, float *costs, void *workspace, ctcComputeInfo info) {
    return compute_ctc_loss(activations, gradients, flat_labels, label_lengths, input_lengths,
                            alphabet_size, minibatch, costs, workspace, warpctc_options_of(info));
}

static inline ctcStatus_t WARPCTC_OLD(get_workspace_size)(const int *label_lengths,
                                                          const int *input_lengths,
                                                          int alphabet_size, int minibatch,
                                                          ctcComputeInfo info, size_t *size_bytes) {
    return get_workspace_size(label_lengths, input_lengths, alphabet_size, minibatch,
                              warpctc_options_of(info), size_bytes);
}

#ifdef __cplusplus
}
#elif !defined(WARPCTC_EXPORTS)
/* A compound literal among the first arguments of these needs parentheses round it. */
#define WARPCTC_CHOOSE(name, options)                                                              \
    (WARPCTC_C11 _Generic((options), ctcComputeInfo : warpctc_old_##name, default : name))
#define compute_ctc_loss(activations, gradients, labels, label_lengths, input_lengths, alphabet,   \
                         minibatch, costs, workspace, options)                                     \
    WARPCTC_CHOOSE(compute_ctc_loss, options)                                                      \
    (activations, gradients, labels, label_lengths, input_lengths, alphabet, minibatch, costs,     \
     workspace, options)
#define get_workspace_size(label_lengths, input_lengths, alphabet, minibatch, options, size)       \
    WARPCTC_CHOOSE(get_workspace_size, options)                                                    \
    (label_lengths, input_lengths, alphabet, minibatch, options, size)
#endif

#endif
