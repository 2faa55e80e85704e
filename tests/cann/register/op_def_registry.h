// Only the constructors and `Given` are for tests. The rest has CANN's names.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ge {
using graphStatus = uint32_t;
const graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF;
enum DataType { DT_FLOAT16, DT_FLOAT, DT_BF16, DT_INT8, DT_UINT8, DT_INT32, DT_INT64 };
}  // namespace ge

namespace fe {
struct PlatFormInfos {
    uint32_t cube, vector;
    uint64_t ub;
    uint32_t workspace;
};
}  // namespace fe

namespace gert {
class Shape {
public:
    explicit Shape(std::vector<int64_t> dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t i) const { return dims_.at(i); }

private:
    std::vector<int64_t> dims_;
};

class StorageShape {
public:
    explicit StorageShape(std::vector<int64_t> dims) : origin_(dims) {}
    const Shape& GetOriginShape() const { return origin_; }

private:
    Shape origin_;
};

class CompileTimeTensorDesc {
public:
    explicit CompileTimeTensorDesc(ge::DataType type) : type_(type) {}
    ge::DataType GetDataType() const { return type_; }

private:
    ge::DataType type_;
};

class RuntimeAttrs {
public:
    const int64_t* GetInt(size_t) const { return nullptr; }
};

// An input that a test gives, with its place in the OpDef.
struct Given {
    Given(size_t at, ge::DataType type, std::vector<int64_t> dims)
        : place(at), description(type), shape(dims)
    {
    }
    size_t place;
    CompileTimeTensorDesc description;
    StorageShape shape;
};

// As in CANN, GetInput... counts the inputs that are present, and GetOptionalInput... counts
// the places in the OpDef.
class TilingContext {
public:
    TilingContext(fe::PlatFormInfos device, std::vector<Given> inputs)
        : device_(device), inputs_(inputs)
    {
    }

    fe::PlatFormInfos* GetPlatformInfo() { return &device_; }
    const StorageShape* GetInputShape(size_t i) const
    {
        return i < inputs_.size() ? &inputs_[i].shape : nullptr;
    }
    const CompileTimeTensorDesc* GetInputDesc(size_t i) const
    {
        return i < inputs_.size() ? &inputs_[i].description : nullptr;
    }
    const StorageShape* GetOptionalInputShape(size_t at) const { return GetInputShape(Find(at)); }
    const CompileTimeTensorDesc* GetOptionalInputDesc(size_t at) const
    {
        return GetInputDesc(Find(at));
    }
    const StorageShape* GetOutputShape(size_t) const { return nullptr; }
    const RuntimeAttrs* GetAttrs() const { return nullptr; }
    template <class T>
    T* GetTilingData()
    {
        return reinterpret_cast<T*>(data_);
    }
    size_t* GetWorkspaceSizes(size_t) { return &workspace_; }
    void SetBlockDim(uint32_t value) { blockDim_ = value; }
    uint32_t GetBlockDim() const { return blockDim_; }
    void SetTilingKey(uint64_t value) { key_ = value; }
    uint64_t GetTilingKey() const { return key_; }

private:
    size_t Find(size_t place) const
    {
        size_t i = 0;
        while (i < inputs_.size() && inputs_[i].place != place) ++i;
        return i;
    }

    fe::PlatFormInfos device_;
    std::vector<Given> inputs_;
    uint32_t blockDim_ = 0;
    uint64_t key_ = 0, data_[64] = {};
    size_t workspace_ = 0;
};
}  // namespace gert
