#include "graph/device.h"

tz_kernel tz_reference_kernel(const tz_call *call) {
    const tz_op *op = call->node->op;
    return (tz_kernel){.name = "reference",
                       .run = op->reference,
                       .scratch_bytes = op->scratch_bytes ? op->scratch_bytes(call) : 0};
}

static tz_traits reference_traits(const tz_node *node) {
    (void)node;
    return (tz_traits){0};
}

static tazza_status reference_bind(const tz_device *device, const tz_binding *binding,
                                   tz_kernel *kernel) {
    (void)device;
    *kernel = tz_reference_kernel(binding->call);
    return TAZZA_OK;
}

const tz_device tz_reference_device = {
    .name = "reference", .variant = "plain C", .traits = reference_traits, .bind = reference_bind};
