// Where a position lives, and which pipes an event joins.
#pragma once

#include "kernel/arguments.h"

namespace AscendC {

enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX
};
using QuePosition = TPosition;

// In the order of tiler::Memory.
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

constexpr Hardware GetPhyType(TPosition position)
{
    constexpr bool hasBiasTable = __NPU_ARCH__ > 2002;
    switch (position) {
        case TPosition::GM:
            return Hardware::GM;
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::SPM:
        case TPosition::TSCM:
            return Hardware::L1;
        case TPosition::A2:
            return Hardware::L0A;
        case TPosition::B2:
            return Hardware::L0B;
        case TPosition::CO1:
            return Hardware::L0C;
        case TPosition::C1:
            return hasBiasTable ? Hardware::L1 : Hardware::UB;
        case TPosition::C2:
            return hasBiasTable ? Hardware::BIAS : Hardware::L0C;
        case TPosition::CO2:
            return hasBiasTable ? Hardware::GM : Hardware::UB;
        case TPosition::C2PIPE2GM:
            return Hardware::FIXBUF;
        default:
            return Hardware::UB;
    }
}

// clang-format off
#define TILER_EVENTS(X) \
    X(MTE2, MTE1) X(MTE1, MTE2) X(MTE1, M) X(M, MTE1) X(MTE2, V) X(V, MTE2) X(MTE3, V) \
    X(V, MTE3) X(M, V) X(V, M) X(V, V) X(MTE3, MTE1) X(MTE1, MTE3) X(MTE1, V) X(MTE2, M) \
    X(M, MTE2) X(V, MTE1) X(M, FIX) X(FIX, M) X(MTE3, MTE2) X(MTE2, MTE3) X(S, V) X(V, S) \
    X(S, MTE2) X(MTE2, S) X(S, MTE3) X(MTE3, S) X(MTE2, FIX) X(FIX, MTE2) X(FIX, S) X(M, S) \
    X(FIX, MTE3) X(MTE1, FIX) X(FIX, MTE1) X(FIX, FIX) X(FIX, V) X(V, FIX)
// clang-format on
#define TILER_NAME_EVENT(from, to) from##_##to,
enum class HardEvent : uint8_t { TILER_EVENTS(TILER_NAME_EVENT) MAX };

using TEventID = int8_t;
constexpr TEventID INVALID_TEVENTID = -1;

}  // namespace AscendC

namespace tiler {

struct PipePair {
    Pipe from, to;
};
#define TILER_PAIR_EVENT(from, to) {Pipe::from, Pipe::to},
constexpr PipePair EVENT_PIPES[] = {TILER_EVENTS(TILER_PAIR_EVENT){Pipe::S, Pipe::S}};

TILER_INLINE constexpr PipePair FindPipes(AscendC::HardEvent event)
{
    return EVENT_PIPES[static_cast<int>(event)];
}
constexpr Memory FindMemory(AscendC::TPosition position)
{
    return static_cast<Memory>(GetPhyType(position));
}

// The pipe that fills a queue between two memories, and the one that drains it.
constexpr PipePair FindQueuePipes(Memory from, Memory to)
{
    const bool toCube = to == Memory::L0A || to == Memory::L0B || to == Memory::BIAS;
    switch (from) {
        case Memory::GM:
            return {Pipe::MTE2, to == Memory::UB ? Pipe::V : toCube ? Pipe::M : Pipe::MTE1};
        case Memory::L1:
            return to == Memory::FB ? PipePair{Pipe::FIX, Pipe::FIX}
                                    : PipePair{Pipe::MTE1, to == Memory::UB ? Pipe::V : Pipe::M};
        case Memory::L0C:
            return {Pipe::M, __NPU_ARCH__ > 2002 ? Pipe::FIX : Pipe::V};
        default:
            return to == Memory::GM   ? PipePair{Pipe::V, Pipe::MTE3}
                   : to == Memory::L1 ? PipePair{Pipe::MTE3, Pipe::MTE1}
                   : to == Memory::UB ? PipePair{Pipe::MTE2, Pipe::MTE3}
                                      : PipePair{Pipe::V, Pipe::V};
    }
}

// A queue's buffers lie at its target, unless that is off chip or, from L0C, the way off chip.
constexpr AscendC::TPosition FindHome(AscendC::TPosition from, AscendC::TPosition to)
{
    return to == AscendC::TPosition::GM || to == AscendC::TPosition::CO2 ? from : to;
}

// The two ends of a TQue at a position.
struct Route {
    AscendC::TPosition from, to;
};
constexpr Route FindRoute(AscendC::TPosition position)
{
    using P = AscendC::TPosition;
    switch (position) {
        case P::A2:
            return {P::A1, P::A2};
        case P::B2:
            return {P::B1, P::B2};
        case P::C2:
            return {P::C1, P::C2};
        case P::CO1:
            return {P::CO1, P::CO2};
        case P::C2PIPE2GM:
            return {P::B1, P::C2PIPE2GM};
        case P::CO2:
        case P::VECOUT:
            return {position, P::GM};
        case P::VECCALC:
            return {P::VECCALC, P::VECCALC};
        default:
            return {P::GM, position};
    }
}

}  // namespace tiler
