// Turns what a project file's `launch` gives into the types of a kernel's parameters.
//
// `direct_entry.py` writes the code that uses this. An assertion that starts with "tiler: " is
// shown as an error in the project file.
#pragma once

#include <tuple>
#include <type_traits>

#include "kernel/runtime.h"

// Marks the parameter whose start the system keeps for itself. See `direct_program.py`.
#define __kfc_workspace__

namespace tiler {

template <size_t INDEX, typename... Parameters>
std::tuple_element_t<INDEX, std::tuple<std::decay_t<Parameters>...>> PickParameter(
    void (*)(Parameters...));
template <typename Entry, size_t INDEX>
using Parameter = decltype(PickParameter<INDEX>(Entry{}));

template <typename Target>
struct StructType {
    using Type = std::remove_cv_t<std::remove_pointer_t<Target>>;
    static_assert(std::is_class_v<Type>,
                  "tiler: this parameter's type is no struct. If it points to one, give `type`");
};
template <typename Target>
using StructFor = typename StructType<Target>::Type;

inline const Given& ReadGiven(const uint8_t* numbers, int index)
{
    return reinterpret_cast<const Given*>(numbers)[index];
}

template <typename Target>
constexpr bool IS_WHOLE = std::is_integral_v<Target> || std::is_enum_v<Target>;

template <typename Target, typename Value>
Target Convert(const Value& value)
{
    constexpr bool isAddress = std::is_pointer_v<Value> || std::is_null_pointer_v<Value>;
    if constexpr (isAddress || std::is_pointer_v<Target>) {
        static_assert(isAddress, "tiler: the kernel takes an address here. Give a tensor, or null");
        static_assert(std::is_pointer_v<Target>,
                      "tiler: the kernel takes no address here. Give a number, or a struct");
        return (Target)value;
    } else if constexpr (!std::is_same_v<Value, Given>) {
        return static_cast<Target>(value);
    } else if constexpr (IS_WHOLE<Target>) {
        return static_cast<Target>(value.low);
    } else {
        static_assert(std::is_convertible_v<Target, double>,
                      "tiler: the kernel takes no number here. Give a struct as {field: value}, "
                      "and an array as a list");
        return static_cast<Target>(value.nearest);
    }
}

template <typename Target, typename Value>
void CheckPassed(const char* name, const Value& value, Target kept)
{
    if constexpr (IS_WHOLE<Target> && std::is_same_v<Value, Given>) {
        CheckKept(TILER_CALL(name), value, static_cast<int64_t>(kept));
    }
}

// `room` is a place in GM, for a struct that is passed by its address.
template <typename Target, typename Struct>
Target PassStruct(const Struct& value, uint8_t* room)
{
    if constexpr (std::is_pointer_v<Target>) {
        FillConstant(room, &value, sizeof(value));
        return (Target)room;
    } else {
        static_assert(std::is_convertible_v<Struct, Target>,
                      "tiler: the kernel takes another type here");
        return value;
    }
}

}  // namespace tiler

// A macro, since a bit-field cannot be bound to a reference.
#define TILER_PASS(target, value, name)                               \
    target = ::tiler::Convert<std::decay_t<decltype(target)>>(value); \
    ::tiler::CheckPassed(name, value, target)
