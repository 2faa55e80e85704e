// The vector unit's transposes.
#pragma once

#include "kernel/elementwise.h"

namespace AscendC {

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE,
    TRANSPOSE_NZ2ND_0213,
    TRANSPOSE_NZ2NZ_0213,
    TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITHOUT_N,
    TRANSPOSE_NZ2NZ_012_WITHOUT_N,
    TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM,
    TRANSPOSE_GRAD_ND_UB_GM,
    TRANSPOSE_ND2ND_B16,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW
};

struct TransposeParamsExt {
    constexpr TransposeParamsExt(tiler::U16 n = 0, tiler::U16 c = 0, tiler::U16 h = 0,
                                 tiler::U16 w = 0,
                                 TransposeType type = TransposeType::TRANSPOSE_ND2ND_B16)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type)
    {
    }
    tiler::Field<uint16_t> nSize, cSize, hSize, wSize;
    TransposeType transposeType;
};

struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams(bool targetHigh = false, bool sourceHigh = false,
                                   tiler::U8 repeats = 1, tiler::U16 targetRepeat = 0,
                                   tiler::U16 sourceRepeat = 0)
        : dstHighHalf(targetHigh),
          srcHighHalf(sourceHigh),
          repeatTimes(repeats),
          dstRepStride(targetRepeat),
          srcRepStride(sourceRepeat)
    {
    }
    bool dstHighHalf, srcHighHalf;
    tiler::Field<uint8_t> repeatTimes;
    tiler::Field<uint16_t> dstRepStride, srcRepStride;
};

}  // namespace AscendC

namespace tiler {

// Each repeat moves sixteen blocks. A lone repeat starts one stride in.
template <typename Locate>
void TransposeBlocks(const Call& call, const AscendC::TransDataTo5HDParams& params, Locate locate)
{
    const int64_t repeats = Take(call, "repeatTimes", params.repeatTimes);
    if (!StartVector(call, Cost::UNKNOWN, 2 * repeats, 16)) {
        return;
    }
    for (const Use use : {Use::READ, Use::WRITE}) {
        const int64_t pitch =
            32 * (use == Use::READ ? Take(call, "srcRepStride", params.srcRepStride)
                                   : Take(call, "dstRepStride", params.dstRepStride));
        for (int block = 0; block < 16; ++block) {
            Touch(call, Advance(locate(use, block), repeats == 1 ? pitch : 0), {32, repeats, pitch},
                  use);
        }
    }
}

}  // namespace tiler

namespace AscendC {

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&to)[16], const LocalTensor<T> (&from)[16],
                    const TransDataTo5HDParams& params)
{
    tiler::TransposeBlocks(TILER_CALL("TransDataTo5HD"), params, [&](tiler::Use use, int block) {
        return (use == tiler::Use::READ ? from : to)[block].Locate();
    });
}

template <typename T>
void TransDataTo5HD(const uint64_t* to, const uint64_t* from, const TransDataTo5HDParams& params)
{
    tiler::TransposeBlocks(TILER_CALL("TransDataTo5HD"), params, [&](tiler::Use use, int block) {
        return tiler::ViewAddress(
            reinterpret_cast<void*>((use == tiler::Use::READ ? from : to)[block]));
    });
}

// The addresses lie in UB, and are not followed.
template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>&, const LocalTensor<uint64_t>&,
                    const TransDataTo5HDParams&)
{
    tiler::LeaveOut(TILER_CALL("TransDataTo5HD"));
}

// Of 16 x 16 elements of two bytes.
template <typename T>
void Transpose(const LocalTensor<T>& to, const LocalTensor<T>& from)
{
    const tiler::Call call = TILER_CALL("Transpose");
    if (tiler::StartVector(call, tiler::Cost::UNKNOWN, 2, 16)) {
        tiler::Touch(call, from.Locate(), {512}, tiler::Use::READ);
        tiler::Touch(call, to.Locate(), {512}, tiler::Use::WRITE);
    }
}

template <typename T>
void Transpose(const LocalTensor<T>& to, const LocalTensor<T>& from,
               const LocalTensor<uint8_t>& scratch, const TransposeParamsExt& params)
{
    const tiler::Call call = TILER_CALL("Transpose");
    const int64_t channels = tiler::Take(call, "cSize", params.cSize);
    int64_t bytes = 512, scratchBytes = 0;
    if (params.transposeType != TransposeType::TRANSPOSE_ND2ND_B16) {
        bytes = tiler::CountBytes<T>(tiler::Take(call, "nSize", params.nSize) * channels *
                                     tiler::Take(call, "hSize", params.hSize) *
                                     tiler::Take(call, "wSize", params.wSize));
        const bool toLast = params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
        scratchBytes = __NPU_ARCH__ == 2002 ? 0
                                            : (toLast ? channels + 2 : 2 * channels + 1) *
                                                  (sizeof(T) == 1 ? 1024 : 512);
    }
    if (tiler::StartVector(call, tiler::Cost::UNKNOWN, tiler::CountWhole(bytes, 256), 16)) {
        tiler::Touch(call, from.Locate(), {bytes}, tiler::Use::READ);
        tiler::Touch(call, scratch.Locate(), {scratchBytes}, tiler::Use::WRITE);
        tiler::Touch(call, to.Locate(), {bytes}, tiler::Use::WRITE);
    }
}

}  // namespace AscendC
