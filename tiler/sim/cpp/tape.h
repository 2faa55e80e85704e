// Expressions flattened as in ir/tape.py. Doubles hold its whole numbers exactly, up to 2^53.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace tiler {

// Takes numbers in the order that compiled.py wrote them.
class Reader {
public:
    explicit Reader(const double* numbers) : next(numbers) {}
    double Number() { return *next++; }
    int64_t Integer() { return static_cast<int64_t>(*next++); }
    int Index() { return static_cast<int>(*next++); }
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

class Tape {
public:
    Tape() = default;
    explicit Tape(Reader& reader) : start(reader.Index())
    {
        for (double& value : start) {
            value = reader.Number();
        }
        inputSlots = reader.Indices();
        inputVariables = reader.Indices();
        code = reader.Indices();
        outputs = reader.Indices();
    }

    // Its results must be whole numbers.
    std::vector<int64_t> Evaluate(const std::vector<double>& variables) const
    {
        std::vector<double> slots = start;
        for (size_t at = 0; at < inputSlots.size(); ++at) {
            slots[inputSlots[at]] = variables[inputVariables[at]];
        }
        for (size_t at = 0; at < code.size(); at += 5) {
            slots[code[at]] = Apply(static_cast<Operation>(code[at + 1]), slots[code[at + 2]],
                                    slots[code[at + 3]], slots[code[at + 4]]);
        }
        std::vector<int64_t> results;
        results.reserve(outputs.size());
        for (const int output : outputs) {
            const double result = slots[output];
            if (!(std::abs(result) < EXACT) || result != std::floor(result)) {
                throw std::range_error("a result is no exact whole number");
            }
            results.push_back(static_cast<int64_t>(result));
        }
        return results;
    }

private:
    static constexpr double EXACT = 9007199254740992.0;

    // In the order of OPERATIONS in compiled.py.
    // clang-format off
    enum class Operation {
        ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, REMAINDER, LESS, AT_MOST, MORE, AT_LEAST,
        EQUAL, UNEQUAL, AND, OR, SHOWN, MIN, MAX, CEIL, CEIL_DIV, ALIGN_UP, ALIGN_DOWN, LOW_BIT,
        WHERE, NONZERO
    };
    // clang-format on

    static double Divide(double a, double b)
    {
        if (b == 0) {
            throw std::range_error("a division by zero");
        }
        return a / b;
    }

    // As Python's, also where the rounded quotient is a whole number and the true one is not.
    static double FloorDivide(double a, double b)
    {
        const double quotient = Divide(a, b), below = std::floor(quotient);
        const bool wasRoundedUp = below == quotient && std::fma(below, b, -a) * b > 0;
        return wasRoundedUp ? below - 1 : below;
    }

    static int64_t Truncate(double value)
    {
        if (!(std::abs(value) < EXACT)) {
            throw std::range_error("an operand is no exact whole number");
        }
        return static_cast<int64_t>(value);
    }

    static double Apply(Operation operation, double a, double b, double c)
    {
        // clang-format off
        switch (operation) {
            case Operation::ADD: return a + b;
            case Operation::SUBTRACT: return a - b;
            case Operation::MULTIPLY: return a * b;
            case Operation::DIVIDE: return Divide(a, b);
            case Operation::FLOOR_DIVIDE: return FloorDivide(a, b);
            case Operation::REMAINDER: return a - FloorDivide(a, b) * b;
            case Operation::LESS: return a < b;
            case Operation::AT_MOST: return a <= b;
            case Operation::MORE: return a > b;
            case Operation::AT_LEAST: return a >= b;
            case Operation::EQUAL: return a == b;
            case Operation::UNEQUAL: return a != b;
            case Operation::AND: return static_cast<double>(Truncate(a) & Truncate(b));
            case Operation::OR: return static_cast<double>(Truncate(a) | Truncate(b));
            case Operation::SHOWN: return b;
            case Operation::MIN: return std::min(a, b);
            case Operation::MAX: return std::max(a, b);
            case Operation::CEIL: return std::ceil(a);
            case Operation::CEIL_DIV: return -FloorDivide(-a, b);
            case Operation::ALIGN_UP: return -FloorDivide(-a, b) * b;
            case Operation::ALIGN_DOWN: return FloorDivide(a, b) * b;
            case Operation::LOW_BIT: return static_cast<double>(Truncate(a) & -Truncate(a));
            case Operation::WHERE: return a != 0 ? b : c;
            case Operation::NONZERO: return a != 0 ? a : 1;
        }
        // clang-format on
        throw std::range_error("an unknown operation");
    }

    std::vector<double> start;
    std::vector<int> inputSlots, inputVariables, outputs;
    std::vector<int> code;  // five numbers for each operation: result, kind and three operands
};

}  // namespace tiler
