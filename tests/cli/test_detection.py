"""The layers of SSD, Faster R-CNN and R-FCN, against NumPy versions of what their sources do."""

import numpy
import pytest

from support.nets import check_forward, check_layers, layer, normal, write_inputs


def block(name, **fields):
    return f"{name} {{ {' '.join(f'{key}: {value}' for key, value in fields.items())} }}"


def softmax(x, axis):
    return numpy.exp(x) / numpy.exp(x).sum(axis, keepdims=True)


def around(centres, sizes):
    return numpy.concatenate([centres - sizes / 2, centres + sizes / 2], -1)


def moved(boxes, deltas, edge):
    sizes = boxes[:, 2:] - boxes[:, :2] + edge
    return around(boxes[:, :2] + sizes * (0.5 + deltas[:, :2]), sizes * numpy.exp(deltas[:, 2:]))


def suppress(boxes, order, limit, edge, eta=1):
    def area(low, high):
        return (high - low + edge).clip(0).prod(-1)

    kept = []
    for i in order:
        box, rest = boxes[i], boxes[kept]
        both = area(numpy.maximum(box[:2], rest[:, :2]), numpy.minimum(box[2:], rest[:, 2:]))
        either = area(box[:2], box[2:]) + area(rest[:, :2], rest[:, 2:]) - both
        if all(both <= limit * either):
            kept.append(i)
            limit *= eta if limit > 0.5 else 1
    return kept


def best_first(scores, above=-1):
    return [i for i in numpy.argsort(-scores, kind="stable") if scores[i] > above]


def best_rows(rows, most):
    lowest = sorted(row[2] for row in rows)[-most:][:1]
    return [row for row in rows if row[2] >= lowest[0]]


@pytest.mark.parametrize(
    ("fields", "ratios", "image", "steps"),
    [
        ({"min_size": [9]}, [], (40, 30), (10, 10)),
        (
            {"min_size": [8.5, 12], "max_size": [11.25, 30], "aspect_ratio": [2, 1, 0.5, 4]},
            [2, 0.5, 4, 0.25],
            (40, 30),
            (10, 10),
        ),
        (
            {"min_size": [20], "aspect_ratio": [3, 3], "flip": False, "clip": True, "step": 8},
            [3],
            (40, 30),
            (8, 8),
        ),
        ({"min_size": [9], "img_size": 60, "variance": 0.3, "offset": 0}, [], (60, 60), (15, 20)),
        (
            {"min_size": [9], "img_h": 20, "img_w": 50, "step_h": 3, "step_w": 7}
            | {"variance": [0.1, 0.2, 0.3, 0.4]},
            [],
            (50, 20),
            (7, 3),
        ),
    ],
)
def test_prior_box(tazza, fields, ratios, image, steps):
    sizes = []
    for i, side in enumerate(fields["min_size"]):
        sizes += [(side, side)]
        sizes += [((side * most) ** 0.5,) * 2 for most in fields.get("max_size", [])[i : i + 1]]
        sizes += [(side * ratio**0.5, side / ratio**0.5) for ratio in ratios]
    centres = (numpy.array(list(numpy.ndindex(3, 4)))[:, ::-1] + fields.get("offset", 0.5)) * steps
    boxes = around(centres[:, None] / image, numpy.array(sizes) / image)
    boxes = boxes.clip(0, 1) if fields.get("clip") else boxes
    variances = numpy.broadcast_to(fields.get("variance", 0.1), boxes.shape)
    net = layer("PriorBox", "map image", "y", block("prior_box_param", **fields))
    inputs = {"map": normal(2, 1, 3, 4), "image": normal(2, 3, 30, 40)}
    check_forward(tazza, net, inputs, y=numpy.reshape([boxes, variances], (1, 2, -1)))


