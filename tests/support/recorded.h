// Checks imported models against what their original program gave for them.
//
// A recording is a .tar.gz that support/recorded.py writes. Each folder in it is a case, in which
// all but the model is optional. A NAME is that of a blob or a weight, and the files are .npy.
//
//   model, weights      in any format that tz_definition_read knows
//   input/NAME          for every check but that of steps
//   output/NAME         in inference
//   other_input/NAME    of other sizes, which the net that was made for input/ must take too,
//   other_output/NAME   and what it then gives
//   seed/NAME           in training, the gradient of an output; the net's own loss has one of 1
//   gradient/NAME       that then reaches an input or a weight
//   steps               of SGD, a row each: the rate, the momentum and the weight decay
//   step_input/NAME     one input for each step, along a first axis
//   trained/NAME        a weight or a statistic after them
#ifndef TAZZA_TESTS_SUPPORT_RECORDED_H
#define TAZZA_TESTS_SUPPORT_RECORDED_H

// `path` is under tests/fixtures. Runs each case on the reference device and on the CPU, and fails
// the test, listing them all, if any is off by more than `tolerance` of its largest value.
void check_recording(const char *path, double tolerance);

#endif
