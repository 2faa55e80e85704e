// LocalTensor and GlobalTensor: a place and a type, with no contents.
#pragma once

#include "kernel/positions.h"

namespace tiler {

// What `tensor(index)` gives in place of a reference, so that reads and writes can be told apart.
template <typename T>
struct Element {
    Call call;
    View view;

    operator T() const
    {
        T value;
        ReadScalar(call, view, &value, sizeof(T), std::is_integral_v<T>);
        return value;
    }
    template <typename U,
              typename = std::enable_if_t<std::is_class_v<T> && std::is_arithmetic_v<U>>>
    explicit operator U() const
    {
        return static_cast<U>(operator T());
    }

    const Element& operator=(const T& value) const
    {
        WriteScalar(call, view, &value, sizeof(T));
        return *this;
    }
    const Element& operator=(const Element& other) const { return *this = other.operator T(); }
    const Element& operator+=(const T& other) const { return *this = operator T() + other; }
    const Element& operator-=(const T& other) const { return *this = operator T() - other; }
    const Element& operator*=(const T& other) const { return *this = operator T() * other; }
    const Element& operator/=(const T& other) const { return *this = operator T() / other; }
    Element(const Call& by, const View& at) : call(by), view(at) {}
    Element(const Element&) = default;
};

template <typename T>
struct Operation;
template <typename T>
struct Comparison;

}  // namespace tiler

namespace AscendC {

using TBufHandle = uint8_t*;
using TTagType = int32_t;
template <typename T>
using PrimT = T;

struct TBuffAddr {
    uint32_t dataLen = 0;
    uint32_t bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = 0;
};

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC };
enum class CacheMode : uint8_t {
    CACHE_MODE_DISABLE,
    CACHE_MODE_NORMAL,
    CACHE_MODE_LAST,
    CACHE_MODE_PERSISTENT = 4
};
enum class CacheRwMode : uint8_t { READ = 1, WRITE, RW };

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t* sides, DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, sides, rank, sides, format)
    {
    }
    ShapeInfo(uint8_t rank, const uint32_t* sides, uint8_t originalRank,
              const uint32_t* originalSides, DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format)
    {
        __builtin_memcpy(shape, sides, (rank < 8 ? rank : 8) * sizeof(uint32_t));
        __builtin_memcpy(originalShape, originalSides,
                         (originalRank < 8 ? originalRank : 8) * sizeof(uint32_t));
    }
    uint8_t shapeDim, originalShapeDim;
    uint32_t shape[8], originalShape[8];
    DataFormat dataFormat;
};

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    TILER_INLINE LocalTensor() {}
    TILER_INLINE LocalTensor(const tiler::View& at, int64_t bytes, TPosition position) : view_(at)
    {
        address_.dataLen = static_cast<uint32_t>(bytes);
        address_.logicPos = static_cast<uint8_t>(position);
    }
    LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : LocalTensor(tiler::Place(TILER_CALL("LocalTensor"), tiler::FindMemory(position), address,
                                   CountBytes(count)),
                      CountBytes(count), position)
    {
    }

    template <typename U>
    void operator=(const tiler::Operation<U>& operation)
    {
        operation.Run(TILER_CALL("operator="), *this);
    }
    template <typename U>
    void operator=(const tiler::Comparison<U>& comparison)
    {
        comparison.Run(TILER_CALL("operator="), Locate());
    }

    // Some kernels fill in `address_` by hand, to place a tensor themselves.
    TILER_INLINE tiler::View Locate() const
    {
        return view_.memory != tiler::Memory::NONE ? view_ : LocateByAddress();
    }

    LocalTensor operator[](uint32_t offset) const
    {
        LocalTensor moved = *this;
        moved.view_ = Locate();
        moved.view_.at += CountBytes(offset);
        moved.address_.dataLen -= static_cast<uint32_t>(CountBytes(offset));
        return moved;
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const
    {
        return {Locate(), address_.dataLen, static_cast<TPosition>(address_.logicPos)};
    }

    T GetValue(uint32_t index) const
    {
        return tiler::Element<T>(TILER_CALL("GetValue"),
                                 tiler::Advance(Locate(), CountBytes(index)));
    }
    template <typename U>
    void SetValue(uint32_t index, const U value) const
    {
        tiler::Element<T>(TILER_CALL("SetValue"), tiler::Advance(Locate(), CountBytes(index))) =
            static_cast<T>(value);
    }
    tiler::Element<T> operator()(uint32_t index) const
    {
        return {TILER_CALL("operator()"), tiler::Advance(Locate(), CountBytes(index))};
    }

    uint64_t GetPhyAddr(uint32_t offset = 0) const
    {
        return reinterpret_cast<uint64_t>(
            tiler::Expose(TILER_CALL("GetPhyAddr"), tiler::Advance(Locate(), CountBytes(offset))));
    }
    uint32_t GetSize() const
    {
        return static_cast<uint32_t>(int64_t{address_.dataLen} * 8 / tiler::BITS<T>);
    }
    uint32_t GetLength() const { return address_.dataLen; }
    void SetSize(uint32_t count) { address_.dataLen = static_cast<uint32_t>(CountBytes(count)); }
    void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }
    int32_t GetPosition() const { return address_.logicPos; }
    void SetAddr(const TBuffAddr& address)
    {
        address_ = address;
        view_ = address.bufferHandle != nullptr
                    ? tiler::ViewSlot(static_cast<int32_t>(
                          reinterpret_cast<intptr_t>(address.bufferHandle) - 1))
                    : tiler::View{};
    }
    void InitBuffer(uint32_t address, uint32_t count)
    {
        address_.bufferAddr = address;
        address_.dataLen = static_cast<uint32_t>(CountBytes(count));
        view_ = {};
    }
    template <typename U>
    void SetAddrWithOffset(LocalTensor<U>& other, uint32_t offset)
    {
        *this = other[offset].template ReinterpretCast<T>();
    }
    TBufHandle GetBufferHandle() const
    {
        return reinterpret_cast<TBufHandle>(intptr_t{view_.slot + 1});
    }
    void SetUserTag(TTagType) {}
    TTagType GetUserTag() const
    {
        tiler::NoteMadeUp(TILER_CALL("GetUserTag"), true);
        return 0;
    }
    void SetShapeInfo(const ShapeInfo&) {}

    TBuffAddr address_;

