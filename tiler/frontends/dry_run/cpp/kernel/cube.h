// The cube's instructions, and the copies that turn rows into its fractals and back.
//
// A fractal is 16 rows of one 32 B block: 512 B. In L0C it is 16 by 16 sums.
#pragma once

#include "kernel/copies.h"

enum QuantMode_t {
    NoQuant,
    F322F16,
    VQF322HIF8_PRE,
    QF322HIF8_PRE,
    VQF322HIF8_PRE_HYBRID,
    QF322HIF8_PRE_HYBRID,
    AttachF16Mul,
    VREQ8 = 8,
    REQ8,
    VDEQF16,
    DEQF16,
    VSHIFTS322S16,
    SHIFTS322S16,
    F322BF16 = 16,
    VQF162B8_PRE,
    QF162B8_PRE,
    VQF162S4_PRE,
    QF162S4_PRE,
    VREQ4,
    REQ4,
    VQF322B8_PRE,
    QF322B8_PRE,
    VQF322S4_PRE,
    QF322S4_PRE,
    VDEQS16,
    DEQS16,
    VQF162S16_PRE,
    QF162S16_PRE,
    VQF322F16_PRE,
    QF322F16_PRE,
    VQF322BF16_PRE,
    QF322BF16_PRE,
    VQS322BF16_PRE,
    QS322BF16_PRE
};
enum UFMode_t { UFMode0, UFMode2 = 2, UFMode3 };

namespace AscendC {

using ::QuantMode_t;

struct Nd2NzParams {
    // The 950 widened these.
    using Side = std::conditional_t<__NPU_ARCH__ == 3510, uint32_t, uint16_t>;
    using Pitch = std::conditional_t<__NPU_ARCH__ == 3510, uint64_t, uint16_t>;
    constexpr Nd2NzParams() : Nd2NzParams(0, 0, 0, 0, 0, 0, 0, 0) {}
    constexpr Nd2NzParams(tiler::U16 matrices, tiler::U16 rows, tiler::Narrow<Side> columns,
                          tiler::Narrow<Pitch> matrixPitch, tiler::Narrow<Pitch> rowPitch,
                          tiler::U16 columnBlockPitch, tiler::U16 targetRowPitch,
                          tiler::Narrow<Side> targetMatrixPitch)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(matrixPitch),
          srcDValue(rowPitch),
          dstNzC0Stride(columnBlockPitch),
          dstNzNStride(targetRowPitch),
          dstNzMatrixStride(targetMatrixPitch)
    {
    }

    tiler::Field<uint16_t> ndNum, nValue;
    tiler::Field<Side> dValue;
    tiler::Field<Pitch> srcNdMatrixStride, srcDValue;
    tiler::Field<uint16_t> dstNzC0Stride, dstNzNStride;
    tiler::Field<Side> dstNzMatrixStride;
};

}  // namespace AscendC

namespace tiler {

constexpr int64_t FRACTAL_BYTES = 512;

inline void CopyToFractals(const Call& call, const View& to, const View& from,
                           const AscendC::Nd2NzParams& params, int bits)
{
    const int64_t matrices = Take(call, "ndNum", params.ndNum);
    const int64_t rows = Take(call, "nValue", params.nValue);
    const int64_t rowBytes = Take(call, "dValue", params.dValue) * bits / 8;
    const int64_t rowPitch = rows > 1 ? Take(call, "srcDValue", params.srcDValue) * bits / 8 : 0;
    const int64_t sourcePitch =
        matrices > 1 ? Take(call, "srcNdMatrixStride", params.srcNdMatrixStride) * bits / 8 : 0;
    const int64_t targetPitch =
        matrices > 1 ? Take(call, "dstNzMatrixStride", params.dstNzMatrixStride) * bits / 8 : 0;
    const Pattern written{32, rows, 32 * params.dstNzNStride.kept, CountWhole(rowBytes, 32),
                          32 * params.dstNzC0Stride.kept};
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
        Copy(call, Advance(to, matrix * targetPitch), written, Advance(from, matrix * sourcePitch),
             {rowBytes, rows, rowPitch});
    }
}

}  // namespace tiler

