// The conversions that the 910B has. A device build skips any other, and says nothing.
#include <string_view>

#include "runtime/state.h"

namespace tiler {
namespace {

constexpr const char* DTYPE_NAMES[] = {"half",    "bfloat16_t", "float",   "int4b_t", "int8_t",
                                       "uint8_t", "int16_t",    "int32_t", "int64_t"};

// Which kinds of RoundMode a conversion takes.
enum class Modes : uint8_t { NO_CONVERSION, ONLY_NONE, ONLY_ROUNDING, ANY };

Modes FindModes(Dtype to, Dtype from)
{
    const auto isTo = [&](std::initializer_list<Dtype> dtypes) {
        return std::find(dtypes.begin(), dtypes.end(), to) != dtypes.end();
    };
    using D = Dtype;
    switch (from) {
        case D::FP16:
            return to == D::FP32                        ? Modes::ONLY_NONE
                   : isTo({D::INT16, D::INT32})         ? Modes::ONLY_ROUNDING
                   : isTo({D::INT4, D::INT8, D::UINT8}) ? Modes::ANY
                                                        : Modes::NO_CONVERSION;
        case D::BF16:
            return to == D::FP32    ? Modes::ONLY_NONE
                   : to == D::INT32 ? Modes::ONLY_ROUNDING
                                    : Modes::NO_CONVERSION;
        case D::FP32:
            return to == D::FP16                        ? Modes::ANY
                   : isTo({D::INT4, D::INT8, D::UINT8}) ? Modes::NO_CONVERSION
                                                        : Modes::ONLY_ROUNDING;
        case D::INT16:
            return isTo({D::FP16, D::FP32}) ? Modes::ANY : Modes::NO_CONVERSION;
        case D::INT32:
            return isTo({D::FP16, D::FP32, D::INT16, D::INT64}) ? Modes::ANY : Modes::NO_CONVERSION;
        case D::INT64:
            return isTo({D::FP32, D::INT32}) ? Modes::ANY : Modes::NO_CONVERSION;
        default:  // of 4 and 8 bits
            return to == D::FP16 ? Modes::ONLY_NONE : Modes::NO_CONVERSION;
    }
}

}  // namespace

void CheckCast(const Call& call, Dtype to, Dtype from, bool rounds)
{
    if (to == Dtype::OTHER || from == Dtype::OTHER || core->side == Side::CUBE) {
        return;
    }
    const Modes modes = FindModes(to, from);
    if (modes == Modes::ANY || modes == (rounds ? Modes::ONLY_ROUNDING : Modes::ONLY_NONE)) {
        return;
    }
    Report(call, {"limit", true, "dtype"}, [&] {
        const std::string lack = std::string("this chip has no Cast from ") +
                                 DTYPE_NAMES[Index(from)] + " to " + DTYPE_NAMES[Index(to)];
        if (modes == Modes::NO_CONVERSION) {
            return Text{lack, to == from ? "copy it" : "cast in steps, through float or half"};
        }
        return rounds ? Text{lack + " that rounds", "use RoundMode::CAST_NONE"}
                      : Text{lack + " with CAST_NONE", "name a rounding, such as CAST_RINT"};
    });
}

void ReportArithmetic(const Call& call, Dtype dtype)
{
    for (const std::string_view bitwise : {"And", "Or", "Not"}) {
        if (call.name == bitwise || core->side == Side::CUBE) {
            return;
        }
    }
    Report(call, {"limit", true, "dtype"}, [&] {
        return Text{
            std::string("this chip has no ") + call.name + " of " + DTYPE_NAMES[Index(dtype)],
            "cast to half, float or int32_t first, and cast the result back"};
    });
}

}  // namespace tiler