@pytest.mark.parametrize(
    ("fields", "nms"),
    [
        ({}, {}),
        ({"code_type": "CENTER_SIZE", "confidence_threshold": 0.2}, {"nms_threshold": 0.45}),
        ({"code_type": "CORNER_SIZE", "keep_top_k": 7}, {"top_k": 12}),
        ({"code_type": "CENTER_SIZE", "variance_encoded_in_target": True}, {}),
        ({"code_type": "CORNER_SIZE", "variance_encoded_in_target": True}, {}),
        ({"share_location": False, "background_label_id": 2, "keep_top_k": 1000}, {}),
        ({"share_location": False, "background_label_id": -1}, {"top_k": 1}),
        ({}, {"nms_threshold": 0.8, "eta": 0.9}),
        ({"confidence_threshold": 0.7}, {}),  # which the second image never reaches
        ({"confidence_threshold": 1}, {}),
    ],
)
def test_detection_output(tazza, fields, nms):
    images, count, classes = 3, 40, 4
    sets = 1 if fields.get("share_location", True) else classes
    priors = around(0.5 + 0.1 * normal(count, 2), 0.3 + 0.1 * abs(normal(count, 2, seed=1)))
    variances = 0.1 + 0.1 * abs(normal(count, 4))
    offsets = normal(images, count, sets, 4) / 4
    scores = softmax(normal(images, count, classes) * [[[2]], [[0.2]], [[2]]], 2)
    coding, rows = fields.get("code_type"), []
    for image in range(images):
        found = []
        for label in sorted({*range(classes)} - {fields.get("background_label_id", 0)}):
            moves = offsets[image, :, label % sets]
            moves = moves if fields.get("variance_encoded_in_target") else moves * variances
            units = numpy.tile(priors[:, 2:] - priors[:, :2], 2) if coding else 1
            boxes = moved(priors, moves, 0) if coding == "CENTER_SIZE" else priors + moves * units
            own = scores[image, :, label]
            order = best_first(own, fields.get("confidence_threshold", -1))[: nms.get("top_k")]
            kept = suppress(boxes, order, nms.get("nms_threshold", 0.3), 0, nms.get("eta", 1))
            found += [[image, label, own[i], *boxes[i]] for i in kept]
        rows += best_rows(found, fields.get("keep_top_k", 0))
    rows = rows or [[image] + [-1] * 6 for image in range(images)]
    settings = block(
        "detection_output_param", num_classes=classes, nms_param=block("", **nms), **fields
    )
    inputs = {
        "offsets": offsets.reshape(images, -1),
        "scores": scores.reshape(images, -1),
        "priors": numpy.reshape([priors, variances], (1, 2, -1)),
    }
    net = layer("DetectionOutput", "offsets scores priors", "y", settings)
    check_forward(tazza, net, inputs, y=[[rows]])


# Inside, with halves to round, over the edges, outside, a point, and upside down.
REGIONS = numpy.array(
    [
        [0, 2, 3, 21, 17],
        [1, 5, 1, 12.5, 18.5],
        [1, -9, -5, 40, 11],
        [0, 50, 50, 60, 60],
        [1, 7, 7, 7, 7],
        [0, 15, 14, 4, 2],
    ]
)


def nearest(x):
    return numpy.trunc(x + numpy.copysign(0.5, x))


def pool_regions(x, regions, scale, bins, position_sensitive):
    """The edges of the bins are worked out in floats, as the forks do."""
    groups = bins if position_sensitive else (1, 1)
    x = x.reshape(len(x), -1, *groups, *x.shape[2:])
    y = numpy.zeros((len(regions), x.shape[1], *bins))
    for r, (image, left, top, right, bottom) in enumerate(regions):
        spans = []
        for low, high, count in (top, bottom, bins[0]), (left, right, bins[1]):
            if position_sensitive:
                start = nearest(low) * scale
                length = max((nearest(high) + 1) * scale - start, 0.1)
            else:
                start = nearest(low * scale)
                length = max(nearest(high * scale) - start + 1, 1)
            edges = numpy.arange(count + 1, dtype="f4") * numpy.float32(length / count)
            edges = edges + numpy.array([start], "f4" if position_sensitive else "f8")
            begins, ends = (f(edges).clip(0).astype(int) for f in (numpy.floor, numpy.ceil))
            spans.append(list(map(slice, begins, ends[1:])))
        for i, j in numpy.ndindex(bins):
            seen = x[int(image), :, i % groups[0], j % groups[1], spans[0][i], spans[1][j]]
            if seen.size:
                y[r, :, i, j] = seen.mean((1, 2)) if position_sensitive else seen.max((1, 2))
    return y


