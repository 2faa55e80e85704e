#include "host/op_base.h"

#include <algorithm>

namespace Ops::Base {

std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
std::string ToString(ge::Format format) { return ge::GetFormatName(format); }

std::string ToString(const gert::Shape& shape)
{
    std::string text;
    for (size_t at = 0; at < shape.GetDimNum(); ++at) {
        text += (at == 0 ? "" : ", ") + std::to_string(shape.GetDim(at));
    }
    return "[" + text + "]";
}

std::string ToString(const std::vector<const gert::Shape*>& shapes)
{
    std::string text;
    for (const gert::Shape* shape : shapes) {
        text += (text.empty() ? "" : ", ") + ToString(*shape);
    }
    return "[" + text + "]";
}

bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

bool IsUnknownShape(const gert::Shape& shape)
{
    return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM) > 0;
}

void SetUnknownShape(int64_t rank, gert::Shape& shape)
{
    shape.SetScalar();
    for (int64_t at = 0; at < rank; ++at) {
        shape.AppendDim(ge::UNKNOWN_DIM);
    }
}

bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result)
{
    if (first->GetDimNum() < second->GetDimNum()) {
        std::swap(first, second);
    }
    gert::Shape joint = *first;
    const size_t extra = first->GetDimNum() - second->GetDimNum();
    for (size_t at = 0; at < second->GetDimNum(); ++at) {
        const int64_t dim = second->GetDim(at);
        if (joint[extra + at] == 1) {
            joint[extra + at] = dim;
        } else if (dim != 1 && dim != joint[extra + at]) {
            return false;
        }
    }
    *result = joint;
    return true;
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result)
{
    gert::Shape joint;
    for (const gert::Shape* shape : shapes) {
        if (shape == nullptr || !BroadcastShape(&joint, shape, &joint)) {
            return false;
        }
    }
    *result = joint;
    return true;
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context)
{
    const gert::Shape* input = context->GetInputShape(0);
    if (input == nullptr) {
        return ge::GRAPH_FAILED;
    }
    for (size_t at = 0; at < context->GetComputeNodeOutputNum(); ++at) {
        *context->GetOutputShape(at) = *input;
    }
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context)
{
    return InferShape4Broadcast(context, 2);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs)
{
    std::vector<const gert::Shape*> shapes;
    for (size_t at = 0; at < inputs; ++at) {
        shapes.push_back(context->GetInputShape(at));
    }
    gert::Shape* output = context->GetOutputShape(0);
    const bool done = output != nullptr && BroadcastShape(shapes, output);
    return done ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

bool ReadIntegers(const gert::Tensor* tensor, gert::Shape& values)
{
    if (tensor == nullptr) {
        return false;
    }
    const ge::DataType type = tensor->GetDataType();
    const bool wide = type == ge::DT_INT64 || type == ge::DT_UINT64;
    if (!wide && type != ge::DT_INT32 && type != ge::DT_UINT32) {
        return false;
    }
    values.SetScalar();
    const int64_t count = std::min<int64_t>(tensor->GetShapeSize(), gert::Shape::kMaxDimNum);
    for (int64_t at = 0; at < count; ++at) {
        values.AppendDim(wide ? tensor->GetData<int64_t>()[at] : tensor->GetData<int32_t>()[at]);
    }
    return true;
}

}  // namespace Ops::Base
