// What the framework passes to a host function. Each context is a view of the current run.
//
// An `at` counts the tensors that are present. A `port` counts the OpDef's inputs or outputs.
#pragma once

#include <cstring>

#include "host/narrowing.h"
#include "host/platform.h"
#include "host/tensors.h"

namespace gert {

class AnchorInstanceInfo {
public:
    AnchorInstanceInfo(size_t start, size_t count) : start_(start), count_(count) {}
    size_t GetInstanceStart() const { return start_; }
    size_t GetInstanceNum() const { return count_; }

private:
    size_t start_;
    size_t count_;
};

class ComputeNodeInfo {
public:
    const char* GetNodeType() const;
    const char* GetNodeName() const { return GetNodeType(); }
    size_t GetIrInputsNum() const;
    size_t GetIrOutputsNum() const;
    size_t GetInputsNum() const;
    size_t GetOutputsNum() const;
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t port) const;
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t port) const;
    const CompileTimeTensorDesc* GetInputTdInfo(size_t at) const;
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t at) const;
    const RuntimeAttrs* GetAttrs() const;
};

class KernelContext {};

class ExtendedKernelContext : public KernelContext {
public:
    const char* GetNodeType() const;
    const char* GetNodeName() const { return GetNodeType(); }
    const ComputeNodeInfo* GetComputeNodeInfo() const;
    size_t GetComputeNodeInputNum() const;
    size_t GetComputeNodeOutputNum() const;
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t port) const;
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t port) const;
    const RuntimeAttrs* GetAttrs() const;

    const CompileTimeTensorDesc* GetInputDesc(size_t at) const;
    const CompileTimeTensorDesc* GetOutputDesc(size_t at) const;
    const CompileTimeTensorDesc* GetDynamicInputDesc(size_t port, size_t item) const;
    auto GetOptionalInputDesc(size_t port) const { return GetDynamicInputDesc(port, 0); }
    auto GetRequiredInputDesc(size_t port) const { return GetDynamicInputDesc(port, 0); }

    const Tensor* GetInputTensor(size_t at) const;
    const Tensor* GetDynamicInputTensor(size_t port, size_t item) const;
    auto GetOptionalInputTensor(size_t port) const { return GetDynamicInputTensor(port, 0); }
    auto GetRequiredInputTensor(size_t port) const { return GetDynamicInputTensor(port, 0); }
};

class TilingData {
public:
    size_t GetCapacity() const;
    size_t GetDataSize() const;
    void SetDataSize(size_t size);
    void* GetData() const;

    template <typename T>
    ge::graphStatus Append(const T& value)
    {
        return AppendBytes(&value, sizeof(T));
    }
    template <typename T>
    ge::graphStatus Append(const T* values, size_t count)
    {
        return AppendBytes(values, count * sizeof(T));
    }

private:
    ge::graphStatus AppendBytes(const void* bytes, size_t count);
};

class TilingContext : public ExtendedKernelContext {
public:
    const StorageShape* GetInputShape(size_t at) const;
    const StorageShape* GetOutputShape(size_t at) const;
    const StorageShape* GetDynamicInputShape(size_t port, size_t item) const;
    auto GetOptionalInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }
    auto GetRequiredInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }

    // Every tensor is contiguous.
    bool InputIsView(size_t) const { return false; }
    bool OptionalInputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    bool OutputIsView(size_t) const { return false; }
    const Stride* GetInputStride(size_t) const { return nullptr; }
    const Stride* GetOptionalInputStride(size_t) const { return nullptr; }
    const Stride* GetRequiredInputStride(size_t) const { return nullptr; }
    const Stride* GetDynamicInputStride(size_t, size_t) const { return nullptr; }
    const Stride* GetOutputStride(size_t) const { return nullptr; }
    int64_t GetInputOffset(size_t) const { return 0; }

    fe::PlatFormInfos* GetPlatformInfo() const;
    const void* GetCompileInfo() const;
    template <typename T>
    const T* GetCompileInfo() const
    {
        return static_cast<const T*>(GetCompileInfo());
    }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }

    ge::graphStatus SetTilingKey(uint64_t key);
    uint64_t GetTilingKey() const;
    ge::graphStatus SetBlockDim(tiler::Seen<uint32_t> count);
    uint32_t GetBlockDim() const;
    ge::graphStatus SetSimdNumBlocks(tiler::Seen<uint32_t> count);
    uint32_t GetSimdNumBlocks() const { return GetBlockDim(); }
    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const;
    TilingData* GetRawTilingData();
    template <typename T>
    T* GetTilingData()
    {
        return static_cast<T*>(ClaimTilingData(sizeof(T)));
    }

    // These tell the framework how to launch, and change nothing that is checked.
    ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetNeedAtomic(bool) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetTilingCond(int32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetAicpuBlockDim(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetLocalMemorySize(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetDynUBufSize(uint32_t) { return ge::GRAPH_SUCCESS; }

private:
    void* ClaimTilingData(size_t size);
};

class TilingParseContext : public ExtendedKernelContext {
public:
    fe::PlatFormInfos* GetPlatformInfo() const;
    const char* GetCompiledJson() const { return "{}"; }
    template <typename T>
    T* GetCompiledInfo() const
    {
        return static_cast<T*>(FindCompileInfo());
    }

private:
    void* FindCompileInfo() const;
};

class InferShapeContext : public ExtendedKernelContext {
public:
    const Shape* GetInputShape(size_t at) const;
    const Shape* GetDynamicInputShape(size_t port, size_t item) const;
    auto GetOptionalInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }
    auto GetRequiredInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }
    Shape* GetOutputShape(size_t at);
};

// Functions that take the contexts below are compiled, and never run.
class InferDataTypeContext : public ExtendedKernelContext {
public:
    ge::DataType GetInputDataType(size_t at) const;
    ge::DataType GetOptionalInputDataType(size_t port) const;
    ge::DataType GetRequiredInputDataType(size_t port) const;
    ge::DataType GetDynamicInputDataType(size_t port, size_t item) const;
    ge::DataType GetOutputDataType(size_t at) const;
    ge::graphStatus SetOutputDataType(size_t at, ge::DataType type);
};

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    const Range<Shape>* GetInputShapeRange(size_t at) const;
    const Range<Shape>* GetOptionalInputShapeRange(size_t port) const;
    const Range<Shape>* GetRequiredInputShapeRange(size_t port) const;
    const Range<Shape>* GetDynamicInputShapeRange(size_t port, size_t item) const;
    const TensorRange* GetInputTensorRange(size_t at) const;
    Range<Shape>* GetOutputShapeRange(size_t at);
};

}  // namespace gert
