// The shapes, tensors and attributes that a host function reads.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "host/types.h"

namespace gert {

class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& dims);
    bool operator==(const Shape& other) const;
    bool operator!=(const Shape& other) const { return !(*this == other); }
    const int64_t& operator[](size_t at) const { return dims_[at]; }
    int64_t& operator[](size_t at) { return dims_[at]; }
    int64_t GetShapeSize() const;
    bool IsScalar() const { return count_ == 0; }
    void SetScalar() { count_ = 0; }
    size_t GetDimNum() const { return count_; }
    void SetDimNum(size_t count) { count_ = count; }
    int64_t GetDim(size_t at) const { return at < kMaxDimNum ? dims_[at] : kInvalidDimValue; }
    void SetDim(size_t at, int64_t value);
    Shape& AppendDim(int64_t value);

private:
    size_t count_ = 0;
    int64_t dims_[kMaxDimNum] = {};
};

class Stride : public Shape {
public:
    using Shape::Shape;
    int64_t GetStride(size_t at) const { return GetDim(at); }
    void SetStride(size_t at, int64_t value) { SetDim(at, value); }
    void AppendStride(int64_t value) { AppendDim(value); }
};

class StorageShape {
public:
    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>& origin,
                 const std::initializer_list<int64_t>& storage)
        : origin_(origin), storage_(storage)
    {
    }
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    const Shape& GetShape() const { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    Shape& MutableShape() { return origin_; }
    bool operator==(const StorageShape& other) const
    {
        return origin_ == other.origin_ && storage_ == other.storage_;
    }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

private:
    Shape origin_;
    Shape storage_;
};

class StorageFormat {
public:
    explicit StorageFormat(ge::Format format = ge::FORMAT_ND) : format_(format) {}
    ge::Format GetStorageFormat() const { return format_; }
    ge::Format GetOriginFormat() const
    {
        return format_ == ge::FORMAT_FRACTAL_NZ ? ge::FORMAT_ND : format_;
    }

private:
    ge::Format format_;
};

class CompileTimeTensorDesc {
public:
    CompileTimeTensorDesc() = default;
    CompileTimeTensorDesc(ge::DataType type, ge::Format format) : type_(type), format_(format) {}
    ge::DataType GetDataType() const { return type_; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }
    ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }

private:
    ge::DataType type_ = ge::DT_UNDEFINED;
    StorageFormat format_;
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };

struct TensorPlacementUtils {
    static bool IsOnHost(TensorPlacement place) { return place == kOnHost || place == kFollowing; }
    static bool IsOnDevice(TensorPlacement place) { return !IsOnHost(place); }
};

class Tensor : public CompileTimeTensorDesc {
public:
    using CompileTimeTensorDesc::CompileTimeTensorDesc;
    const StorageShape& GetShape() const { return shape_; }
    StorageShape& GetShape() { return shape_; }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }
    TensorPlacement GetPlacement() const { return kOnHost; }
    const void* GetAddr() const;
    template <typename T>
    const T* GetData() const
    {
        return static_cast<const T*>(GetAddr());
    }

private:
    StorageShape shape_;
};

template <typename T>
class Range {
public:
    Range() = default;
    Range(T* min, T* max) : min_(min), max_(max) {}
    T* GetMin() const { return min_; }
    T* GetMax() const { return max_; }
    void SetMin(T* min) { min_ = min; }
    void SetMax(T* max) { max_ = max; }

private:
    T* min_ = nullptr;
    T* max_ = nullptr;
};
using TensorRange = Range<Tensor>;

class ContinuousVector {
public:
    ContinuousVector(const void* data, size_t size) : data_(data), size_(size) {}
    size_t GetSize() const { return size_; }
    size_t GetCapacity() const { return size_; }
    const void* GetData() const { return data_; }

private:
    const void* data_;
    size_t size_;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

class ContinuousVectorVector : public ContinuousVector {
public:
    const ContinuousVector* Get(size_t at) const
    {
        return at < GetSize() ? static_cast<const ContinuousVector*>(GetData()) + at : nullptr;
    }
};

class RuntimeAttrs {
public:
    size_t GetAttrNum() const;
    template <typename T>
    const T* GetAttrPointer(size_t at) const
    {
        if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, char>) {
            CheckKind(at, std::is_floating_point_v<T>, sizeof(T));
        }
        return static_cast<const T*>(GetPointerByIndex(at));
    }
    const int64_t* GetInt(size_t at) const { return GetAttrPointer<int64_t>(at); }
    const float* GetFloat(size_t at) const { return GetAttrPointer<float>(at); }
    const bool* GetBool(size_t at) const { return GetAttrPointer<bool>(at); }
    const char* GetStr(size_t at) const { return GetAttrPointer<char>(at); }
    auto GetListInt(size_t at) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(at); }
    auto GetListFloat(size_t at) const { return GetAttrPointer<TypedContinuousVector<float>>(at); }
    auto GetListListInt(size_t at) const { return GetAttrPointer<ContinuousVectorVector>(at); }

private:
    void CheckKind(size_t at, bool asFraction, size_t bytes) const;
    const void* GetPointerByIndex(size_t at) const;
};

}  // namespace gert
