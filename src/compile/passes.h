// The compiler's passes, in the order that they run. Each has a file of its name.
#ifndef TAZZA_COMPILE_PASSES_H
#define TAZZA_COMPILE_PASSES_H

#include "compile/rewrite.h"

// Keeps what the outputs need. The second also keeps writes whose operands are computed anyway.
extern const tz_compiler_pass tz_pass_prune, tz_pass_prune_keeping_writes;

// Joins transposes that follow each other. One that puts the channels last first moves down past
// element-wise nodes, so a net that is written for that order loses all but the outermost.
extern const tz_compiler_pass tz_pass_transposes;

// Makes one node of swish, hard swish or GELU where a file has spelt it out.
extern const tz_compiler_pass tz_pass_activations;

// Merges a per-channel scale and shift into the batch norm before it.
extern const tz_compiler_pass tz_pass_simplify;

// Turns each batch norm into its per-channel terms and a ChannelAffine, which can be fused.
extern const tz_compiler_pass tz_pass_lower;

// Turns chains of element-wise nodes and channel reductions into epilogues.
extern const tz_compiler_pass tz_pass_fuse;

// Moves what is left of those chains into the kernels that read their results.
extern const tz_compiler_pass tz_pass_absorb;

// Makes one node of a 1x1 convolution and the depthwise one that alone reads it.
extern const tz_compiler_pass tz_pass_join;

// Makes a large element-wise result again for the backward pass, if its operands are kept anyway.
extern const tz_compiler_pass tz_pass_recompute;

// Gives each value the layout that its kernels want, converting where they disagree.
extern const tz_compiler_pass tz_pass_layout;

// Moves each write up to where it is first allowed, while its operands are still in cache.
extern const tz_compiler_pass tz_pass_schedule;

#endif
