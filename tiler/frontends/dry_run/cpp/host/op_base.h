// Ops::Base, the helpers that the vendor's own operators share. Its arithmetic is in op_math.h.
#pragma once

#include "host/context.h"

namespace Ops::Base {

std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<const gert::Shape*>& shapes);

bool IsUnknownRank(const gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);
void SetUnknownRank(gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);

bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);

template <typename Context>
uint32_t GetUbBlockSize(const Context&)
{
    return 32;
}

template <typename Context>
uint32_t GetVRegSize(const Context&)
{
    return 256;
}

template <typename Context>
uint32_t GetCacheLineSize(const Context&)
{
    return 256;
}

template <typename Context>
uint32_t GetSimtMaxThreadNum(const Context&)
{
    return 2048;
}

template <typename Context>
uint32_t GetAivCoreNum(const Context&)
{
    return platform_ascendc::PlatformAscendC(nullptr).GetCoreNumAiv();
}

template <typename Context>
uint32_t GetAicCoreNum(const Context&)
{
    return platform_ascendc::PlatformAscendC(nullptr).GetCoreNumAic();
}

template <typename Context>
uint32_t GetUbSize(const Context&)
{
    uint64_t size = 0;
    platform_ascendc::PlatformAscendC(nullptr).GetCoreMemSize(platform_ascendc::CoreMemType::UB,
                                                              size);
    return size;
}

// The values of an int32 or int64 input.
bool ReadIntegers(const gert::Tensor* tensor, gert::Shape& values);

template <typename Context>
bool GetConstIntToShape(Context* context, int64_t at, gert::Shape& values)
{
    return ReadIntegers(context->GetInputTensor(at), values);
}

template <typename Context, typename Integer>
bool GetConstInt(Context* context, int64_t at, Integer& value)
{
    gert::Shape values;
    const bool found = GetConstIntToShape(context, at, values) && !values.IsScalar();
    value = found ? static_cast<Integer>(values[0]) : value;
    return found;
}

template <typename Context>
std::string GetOpInfo(const Context&)
{
    return gert::ComputeNodeInfo().GetNodeName();
}

inline const char* GetSafeStr(const char* text) { return text == nullptr ? "" : text; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }

}  // namespace Ops::Base
