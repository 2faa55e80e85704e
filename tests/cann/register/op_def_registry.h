#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ge {
enum graphStatus { GRAPH_SUCCESS, GRAPH_FAILED };
enum DataType { DT_FLOAT16, DT_FLOAT, DT_BF16, DT_INT8, DT_UINT8, DT_INT32 };
}  // namespace ge

namespace gert {
struct StorageShape {
    std::vector<int64_t> dims;
    ge::DataType type = ge::DT_FLOAT16;
    const StorageShape& GetOriginShape() const { return *this; }
    size_t GetDimNum() const { return dims.size(); }
    int64_t GetDim(size_t i) const { return dims.at(i); }
    ge::DataType GetDataType() const { return type; }
};

struct Device {
    uint32_t cube, vector;
    uint64_t ub;
};

struct TilingContext {
    Device device;
    std::vector<StorageShape> inputs, outputs{};
    std::vector<int64_t> attrs{};
    uint32_t blockDim = 0;
    uint64_t key = 0, data[64] = {};
    size_t workspace = 0;

    const Device* GetPlatformInfo() const { return &device; }
    const StorageShape* GetInputShape(size_t i) { return i < inputs.size() ? &inputs[i] : nullptr; }
    const StorageShape* GetOutputShape(size_t i) { return i < outputs.size() ? &outputs[i] : nullptr; }
    const StorageShape* GetInputDesc(size_t i) { return GetInputShape(i); }
    const TilingContext* GetAttrs() const { return this; }
    const int64_t* GetInt(size_t i) const { return i < attrs.size() ? &attrs[i] : nullptr; }
    template <class T>
    T* GetTilingData() { return reinterpret_cast<T*>(data); }
    size_t* GetWorkspaceSizes(size_t) { return &workspace; }
    void SetBlockDim(uint32_t value) { blockDim = value; }
    void SetTilingKey(uint64_t value) { key = value; }
};
}  // namespace gert
