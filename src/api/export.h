// Checking an exported model against its source.
#ifndef TAZZA_API_EXPORT_H
#define TAZZA_API_EXPORT_H

#include "api/handles.h"
#include "formats/onnx/export/export.h"

// Reads the file back, and runs it and the model on seeded inputs: in the declared shapes, and in
// others if any axis is open. Fills in the report's last two fields.
tazza_status tz_check_export(const tazza_model *model, tz_blobs outputs,
                             const tz_onnx_written *written, tazza_export_report *report);

#endif
