// Expressions flattened as in ir/tape.py. Doubles hold its whole numbers exactly, up to 2^53.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

#include "lanes.h"

namespace tiler {

// Takes numbers in the order that compiled.py wrote them.
class Reader {
public:
    explicit Reader(const double* numbers) : next(numbers) {}
    double Number() { return *next++; }
    int64_t Integer() { return static_cast<int64_t>(*next++); }
    int Index() { return static_cast<int>(*next++); }
    const double* Skip(size_t count) { return (next += count) - count; }
    std::vector<int> Indices()
    {
        std::vector<int> indices(Index());
        for (int& index : indices) {
            index = Index();
        }
        return indices;
    }

private:
    const double* next;
};

constexpr double EXACT = 9007199254740992.0;

// Also false for what a division by zero gives.
inline bool IsExact(double value) { return std::abs(value) < EXACT; }

// The same, in a form that compilers can vectorise. Magnitudes are in the order of their bits.
inline bool AreExact(const double* values, size_t count)
{
    constexpr uint64_t SIGN = uint64_t{1} << 63, EXACT_BITS = uint64_t{1023 + 53} << 52;
    uint64_t carries = 0;
    for (size_t at = 0; at < count; ++at) {
        uint64_t bits;
        std::memcpy(&bits, values + at, sizeof bits);
        carries |= (bits & ~SIGN) + (SIGN - EXACT_BITS);
    }
    return (carries & SIGN) == 0;
}

inline void RequireExact(bool isExact)
{
    if (!isExact) {
        throw std::range_error("a number that a double may not hold exactly");
    }
}

class Tape {
public:
    Tape() = default;
    explicit Tape(Reader& reader) : slots(reader.Index())
    {
        for (double& value : slots) {
            value = reader.Number();
        }
        inputSlots = reader.Indices();
        inputVariables = reader.Indices();
        code.resize(reader.Index());
        for (Instruction& each : code) {
            each = {reader.Index(), static_cast<Operation>(reader.Index()), reader.Index(),
                    reader.Index(), reader.Index()};
        }
        outputs = reader.Indices();
        TraceInputs();
    }

    size_t CountOutputs() const { return outputs.size(); }

    // For one set of values. `Whole` then gives the results.
    void Run(const std::vector<double>& variables)
    {
        for (size_t at = 0; at < inputSlots.size(); ++at) {
            slots[inputSlots[at]] = variables[inputVariables[at]];
        }
        bool isExact = true;
        CallWide([&] {
            for (const Instruction& each : code) {
                Dispatch(each.operation, [&](auto function, bool mayRound) {
                    slots[each.result] = function(slots[each.a], slots[each.b], slots[each.c]);
                    isExact &= !mayRound || IsExact(slots[each.result]);
                });
            }
        });
        RequireExact(isExact);
    }

    int64_t Whole(size_t output) const
    {
        const double result = slots[outputs[output]];
        RequireExact(IsExact(result) && result == static_cast<double>(Truncate(result)));
        return Truncate(result);
    }

    // For a set of values in each lane. `Output` then gives the results. Whatever depends on no
    // changed variable is kept from the last run.
    void Run(const std::vector<Lanes>& variables)
    {
        if (wide.empty()) {
            wide.assign(slots.begin(), slots.end());
        }
        uint64_t changed = std::exchange(isCurrent, false) ? 0 : ~uint64_t{0};
        for (size_t at = 0; at < inputSlots.size(); ++at) {
            if (!(wide[inputSlots[at]] == variables[inputVariables[at]])) {
                wide[inputSlots[at]] = variables[inputVariables[at]];
                changed |= MarkInput(at);
            }
        }
        bool isExact = true;
        CallWide([&] {
            for (const Instruction& each : code) {
                if (each.inputs & changed) {
                    Dispatch(each.operation, [&](auto function, bool mayRound) {
                        Lanes& result = wide[each.result];
                        MapHere(result, function, wide[each.a], wide[each.b], wide[each.c]);
                        isExact &= !mayRound || AreExact(result.at, LANES);
                    });
                }
            }
        });
        RequireExact(isExact);
        isCurrent = true;
    }