namespace AscendC {

template <typename T, bool SMALL_C0 = false>
void DataCopy(const LocalTensor<T>& to, const GlobalTensor<T>& from, const Nd2NzParams& params)
{
    tiler::CopyToFractals(TILER_CALL("DataCopy"), to.Locate(), from.Locate(), params,
                          tiler::BITS<T>);
}

template <typename T>
void DataCopy(const LocalTensor<T>& to, const LocalTensor<T>& from, const Nd2NzParams& params)
{
    tiler::CopyToFractals(TILER_CALL("DataCopy"), to.Locate(), from.Locate(), params,
                          tiler::BITS<T>);
}

struct LoadData2DParams {
    constexpr LoadData2DParams() : LoadData2DParams(0, 0, 0, 0, 0, false, 0) {}
    constexpr LoadData2DParams(tiler::U16 first, tiler::U8 repeats, tiler::U16 sourceStride,
                               uint8_t id, tiler::U16 targetGap, bool transposes, uint8_t mode)
        : startIndex(first),
          repeatTimes(repeats),
          srcStride(sourceStride),
          sid(id),
          dstGap(targetGap),
          ifTranspose(transposes),
          addrMode(mode)
    {
    }

    tiler::Field<uint16_t> startIndex;
    tiler::Field<uint8_t> repeatTimes;
    tiler::Field<uint16_t> srcStride;
    uint8_t sid;
    tiler::Field<uint16_t> dstGap;
    bool ifTranspose;
    uint8_t addrMode;
};
using LoadData2dParams = LoadData2DParams;

template <typename T, template <typename> class Source>
void LoadData(const LocalTensor<T>& to, const Source<T>& from, const LoadData2DParams& params)
{
    using tiler::FRACTAL_BYTES;
    const tiler::Call call = TILER_CALL("LoadData");
    const int64_t repeats = tiler::Take(call, "repeatTimes", params.repeatTimes);
    const int64_t step = (params.addrMode != 0 ? -1 : 1) * params.srcStride.kept * FRACTAL_BYTES;
    tiler::Copy(call, to.Locate(),
                {FRACTAL_BYTES, repeats, (1 + params.dstGap.kept) * FRACTAL_BYTES},
                tiler::Advance(from.Locate(), params.startIndex.kept * FRACTAL_BYTES),
                {FRACTAL_BYTES, repeats, step});
}

struct MmadParams {
    constexpr MmadParams() : MmadParams(0, 0, 0, 0, false, true) {}
    constexpr MmadParams(tiler::U16 rows, tiler::U16 columns, tiler::U16 depth, uint8_t flag,
                         bool fromBias, bool clears)
        : m(rows),
          n(columns),
          k(depth),
          unitFlag(flag),
          cmatrixSource(fromBias),
          cmatrixInitVal(clears)
    {
    }
    constexpr MmadParams(tiler::U16 rows, tiler::U16 columns, tiler::U16 depth, bool adds, int32_t,
                         bool, bool, bool)
        : MmadParams(rows, columns, depth, 0, false, !adds)
    {
    }

    tiler::Field<uint16_t> m, n, k;
    uint8_t unitFlag;
    bool cmatrixSource, cmatrixInitVal;
    bool isBias = false, enSsparse = false, enWinogradA = false, enWinogradB = false,
         kDirectionAlign = false, disableGemv = false;
    int32_t fmOffset = 0;
};

}  // namespace AscendC

namespace tiler {

inline void Multiply(const Call& call, const View& sums, int sumBits, const View& left,
                     const View& right, int bits, const View* bias,
                     const AscendC::MmadParams& params)
{
    const int64_t m = Take(call, "m", params.m), n = Take(call, "n", params.n),
                  k = Take(call, "k", params.k);
    if (params.unitFlag != 0) {
        Order(call, Pipe::FIX, Pipe::M);
    }
    if (!StartMmad(call, m, n, k, bits)) {
        return;
    }
    const int64_t depth = CountWhole(k * bits, 256);
    // A single row is read as it lies, not as fractals.
    Touch(call, left, {m == 1 ? 32 * depth : CountWhole(m, 16) * depth * FRACTAL_BYTES}, Use::READ);
    Touch(call, right, {CountWhole(n, 16) * depth * FRACTAL_BYTES}, Use::READ);
    if (bias != nullptr) {
        Touch(call, *bias, {n * sumBits / 8}, Use::READ);
    }
    const bool startsAnew = params.cmatrixInitVal || params.cmatrixSource || bias != nullptr;
    Touch(call, sums, {CountWhole(m, 16) * CountWhole(n, 16) * 32 * sumBits},
          startsAnew ? Use::WRITE : Use::UPDATE);
}

}  // namespace tiler

namespace AscendC {

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& sums, const LocalTensor<U>& left, const LocalTensor<S>& right,
          const MmadParams& params)
{
    tiler::Multiply(TILER_CALL("Mmad"), sums.Locate(), tiler::BITS<T>, left.Locate(),
                    right.Locate(), tiler::BITS<U>, nullptr, params);
}

