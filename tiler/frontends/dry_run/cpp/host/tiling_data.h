// BEGIN_TILING_DATA_DEF and its companions, which declare TilingData as a class with setters.
#pragma once

#include <cstring>
#include <vector>

#include "common/library_fields.h"
#include "host/narrowing.h"
#include "host/types.h"

namespace tiler {
// How one class is saved. It is learnt as the first object of the class is built.
struct Layout;
Layout* AddLayout(const char* name);

// Some hosts take `sizeof` their class from the UB, so it must be as large as the vendor's: 216 B,
// with 32 B for each scalar or array, and 24 B beside each nested class. These make up the rest.
template <size_t WORDS>
struct Filler {
    uint64_t words[WORDS];
};
}  // namespace tiler

namespace optiling {

class TilingDef {
public:
    size_t GetDataSize() const;
    void SaveToBuffer(void* buffer, size_t capacity) const;
    // From now on, what is set also appears at `buffer`.
    void SetDataPtr(void* buffer);
    const char* GetTilingClassName() const;
    bool RegisterAs(const char* op) const;

protected:
    explicit TilingDef(tiler::Layout* layout) : tilerLayout_(layout) {}
    // A count of 0 is a scalar. An array's member is the vector of its bytes.
    bool TilerAddField(const char* name, const char* type, const void* member, size_t size,
                       size_t count);
    bool TilerAddStruct(const char* name, const TilingDef& member);
    void TilerFinish();
    void TilerUpdate() const;

private:
    void TilerWrite(uint8_t* buffer) const;
    tiler::Layout* tilerLayout_;
    uint8_t* tilerMirror_ = nullptr;
    [[maybe_unused]] tiler::Filler<25> tilerFiller_{};
};

}  // namespace optiling

#define BEGIN_TILING_DATA_DEF(Name)                                           \
    class Name : public ::optiling::TilingDef {                               \
        static ::tiler::Layout* TilerFindLayout()                             \
        {                                                                     \
            static ::tiler::Layout* const layout = ::tiler::AddLayout(#Name); \
            return layout;                                                    \
        }                                                                     \
                                                                              \
    public:                                                                   \
        Name() : TilingDef(TilerFindLayout()) { TilerFinish(); }              \
        explicit Name(void* buffer) : Name() { SetDataPtr(buffer); }

#define TILING_DATA_FIELD_DEF(type, name)                                                       \
    type name##_ = {};                                                                          \
    ::tiler::Filler<3> name##_added_{{TilerAddField(#name, #type, &name##_, sizeof(type), 0)}}; \
    type get_##name() const { return name##_; }                                                 \
    void set_##name(::tiler::Seen<type> tilerValue)                                             \
    {                                                                                           \
        name##_ = tilerValue.Take(#name, #type, __builtin_return_address(0));                   \
        TilerUpdate();                                                                          \
    }

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)                                     \
    mutable std::vector<uint8_t> name##_ = std::vector<uint8_t>(sizeof(type) * (count)); \
    ::tiler::Filler<1> name##_added_{                                                    \
        {TilerAddField(#name, #type, &name##_, sizeof(type), count)}};                   \
    type* get_##name() const { return reinterpret_cast<type*>(name##_.data()); }         \
    void set_##name(const type* tilerValues)                                             \
    {                                                                                    \
        memmove(name##_.data(), tilerValues, name##_.size());                            \
        TilerUpdate();                                                                   \
    }

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
    Type name;                                   \
    ::tiler::Filler<3> name##_added_{{TilerAddStruct(#name, name)}};

// clang-format off
#define END_TILING_DATA_DEF };
// clang-format on

#define REGISTER_TILING_DATA_CLASS(op, Name) \
    static const bool TILER_UNIQUE = Name().RegisterAs(#op);

#define TILER_HOST_STRUCT(Name) \
    BEGIN_TILING_DATA_DEF(Name) TILER_FIELDS_##Name(TILING_DATA_FIELD_DEF) END_TILING_DATA_DEF

namespace optiling {
TILER_LIBRARY_TILINGS(TILER_HOST_STRUCT)
}  // namespace optiling