private:
    TILER_INLINE static int64_t CountBytes(int64_t count) { return count * tiler::BITS<T> / 8; }

    tiler::View LocateByAddress() const
    {
        const auto position = static_cast<TPosition>(address_.logicPos);
        if (position == TPosition::GM) {
            return view_;
        }
        return tiler::Advance(tiler::ViewWhole(tiler::FindMemory(position)), address_.bufferAddr);
    }

    tiler::View view_;
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    TILER_INLINE GlobalTensor() {}
    TILER_INLINE void SetGlobalBuffer(T* address, uint64_t count = 0)
    {
        address_ = (T*)tiler::PlaceGlobal((const void*)address);
        bufferSize_ = count;
    }
    TILER_INLINE tiler::View Locate(uint64_t offset = 0) const
    {
        return {reinterpret_cast<int64_t>(address_) + CountBytes(offset),
                0,
                0,
                nullptr,
                -1,
                tiler::Memory::GM};
    }
    TILER_INLINE GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor moved;
        moved.address_ =
            reinterpret_cast<T*>(reinterpret_cast<int64_t>(address_) + CountBytes(offset));
        moved.bufferSize_ = bufferSize_ - offset;
        return moved;
    }
    template <typename U>
    GlobalTensor<U> ReinterpretCast() const
    {
        GlobalTensor<U> cast;
        cast.SetGlobalBuffer((U*)address_, bufferSize_ * tiler::BITS<T> / tiler::BITS<U>);
        return cast;
    }

    T GetValue(uint64_t index) const
    {
        return tiler::Element<T>(TILER_CALL("GetValue"), Locate(index));
    }
    void SetValue(uint64_t index, T value) const
    {
        tiler::Element<T>(TILER_CALL("SetValue"), Locate(index)) = value;
    }
    tiler::Element<T> operator()(uint64_t index) const
    {
        return {TILER_CALL("operator()"), Locate(index)};
    }

    T* GetPhyAddr(uint64_t offset = 0) const { return reinterpret_cast<T*>(Locate(offset).at); }
    uint64_t GetSize() const { return bufferSize_; }
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode)
    {
        tiler::BypassL2(Locate(), mode == CacheMode::CACHE_MODE_DISABLE);
    }
    void SetShapeInfo(const ShapeInfo&) {}

    T* address_ = nullptr;
    uint64_t bufferSize_ = 0;

private:
    TILER_INLINE static int64_t CountBytes(uint64_t count)
    {
        return tiler::BITS<T> < 8 ? static_cast<int64_t>(count) / 2
                                  : static_cast<int64_t>(count * sizeof(T));
    }
};

template <Hardware HARDWARE = Hardware::UB>
class LocalMemAllocator {
public:
    uint32_t GetCurAddr() const { return used_; }
    template <TPosition POSITION, typename T, uint32_t COUNT = 0>
    LocalTensor<T> Alloc(uint32_t count = COUNT)
    {
        return Take<T>(TILER_CALL("Alloc"), POSITION, count);
    }
    template <typename T, uint32_t COUNT = 0>
    LocalTensor<T> Alloc(uint32_t count = COUNT)
    {
        return Take<T>(TILER_CALL("Alloc"), TPosition::VECCALC, count);
    }

private:
    template <typename T>
    LocalTensor<T> Take(const tiler::Call& call, TPosition position, uint32_t count)
    {
        const int64_t bytes = int64_t{count} * tiler::BITS<T> / 8;
        const tiler::View view =
            tiler::Place(call, static_cast<tiler::Memory>(HARDWARE), used_, bytes);
        used_ += static_cast<uint32_t>(bytes);
        return {view, bytes, position};
    }

    uint32_t used_ = 0;
};

}  // namespace AscendC
