"""The two older forms of prototxt must train exactly as the present one does."""

import re
from pathlib import Path

import numpy
import pytest

from support.files import read_weights, write_solver

FILLER = 'weight_filler { type: "xavier" }'

PRESENT = f"""
layer {{ name: "data" type: "Data" top: "data" top: "label"
  data_param {{ source: "db" batch_size: 8 }}
  transform_param {{ scale: 0.01 crop_size: 7 mirror: true }} }}
layer {{ name: "conv" type: "Convolution" bottom: "data" top: "conv"
  param {{ lr_mult: 0.5 decay_mult: 3 }} param {{ lr_mult: 2 decay_mult: 0 }}
  convolution_param {{ num_output: 3 kernel_size: 3 pad: 1 stride: 2 {FILLER} }} }}
layer {{ name: "relu" type: "ReLU" bottom: "conv" top: "conv" }}
layer {{ name: "norm" type: "LRN" bottom: "conv" top: "norm"
  lrn_param {{ local_size: 3 alpha: 0.5 k: 2 }} }}
layer {{ name: "pool" type: "Pooling" bottom: "norm" top: "pool"
  pooling_param {{ pool: AVE kernel_size: 2 stride: 2 }} }}
layer {{ name: "both" type: "Concat" bottom: "pool" bottom: "pool" top: "both"
  concat_param {{ axis: 2 }} }}
layer {{ name: "ip" type: "InnerProduct" bottom: "both" top: "ip"
  inner_product_param {{ num_output: 4 bias_term: false {FILLER} }} }}
layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "ip" bottom: "label" }}
"""

SECOND = f"""
layers {{ name: "data" type: DATA top: "data" top: "label"
  data_param {{ source: "db" batch_size: 8 scale: 0.01 crop_size: 7 mirror: true }} }}
layers {{ name: "conv" type: CONVOLUTION bottom: "data" top: "conv"
  blobs_lr: 0.5 blobs_lr: 2 weight_decay: [3, 0]
  convolution_param {{ num_output: 3 kernel_size: 3 pad: 1 stride: 2 {FILLER} }} }}
layers {{ name: "relu" type: 18 bottom: "conv" top: "conv" }}
layers {{ name: "norm" type: LRN bottom: "conv" top: "norm"
  lrn_param {{ local_size: 3 alpha: 0.5 k: 2 }} }}
layers {{ name: "pool" type: POOLING bottom: "norm" top: "pool"
  pooling_param {{ pool: AVE kernel_size: 2 stride: 2 }} }}
layers {{ name: "both" type: CONCAT bottom: "pool" bottom: "pool" top: "both"
  concat_param {{ concat_dim: 2 }} }}
layers {{ name: "ip" type: INNER_PRODUCT bottom: "both" top: "ip" param: "w"
  inner_product_param {{ num_output: 4 bias_term: false {FILLER} }} }}
layers {{ name: "unused" type: ACCURACY bottom: "ip" bottom: "label" include {{ phase: TEST }} }}
layers {{ name: "loss" type: SOFTMAX_LOSS bottom: "ip" bottom: "label" }}
"""

FIRST = f"""
layers {{ top: "data" top: "label" layer {{ name: "data" type: "data"
  source: "db" batchsize: 8 scale: 0.01 cropsize: 7 mirror: true }} }}
layers {{ layer {{ name: "pad" type: "padding" pad: 1 }} bottom: "data" top: "pad" }}
layers {{ bottom: "pad" top: "conv" layer {{ name: "conv" type: "conv"
  blobs_lr: 0.5 blobs_lr: 2 weight_decay: 3 weight_decay: 0
  num_output: 3 kernelsize: 3 stride: 2 {FILLER} }} }}
layers {{ layer {{ name: "relu" type: "relu" }} bottom: "conv" top: "conv" }}
layers {{ layer {{ name: "norm" type: "lrn" local_size: 3 alpha: 0.5 k: 2 }}
  bottom: "conv" top: "norm" }}
layers {{ layer {{ name: "pool" type: "pool" pool: AVE kernelsize: 2 stride: 2 }}
  bottom: "norm" top: "pool" }}
layers {{ layer {{ name: "both" type: "concat" concat_dim: 2 }}
  bottom: "pool" bottom: "pool" top: "both" }}
layers {{ layer {{ name: "ip" type: "innerproduct" num_output: 4 biasterm: false {FILLER} }}
  bottom: "both" top: "ip" }}
layers {{ layer {{ name: "loss" type: "softmax_loss" }} bottom: "ip" bottom: "label" }}
"""


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize("old", [FIRST, SECOND], ids=["first", "second"])
def test_old_nets_train_as_the_present_form_does(tazza, old):
    results = []
    for net in (PRESENT, old):
        write_solver(net, max_iter=3, weight_decay=0.1)
        tazza("train", "--solver", "solver")
        results.append(read_weights("out_iter_3.caffemodel"))
    numpy.testing.assert_equal(*results)


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize(
    ("net", "old", "new", "words"),
    [
        (FIRST, 'type: "conv"', 'type: "relu"', "only conv and pool can follow a padding layer"),
        (
            FIRST,
            "kernelsize: 3",
            "kernel_sise: 3",
            "net:7: layer 'conv': unknown field 'kernel_sise' in",
        ),
        (SECOND, "type: LRN", "type: LSTN", "'LSTN' is not supported"),
        (SECOND, "type: 18", "type: 40", "net:7: .*39"),
        (SECOND, "blobs_lr: 2", "blobs_lr: [2, 2]", "3 param blocks for 2 blobs"),
    ],
    ids=["padding", "field", "type", "number", "rates"],
)
def test_mistakes_in_old_nets_are_explained(tazza, net, old, new, words):
    Path("net").write_text(net.replace(old, new))
    assert re.search(words, tazza.fails("inspect", "net"))
