// Reads the table in which the framework passes a list of tensors. `runtime/requests.cpp` writes
// it.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {

template <typename T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* sides) { sides_ = sides; }
    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return sides_[axis]; }
    T* GetDataPtr() const { return data_; }
    GlobalTensor<T> GetDataObj() const
    {
        uint64_t count = 1;
        for (uint64_t axis = 0; axis < rank_; ++axis) {
            count *= sides_[axis];
        }
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, count);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint64_t rank_ = 0, index_ = 0;
    uint64_t* sides_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* table, uint32_t = 0, uint32_t = 0) { Init(table); }
    void Init(void* table, uint32_t = 0, uint32_t = 0) { table_ = static_cast<uint64_t*>(table); }

    uint32_t GetSize() const { return table_[0] > 8 ? static_cast<uint32_t>(table_[1] >> 32) : 0; }

    template <typename T>
    T* GetDataPtr(uint32_t index) const
    {
        return Has(TILER_CALL("GetDataPtr"), index) ? FindData<T>(index) : nullptr;
    }

    template <typename T>
    void GetDesc(TensorDesc<T>& described, uint32_t index) const
    {
        if (!Has(TILER_CALL("GetDesc"), index)) {
            return;
        }
        const uint64_t* entry = table_ + 1;
        for (uint32_t skipped = 0; skipped < index; ++skipped) {
            const uint32_t rank = static_cast<uint32_t>(*entry);
            entry += 1 + (rank > 0 ? rank : 1);
        }
        described.rank_ = static_cast<uint32_t>(*entry);
        described.index_ = index;
        described.data_ = FindData<T>(index);
        for (uint64_t axis = 0; described.sides_ != nullptr && axis < described.rank_; ++axis) {
            described.sides_[axis] = entry[1 + axis];
        }
    }

private:
    bool Has(const tiler::Call& call, uint32_t index) const
    {
        return tiler::Require(call, "index", index, 0, int64_t{GetSize()} - 1);
    }
    template <typename T>
    T* FindData(uint32_t index) const
    {
        return reinterpret_cast<T*>(table_[table_[0] / 8 + index]);
    }

    uint64_t* table_ = nullptr;
};

}  // namespace AscendC