@pytest.mark.parametrize(
    ("scale", "bins", "position_sensitive"),
    [(0.5, (2, 3), False), (1, (7, 7), False), (0.5, (3, 3), True), (0.125, (2, 2), True)],
)
def test_pooling_of_regions(tazza, scale, bins, position_sensitive):
    kind, fields = "ROIPooling", {"pooled_h": bins[0], "pooled_w": bins[1]}
    if position_sensitive:
        kind, fields = "PSROIPooling", {"group_size": bins[0], "output_dim": 36 // bins[0] ** 2}
    settings = block(f"{kind[:-7].lower()}_pooling_param", spatial_scale=scale, **fields)
    check_layers(
        tazza,
        layer(kind, "x regions", "y", settings),
        {"x": normal(2, 36, 10, 12), "regions": REGIONS},
        lambda x, regions: pool_regions(x, regions, scale, bins, position_sensitive),
        constant="regions",
    )


ROI_POOLING = layer("ROIPooling", "x rois", "y", "roi_pooling_param { pooled_h: 1 pooled_w: 1 }")


@pytest.mark.parametrize("image", [-1, 2, 3e38, numpy.nan])
def test_a_region_must_be_in_an_image_of_the_batch(tazza, image):
    flags = write_inputs(ROI_POOLING, {"x": normal(2, 1, 3, 3), "rois": [[image, 0, 0, 1, 1]]})
    assert "region 0 is in image" in tazza.fails("run", "net", *flags)


def test_huge_regions_are_cut_to_the_image(tazza):
    x, rois = normal(1, 1, 3, 3), [[0, -1e30, -1e30, 1e37, 1e37], [0, 3e38, 3e38, 3e38, 3e38]]
    check_forward(tazza, ROI_POOLING, {"x": x, "rois": rois}, y=[[[[x.max()]]], [[[0]]]])


def proposal_inputs(anchors, about):
    return {
        "scores": softmax(normal(2, anchors, 6, 8), 0).reshape(1, -1, 6, 8),
        "deltas": normal(1, 4 * anchors, 6, 8) / 2,
        "about": numpy.array([about]),
    }


def propose(inputs, sizes, base, stride, least, limits=(6000, 0.7, 300), keeps_small=False):
    height, width = inputs["about"][0, :2]
    centres = numpy.array(list(numpy.ndindex(6, 8)))[:, None, ::-1] * stride + (base - 1) / 2
    anchors = around(centres, numpy.array(sizes) - 1).reshape(-1, 4)
    boxes = moved(anchors, inputs["deltas"][0].transpose(1, 2, 0).reshape(-1, 4), 1)
    boxes = boxes.clip(0, [width - 1, height - 1] * 2)
    scores = inputs["scores"][0, len(sizes) :].transpose(1, 2, 0).ravel()
    scores = scores * (boxes[:, 2:] - boxes[:, :2] + 1 >= least).all(1)
    order = best_first(scores, -1 if keeps_small else 0)[: limits[0]]
    kept = suppress(boxes, order, limits[1], 1)[: limits[2]]
    return numpy.pad(boxes[kept], [(0, 0), (1, 0)]), scores[kept]


@pytest.mark.parametrize("limits", [(6000, 0.7, 300), (50, 0.4, 300), (100, 0.6, 9)])
def test_pvanet_proposal(tazza, limits):
    # The width of 13 at a ratio of 0.5 has a height of 6.5, which this fork rounds up.
    sizes = [(13, 7), (39, 21), (6, 12), (18, 36)]
    inputs = proposal_inputs(4, [45, 60, 1.5, 2])
    rois, scores = propose(inputs, sizes, 9, 8, [8, 6], limits, keeps_small=True)
    fields = dict(zip(["pre_nms_topn", "nms_thresh", "post_nms_topn"], limits, strict=True))
    fields |= {"feat_stride": 8, "base_size": 9, "min_size": 4, "ratio": [0.5, 2], "scale": [1, 3]}
    net = layer("Proposal", "scores deltas about", "rois s", block("proposal_param", **fields))
    check_forward(tazza, net, inputs, rois=rois, s=scores)


def python_proposal(tops, settings):
    fields = {"module": '"rpn.proposal_layer"', "layer": '"ProposalLayer"'}
    settings = block("python_param", param_str=f'"{settings}"', **fields)
    return layer("Python", "scores deltas about", tops, settings)


def python_sizes(*scales):
    return [(w * s, h * s) for w, h in [(23, 12), (16, 16), (11, 22)] for s in scales]


@pytest.mark.parametrize(
    ("settings", "stride", "scales"),
    [
        ("'feat_stride': 16", 16, (8, 16, 32)),
        (r"'feat_stride': 32 \n'scales': !!python/tuple [1, 4]", 32, (1, 4)),
        (r"scales:\n- 2\n- 3\nfeat_stride: 16", 16, (2, 3)),
    ],
)
def test_python_proposal(tazza, settings, stride, scales):
    inputs = proposal_inputs(3 * len(scales), [190, 250, 1.25])
    rois, scores = propose(inputs, python_sizes(*scales), 16, stride, 20)
    check_forward(tazza, python_proposal("rois s", settings), inputs, rois=rois, s=scores[:, None])


@pytest.mark.parametrize("sets", [5, 2])
def test_a_faster_rcnn_head_gets_its_detections(tazza, sets):
    """With two sets of deltas it is R-FCN's, whose second serves every class."""
    inputs = proposal_inputs(6, [190, 250, 2]) | {"x": normal(1, 3, 6, 8)}
    to_scores, to_deltas = normal(5, 12) / 5, normal(4 * sets, 12) / 20
    net = python_proposal("rois", "{feat_stride: 32, scales: [2, 4]}")
    settings = block("roi_pooling_param", pooled_h=2, pooled_w=2, spatial_scale=1 / 32)
    net += layer("ROIPooling", "x rois", "pooled", settings)
    for top, w in ("cls_score", to_scores), ("bbox_pred", to_deltas):
        settings = block("inner_product_param", num_output=len(w), bias_term=False)
        net += layer("InnerProduct", "pooled", top, settings, w)
    net += layer("Softmax", "cls_score", "cls_prob")

    rois, _ = propose(inputs, python_sizes(2, 4), 16, 32, 32)
    pooled = pool_regions(inputs["x"], rois, 1 / 32, (2, 2), False).reshape(-1, 12)
    scores, deltas = softmax(pooled @ to_scores.T, 1), (pooled @ to_deltas.T).reshape(-1, sets, 4)
    size, rows = numpy.array([125, 95] * 2), []
    for label in range(1, 5):
        boxes = moved(rois[:, 1:] / 2, deltas[:, min(label, sets - 1)], 1).clip(0, size - 1)
        kept = suppress(boxes, best_first(scores[:, label], 0.05), 0.3, 1)
        rows += [[0, label, scores[i, label], *boxes[i] / size] for i in kept]
    assert len(rows) > 100
    check_forward(tazza, net, inputs, cls_prob=scores, detections=[[best_rows(rows, 100)]])
