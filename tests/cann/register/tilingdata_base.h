// Lets the compiler do the layout: members in order, and every struct aligned to 8.
// Like the real macros, these end in their own semicolon.
#pragma once
#include <cstddef>
#include <cstdint>
#include <cstring>

#define BEGIN_TILING_DATA_DEF(Name)                                       \
    struct alignas(8) Name {                                              \
        Name() { std::memset(static_cast<void*>(this), 0, sizeof *this); } \
        size_t GetDataSize() const { return sizeof *this; }               \
        void SaveToBuffer(void* to, size_t) const { std::memcpy(to, this, sizeof *this); }
#define TILING_DATA_FIELD_DEF(type, name) \
    type name##_;                         \
    void set_##name(type value) { name##_ = value; } \
    static_assert(true, "");
#define TILING_DATA_FIELD_DEF_ARR(type, count, name) \
    type name##_[count];                             \
    void set_##name(type* values) { std::memcpy(name##_, values, sizeof name##_); } \
    static_assert(true, "");
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) Type name;
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(Op, Name) using Registered##Op = Name;
