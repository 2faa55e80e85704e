// The vendor's names for questions about types, and its copy of parts of the standard library.
#pragma once

#include <tuple>
#include <utility>

#include "kernel/scalars.h"

namespace AscendC {

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};
template <bool CONDITION, typename T, typename U>
struct Conditional : std::conditional<CONDITION, T, U> {};
template <typename T, T VALUE>
using IntegralConstant = std::integral_constant<T, VALUE>;
using TrueType = std::true_type;
using FalseType = std::false_type;

template <typename T, typename... Choices>
constexpr bool SupportType()
{
    return (std::is_same_v<T, Choices> || ...);
}
template <typename T, int... SIZES>
constexpr bool SupportBytes()
{
    return ((sizeof(T) == SIZES) || ...);
}

namespace Std {

using ::abs, ::max, ::min, ::sqrt;
using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_pointer,
    std::add_pointer_t, std::add_volatile, std::add_volatile_t, std::add_lvalue_reference,
    std::add_lvalue_reference_t, std::add_rvalue_reference, std::add_rvalue_reference_t;
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::decay, std::decay_t, std::enable_if,
    std::enable_if_t;
using std::declval, std::forward, std::move;
using std::forward_as_tuple, std::get, std::make_tuple, std::tie, std::tuple, std::tuple_element,
    std::tuple_size, std::tuple_size_v;
using std::index_sequence, std::index_sequence_for, std::integer_sequence, std::make_index_sequence,
    std::make_integer_sequence;
using std::is_array, std::is_array_v, std::is_base_of, std::is_base_of_v, std::is_class,
    std::is_class_v, std::is_const, std::is_const_v, std::is_convertible, std::is_convertible_v,
    std::is_integral, std::is_integral_v, std::is_pointer, std::is_pointer_v, std::is_reference,
    std::is_reference_v, std::is_same, std::is_same_v, std::is_void, std::is_void_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t, std::remove_pointer,
    std::remove_pointer_t, std::remove_reference, std::remove_reference_t, std::remove_volatile,
    std::remove_volatile_t;

template <typename T, typename... Choices>
constexpr bool is_one_of_v = SupportType<T, Choices...>();
template <typename T>
constexpr bool is_floating_point_v =
    is_one_of_v<std::remove_cv_t<T>, float, double, long double, half, bfloat16_t>;
template <typename T>
struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <typename T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <size_t VALUE>
using Int = integral_constant<size_t, VALUE>;
template <typename>
constexpr bool always_false_v = false;

template <typename T, typename U>
constexpr auto ceil_division(T amount, U unit)
{
    return (amount + unit - 1) / unit;
}
template <typename T, typename U>
constexpr auto ceil_align(T amount, U unit)
{
    return ceil_division(amount, unit) * unit;
}

}  // namespace Std
}  // namespace AscendC