template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& sums, const LocalTensor<U>& left, const LocalTensor<S>& right,
          const LocalTensor<V>& bias, const MmadParams& params)
{
    const tiler::View table = bias.Locate();
    tiler::Multiply(TILER_CALL("Mmad"), sums.Locate(), tiler::BITS<T>, left.Locate(),
                    right.Locate(), tiler::BITS<U>, &table, params);
}

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

struct FixpipeParamsV220 {
    constexpr FixpipeParamsV220() : FixpipeParamsV220(0, 0, 0, 0, false) {}
    constexpr FixpipeParamsV220(tiler::U16 columns, tiler::U16 rows, tiler::U16 sourcePitch,
                                tiler::U32 targetPitch, bool relu, QuantMode_t quant = NoQuant,
                                uint64_t scale = 0, tiler::U16 matrices = 1,
                                tiler::U16 sourceMatrixPitch = 0, tiler::U16 targetMatrixPitch = 0,
                                uint8_t flag = 0)
        : nSize(columns),
          mSize(rows),
          srcStride(sourcePitch),
          dstStride(targetPitch),
          reluEn(relu),
          quantPre(quant),
          deqScalar(scale),
          ndNum(matrices),
          srcNdStride(sourceMatrixPitch),
          dstNdStride(targetMatrixPitch),
          unitFlag(flag)
    {
    }

    tiler::Field<uint16_t> nSize, mSize, srcStride;
    tiler::Field<uint32_t> dstStride;
    bool reluEn;
    QuantMode_t quantPre;
    uint64_t deqScalar;
    tiler::Field<uint16_t> ndNum, srcNdStride, dstNdStride;
    uint8_t unitFlag;
    bool isChannelSplit = false;
};

}  // namespace AscendC

namespace tiler {

inline void CopySums(const Call& call, const View& to, int bits, const View& from, bool asRows,
                     const AscendC::FixpipeParamsV220& params)
{
    constexpr int64_t SUM_ROW_BYTES = 64;
    const int64_t rows = Take(call, "mSize", params.mSize),
                  columns = Take(call, "nSize", params.nSize);
    const int64_t pitch = Take(call, "dstStride", params.dstStride);
    const Pattern read{rows * SUM_ROW_BYTES, CountWhole(columns, 16),
                       Take(call, "srcStride", params.srcStride) * SUM_ROW_BYTES};
    if (params.unitFlag != 0) {
        Order(call, Pipe::M, Pipe::FIX);
    }
    if (!asRows) {
        const int64_t width = params.isChannelSplit ? 8 : bits < 16 ? 256 / bits : 16;
        Copy(call, to, {rows * width * bits / 8, CountWhole(columns, width), 32 * pitch}, from,
             read);
        return;
    }
    for (int64_t matrix = 0; matrix < params.ndNum.kept; ++matrix) {
        Copy(call, Advance(to, matrix * params.dstNdStride.kept * bits / 8),
             {columns * bits / 8, rows, pitch * bits / 8},
             Advance(from, matrix * params.srcNdStride.kept * 16 * SUM_ROW_BYTES), read);
    }
}

}  // namespace tiler

namespace AscendC {

template <typename T, typename U, const FixpipeConfig& CONFIG = CFG_ROW_MAJOR,
          template <typename> class Target>
void Fixpipe(const Target<T>& to, const LocalTensor<U>& from, const FixpipeParamsV220& params)
{
    tiler::CopySums(TILER_CALL("Fixpipe"), to.Locate(), tiler::BITS<T>, from.Locate(),
                    CONFIG.format == CO2Layout::ROW_MAJOR, params);
}

// The scales pass from L1 through the FixPipe buffer.
template <typename T, typename U, const FixpipeConfig& CONFIG = CFG_ROW_MAJOR,
          template <typename> class Target>
void Fixpipe(const Target<T>& to, const LocalTensor<U>& from, const LocalTensor<uint64_t>& scales,
             const FixpipeParamsV220& params)
{
    const tiler::Call call = TILER_CALL("Fixpipe");
    if (tiler::StartUnpriced(call, tiler::Pipe::FIX)) {
        tiler::Touch(call, scales.Locate(), {8 * params.nSize.kept}, tiler::Use::READ);
    }
    tiler::CopySums(call, to.Locate(), tiler::BITS<T>, from.Locate(),
                    CONFIG.format == CO2Layout::ROW_MAJOR, params);
}

}  // namespace AscendC
