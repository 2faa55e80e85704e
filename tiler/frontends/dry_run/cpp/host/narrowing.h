// Sees an integer before a setter converts it.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tiler {

void ReportNarrowing(const char* name, const char* type, __int128 given, __int128 stored,
                     const void* caller);

// A parameter of type T that remembers what was passed for it.
template <typename T>
class Seen {
public:
    template <typename Given>
    Seen(Given given) : value_(static_cast<T>(given))
    {
        // A field that is as wide keeps every bit, whatever its sign.
        constexpr bool integers = (std::is_integral_v<Given> || std::is_enum_v<Given>) &&
                                  std::is_integral_v<T> && !std::is_same_v<T, bool>;
        if constexpr (integers && sizeof(Given) > sizeof(T)) {
            given_ = static_cast<__int128>(given);
            changed_ = given_ != static_cast<__int128>(value_);
        }
    }

    // `caller` is the address that the setter returns to.
    T Take(const char* name, const char* type, const void* caller) const
    {
        if constexpr (std::is_integral_v<T>) {
            if (changed_) {
                ReportNarrowing(name, type, given_, value_, caller);
            }
        }
        return value_;
    }

private:
    T value_;
    bool changed_ = false;
    __int128 given_ = 0;
};

}  // namespace tiler
