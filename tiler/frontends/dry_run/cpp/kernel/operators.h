// Arithmetic written as `z = x + y`, which works on as many elements as the target has.
#pragma once

#include "kernel/elementwise.h"
#include "kernel/selection.h"

namespace tiler {

template <typename T>
struct Operation {
    Cost cost;
    AscendC::LocalTensor<T> first, second;

    void Run(const Call& call, const AscendC::LocalTensor<T>& to) const
    {
        RunBinary(call, cost, Use::WRITE, Count(Exactly(to.GetSize())), to, first, second,
                  PACKED_BINARY);
    }
};

// `bits = x < y` works on as many elements as `x` has.
template <typename T>
struct Comparison {
    AscendC::LocalTensor<T> first, second;

    void Run(const Call& call, const View& to) const
    {
        const Repeats done =
            RunVector(call, Cost::SELECT, CountCompared(call, Exactly(first.GetSize()), BITS<T>),
                      {{TILER_OPERAND(first, READ)}, {TILER_OPERAND(second, READ)}});
        TouchBits(call, to, done, BITS<T>, Use::WRITE);
    }
};

}  // namespace tiler

namespace AscendC {

#define TILER_OPERATOR(sign, cost)                                                               \
    template <typename T>                                                                        \
    tiler::Operation<T> operator sign(const LocalTensor<T>& first, const LocalTensor<T>& second) \
    {                                                                                            \
        return {tiler::Cost::cost, first, second};                                               \
    }
TILER_OPERATOR(+, ADD)
TILER_OPERATOR(-, ADD)
TILER_OPERATOR(*, MUL)
TILER_OPERATOR(/, DIV)
TILER_OPERATOR(&, ADD)
TILER_OPERATOR(|, ADD)

#define TILER_COMPARISON(sign)                                                                    \
    template <typename T>                                                                         \
    tiler::Comparison<T> operator sign(const LocalTensor<T>& first, const LocalTensor<T>& second) \
    {                                                                                             \
        return {first, second};                                                                   \
    }
TILER_COMPARISON(<)
TILER_COMPARISON(>)
TILER_COMPARISON(<=)
TILER_COMPARISON(>=)
TILER_COMPARISON(==)
TILER_COMPARISON(!=)

}  // namespace AscendC