    const Lanes& Output(size_t output) const { return wide[outputs[output]]; }

private:
    // In the order of OPERATIONS in compiled.py.
    // clang-format off
    enum class Operation {
        ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, REMAINDER, LESS, AT_MOST, MORE, AT_LEAST,
        EQUAL, UNEQUAL, AND, OR, SHOWN, MIN, MAX, CEIL, CEIL_DIV, ALIGN_UP, ALIGN_DOWN, LOW_BIT,
        WHERE, NONZERO
    };
    // clang-format on

    struct Instruction {
        int result;
        Operation operation;
        int a, b, c;
        uint64_t inputs = 0;  // a bit for each that it depends on
    };

    static uint64_t MarkInput(size_t input) { return uint64_t{1} << input % 64; }

    void TraceInputs()
    {
        std::vector<uint64_t> inputs(slots.size());
        for (size_t at = 0; at < inputSlots.size(); ++at) {
            inputs[inputSlots[at]] = MarkInput(at);
        }
        for (Instruction& each : code) {
            const uint64_t marks = inputs[each.a] | inputs[each.b] | inputs[each.c];
            inputs[each.result] = each.inputs = marks ? marks : 1;  // the first run skips nothing
        }
    }

    // As Python's, also where the rounded quotient is a whole number and the true one is not.
    static double FloorDivide(double a, double b)
    {
        const double below = std::floor(a / b);
        return below - (std::fma(below, b, -a) * b > 0 ? 1.0 : 0.0);
    }

    static int64_t Truncate(double value)
    {
        return IsExact(value) ? static_cast<int64_t>(value) : 0;
    }

    static double FindLowBit(double value)
    {
        return IsExact(value) ? static_cast<double>(Truncate(value) & -Truncate(value)) : value;
    }

    // Gives `use` the operation as a function, and whether its result may have been rounded.
    // Unless it is inlined, clang compiles it without the wide registers.
    template <typename Use>
    [[gnu::always_inline]] static void Dispatch(Operation operation, Use use)
    {
#define TILER_CASE(name, mayRound, formula)                                     \
    case Operation::name:                                                       \
        return use([]([[maybe_unused]] double a, [[maybe_unused]] double b,     \
                      [[maybe_unused]] double c) -> double { return formula; }, \
                   mayRound)

        switch (operation) {
            TILER_CASE(ADD, true, a + b);
            TILER_CASE(SUBTRACT, true, a - b);
            TILER_CASE(MULTIPLY, true, a * b);
            TILER_CASE(DIVIDE, true, a / b);
            TILER_CASE(FLOOR_DIVIDE, true, FloorDivide(a, b));
            TILER_CASE(REMAINDER, true, a - FloorDivide(a, b) * b);
            TILER_CASE(LESS, false, a < b ? 1.0 : 0.0);
            TILER_CASE(AT_MOST, false, a <= b ? 1.0 : 0.0);
            TILER_CASE(MORE, false, a > b ? 1.0 : 0.0);
            TILER_CASE(AT_LEAST, false, a >= b ? 1.0 : 0.0);
            TILER_CASE(EQUAL, false, a == b ? 1.0 : 0.0);
            TILER_CASE(UNEQUAL, false, a != b ? 1.0 : 0.0);
            TILER_CASE(AND, false, std::min(a, b));  // of conditions, which are 0 or 1
            TILER_CASE(OR, false, std::max(a, b));
            TILER_CASE(SHOWN, false, b);
            TILER_CASE(MIN, false, std::min(a, b));
            TILER_CASE(MAX, false, std::max(a, b));
            TILER_CASE(CEIL, false, std::ceil(a));
            TILER_CASE(CEIL_DIV, true, -FloorDivide(-a, b));
            TILER_CASE(ALIGN_UP, true, -FloorDivide(-a, b) * b);
            TILER_CASE(ALIGN_DOWN, true, FloorDivide(a, b) * b);
            TILER_CASE(LOW_BIT, true, FindLowBit(a));
            TILER_CASE(WHERE, false, a != 0 ? b : c);
            TILER_CASE(NONZERO, false, a != 0 ? a : 1.0);
        }
#undef TILER_CASE
    }

    std::vector<double> slots;  // each input, constant and result has its own
    std::vector<Lanes> wide;
    bool isCurrent = false;  // whether the results in `wide` are those of its inputs
    std::vector<int> inputSlots, inputVariables, outputs;
    std::vector<Instruction> code;
};

}  // namespace tiler
