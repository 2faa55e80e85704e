// Arithmetic written as `z = x + y`, which works on as many elements as the target has.
#pragma once

#include "kernel/elementwise.h"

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

}  // namespace AscendC
