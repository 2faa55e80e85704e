// The cube's rarer moves: transposing loads, fills, image-to-column loads and the older ways out of
// L0C. Those whose footprint is not modelled are named as left out.
#pragma once

#include "kernel/cube.h"
#include "kernel/hints.h"
#include "kernel/library/calls.h"

enum pad_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5 };

namespace tiler {

template <typename Tensor>
void SkipMove(const Call& call, Pipe pipe, const Tensor& to)
{
    SkipWork(call, pipe);
    AssumeUsed(to);
}

// From L1 to L0. With `bytes` 0, its size is not known.
template <typename Tensor>
void SkipLoad(const Call& call, const Tensor& to, const View& from, int64_t bytes)
{
    if (bytes == 0) {
        SkipWork(call, Pipe::MTE1);
    } else {
        SkipCopy(call, to.Locate(), from, bytes);
    }
    AssumeUsed(to);
}

}  // namespace tiler

namespace AscendC {

struct LoadData2dTransposeParams {
    constexpr LoadData2dTransposeParams(tiler::U16 first = 0, tiler::U8 repeats = 0,
                                        tiler::U16 sourceStride = 0, tiler::U16 targetGap = 0,
                                        tiler::U16 fractalGap = 0, uint8_t mode = 0)
        : startIndex(first),
          repeatTimes(repeats),
          srcStride(sourceStride),
          dstGap(targetGap),
          dstFracGap(fractalGap),
          addrMode(mode)
    {
    }
    tiler::Field<uint16_t> startIndex;
    tiler::Field<uint8_t> repeatTimes;
    tiler::Field<uint16_t> srcStride, dstGap, dstFracGap;
    uint8_t addrMode;
};

// Each repeat turns one square, which takes several fractals unless an element has two bytes.
template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& to, const LocalTensor<T>& from,
                           const LoadData2dTransposeParams& params)
{
    using tiler::FRACTAL_BYTES;
    const tiler::Call call = TILER_CALL("LoadDataWithTranspose");
    constexpr int64_t fractals = tiler::BITS<T> == 16 ? 1 : tiler::BITS<T> == 4 ? 4 : 2;
    constexpr int64_t square = fractals * FRACTAL_BYTES;
    const int64_t repeats = tiler::Take(call, "repeatTimes", params.repeatTimes);
    tiler::Copy(
        call, to.Locate(),
        {FRACTAL_BYTES, fractals, (1 + params.dstFracGap.kept) * FRACTAL_BYTES, repeats,
         (1 + params.dstGap.kept) * FRACTAL_BYTES},
        tiler::Advance(from.Locate(), params.startIndex.kept * square),
        {square, repeats, (params.addrMode != 0 ? -1 : 1) * params.srcStride.kept * square});
}

template <typename T>
struct InitConstValueParams {
    constexpr InitConstValueParams(tiler::U16 repeats, tiler::U16 blocks, tiler::U16 gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value)
    {
    }
    constexpr InitConstValueParams(tiler::U16 repeats = 0, T value = T())
        : InitConstValueParams(repeats, 0, 0, value)
    {
    }
    tiler::Field<uint16_t> repeatTimes, blockNum, dstGap;
    T initValue;
};

// Its blocks are of 32 B in L1, and fractals in L0. On the 310P a repeat is one fractal.
#define TILER_FILL_CUBE(Name)                                                            \
    template <typename T, typename U = T>                                                \
    void Name(const LocalTensor<T>& to, const InitConstValueParams<U>& params)           \
    {                                                                                    \
        const tiler::Call call = TILER_CALL(#Name);                                      \
        const bool isL1 = to.Locate().memory == tiler::Memory::L1;                       \
        const int64_t unit = isL1 ? 32 : tiler::FRACTAL_BYTES;                           \
        const int64_t run = __NPU_ARCH__ == 2002                                         \
                                ? tiler::FRACTAL_BYTES                                   \
                                : unit * tiler::Take(call, "blockNum", params.blockNum); \
        if (g_coreType != AIV &&                                                         \
            tiler::StartUnpriced(call, isL1 ? tiler::Pipe::MTE2 : tiler::Pipe::MTE1)) {  \
            tiler::Touch(call, to.Locate(),                                              \
                         {run, tiler::Take(call, "repeatTimes", params.repeatTimes),     \
                          run + unit * params.dstGap.kept},                              \
                         tiler::Use::WRITE);                                             \
        }                                                                                \
    }
TILER_FILL_CUBE(InitConstValue)
TILER_FILL_CUBE(Fill)

// ---- Image to column

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };
struct IsResetLoad3dConfig {
    bool isSetFMatrix = true, isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;

// Lets a struct that nothing reads be made from any arguments, narrowed or not.
#define TILER_ANY_ARGUMENTS(Name)                                \
    constexpr Name() = default;                                  \
    template <typename First, typename Second, typename... Rest> \
    constexpr Name(const First&, const Second&, const Rest&...)  \
    {                                                            \
    }

template <typename T>
struct LoadData3DParamsV2 {
    constexpr LoadData3DParamsV2() = default;
    template <typename... Rest>
    constexpr LoadData3DParamsV2(const uint8_t*, const Rest&...)
    {
    }
    uint8_t padList[4] = {};
    uint16_t l1H{}, l1W{}, channelSize{}, kExtension{}, mExtension{}, kStartPt{}, mStartPt{};
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1,
            dilationFilterH = 1;
    bool enTranspose{}, enSmallK{}, filterSizeW{}, filterSizeH{}, fMatrixCtrl{};
    T padValue{};
};
struct LoadData3DParamsV2Pro {
    TILER_ANY_ARGUMENTS(LoadData3DParamsV2Pro)
    uint16_t channelSize{};
    bool enTranspose{}, enSmallK{}, filterSizeW{}, filterSizeH{}, fMatrixCtrl{};
    uint64_t extConfig{}, filterConfig{};
};
struct LoadData2DParamsV2 {
    constexpr LoadData2DParamsV2(uint32_t firstRow = 0, uint32_t firstColumn = 0, uint16_t rows = 0,
                                 uint16_t columns = 0, int32_t sourceStride = 0,
                                 uint16_t targetStride = 0, bool transposes = false, uint8_t id = 0)
        : mStartPosition(firstRow),
          kStartPosition(firstColumn),
          mStep(rows),
          kStep(columns),
          srcStride(sourceStride),
          dstStride(targetStride),
          ifTranspose(transposes),
          sid(id)
    {
    }
    uint32_t mStartPosition, kStartPosition;
    uint16_t mStep, kStep;
    int32_t srcStride;
    uint16_t dstStride;
    bool ifTranspose;
    uint8_t sid;
};
struct LoadDataRepeatParam {
    constexpr LoadDataRepeatParam() = default;
    template <typename Stride, typename Count, typename... Rest>
    constexpr LoadDataRepeatParam(const Stride&, const Count& repeats, const Rest&...)
        : repeatTime(static_cast<uint8_t>(repeats))
    {
    }
    uint16_t repeatStride{}, dstStride{};
    uint8_t repeatTime = 1, repeatMode{};
};

// The parameters' type is deduced, so that a list in braces still means the plain load.
template <typename T, const IsResetLoad3dConfig& = IS_RESER_LOAD3D_DEFAULT_CONFIG,
          template <typename> class Source, typename Params,
          typename = std::enable_if_t<!std::is_same_v<Params, LoadData2DParams>>>
void LoadData(const LocalTensor<T>& to, const Source<T>& from,
              [[maybe_unused]] const Params& params)
{
    const bool isGlobal = from.Locate().memory == tiler::Memory::GM;
    if constexpr (std::is_same_v<Params, LoadData2DParamsV2>) {
        if (!isGlobal) {
            tiler::SkipLoad(TILER_CALL("LoadData"), to, from.Locate(),
                            tiler::FRACTAL_BYTES * params.mStep * params.kStep);
            return;
        }
    }
    tiler::SkipMove(TILER_CALL("LoadData"), isGlobal ? tiler::Pipe::MTE2 : tiler::Pipe::MTE1, to);
}
template <typename T, const IsResetLoad3dConfig& = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadData(const LocalTensor<T>& to, const LocalTensor<T>& from,
              const LoadData3DParamsV2<T>& params)
{
    const int64_t fractals = tiler::CountWhole(params.mExtension, 16) *
                             tiler::CountWhole(params.kExtension * tiler::BITS<T>, 256);
    tiler::SkipLoad(TILER_CALL("LoadData"), to, from.Locate(), fractals * tiler::FRACTAL_BYTES);
}

template <typename T, const IsResetLoad3dConfig& = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename... Rest>
void LoadDataImpl(const LocalTensor<T>& to, const Rest&...)
{
    tiler::SkipMove(TILER_CALL("LoadDataImpl"), tiler::Pipe::MTE1, to);
}

TILER_IGNORE(Load3DSetFMatrixCal)
// The loads that follow are timed as if each ran once.
inline void SetLoadDataRepeat(const LoadDataRepeatParam& params)
{
    if (params.repeatTime != 1) {
        tiler::StartUnpriced(TILER_CALL("SetLoadDataRepeat"), tiler::Pipe::MTE1);
    }
}
inline void SetFmatrix(uint16_t, uint16_t, const uint8_t*, FmatrixMode) {}
TILER_IGNORE_TYPED(SetLoadDataPaddingValue)
TILER_IGNORE(SetLoadDataBoundary)

// ---- Other products

template <typename T = int8_t, typename... Rest>
void LoadDataWithSparse(const LocalTensor<T>& to, const Rest&...)
{
    tiler::SkipMove(TILER_CALL("LoadDataWithSparse"), tiler::Pipe::MTE1, to);
}
template <typename T = int32_t, typename... Rest>
void MmadWithSparse(const LocalTensor<T>& to, const Rest&...)
{
    tiler::SkipMove(TILER_CALL("MmadWithSparse"), tiler::Pipe::M, to);
}

template <typename T, typename U, typename S>
void MmadImpl(const LocalTensor<T>& sums, const LocalTensor<U>& left, const LocalTensor<S>& right,
              const MmadParams& params)
{
    tiler::Multiply(TILER_CALL("MmadImpl"), sums.Locate(), tiler::BITS<T>, left.Locate(),
                    right.Locate(), tiler::BITS<U>, nullptr, params);
}

// Before the 910B, a bias goes from UB into L0C.
template <typename T, typename U>
void BroadCastVecToMM(const LocalTensor<T>& to, const LocalTensor<U>&, int32_t, uint8_t, uint8_t,
                      uint8_t)
{
    tiler::SkipMove(TILER_CALL("BroadCastVecToMM"), tiler::Pipe::V, to);
}

// ---- Modes

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };
TILER_IGNORE(SetHF32Mode)
TILER_IGNORE(SetHF32TransMode)
TILER_IGNORE(SetMMLayoutTransform)
TILER_IGNORE(SetMMRowMajor)
TILER_IGNORE(SetMMColumnMajor)
TILER_IGNORE(SetFixpipeNz2ndFlag)
TILER_IGNORE(SetFixpipePreQuantFlag)
TILER_IGNORE(SetFixPipeClipRelu)
TILER_IGNORE_TYPED(SetFixPipeConfig)

// ---- Out of L0C

struct DataCopyCO12DstParams {
    TILER_ANY_ARGUMENTS(DataCopyCO12DstParams)
    uint16_t nSize{}, mSize{}, srcStride{};
    uint32_t dstStride{};
    QuantMode_t quantPre = NoQuant;
    uint8_t sid{}, unitFlag{}, clipReluPre{}, eltWiseOp{}, reluPre{};
    bool channelSplit{}, nz2ndEn{};
};
struct Nz2NdParamsFull {
    TILER_ANY_ARGUMENTS(Nz2NdParamsFull)
    uint16_t ndNum = 1, nValue{}, dValue{}, srcNdMatrixStride = 1, srcNStride{}, dstDStride{},
             dstNdMatrixStride = 1;
};
template <typename Params>
constexpr bool IS_REARRANGING =
    std::is_same_v<Params, DataCopyCO12DstParams> || std::is_same_v<Params, Nz2NdParamsFull>;

template <typename T, typename U, template <typename> class Target, typename Params,
          typename = std::enable_if_t<IS_REARRANGING<Params>>>
void DataCopy(const Target<T>& to, const LocalTensor<U>& from, const Params&)
{
    const bool isSums = from.Locate().memory == tiler::Memory::L0C;
    tiler::SkipMove(TILER_CALL("DataCopy"), isSums ? tiler::Pipe::FIX : tiler::Pipe::MTE3, to);
}

enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL,
    BLOCK_MODE_MATRIX,
    BLOCK_MODE_VECTOR,
    BLOCK_MODE_SMALL_CHANNEL,
    BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };
struct DataCopyEnhancedParams {
    TILER_ANY_ARGUMENTS(DataCopyEnhancedParams)
    BlockMode blockMode{};
    DeqScale deqScale{};
    uint64_t deqValue{};
    uint8_t sidStoreMode{};
    bool isRelu{};
    pad_t padMode{};
    uint64_t padValue{}, deqTensorAddr{};
};

// The further parameters count only to and from L0C.
template <typename T, typename U, template <typename> class Target,
          template <typename> class Source>
void DataCopy(const Target<T>& to, const Source<U>& from, const DataCopyParams& params,
              const DataCopyEnhancedParams&)
{
    const tiler::Call call = TILER_CALL("DataCopy");
    if (to.Locate().memory == tiler::Memory::L0C || from.Locate().memory == tiler::Memory::L0C) {
        tiler::SkipMove(call, tiler::Pipe::V, to);
    } else {
        tiler::CopyBlocks(call, to.Locate(), from.Locate(), params.Describe());
    }
}

struct QuantParams {
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar{};
};
struct Nz2NdParams {
    TILER_ANY_ARGUMENTS(Nz2NdParams)
    bool nz2ndEn{};
    uint16_t ndNum = 1, srcNdStride{}, originalNSize{};
    uint32_t dstNdStride{};
};
template <typename T = int32_t>
struct FixpipeParams {
    TILER_ANY_ARGUMENTS(FixpipeParams)
    uint16_t cburstNum{}, burstLen{}, srcStride{};
    uint32_t dstStride{};
    QuantParams quantParams;
    Nz2NdParams nz2ndParams;
    bool reluEn{};
    uint8_t unitFlag{};
};
template <typename T, typename U, template <typename> class Target>
void Fixpipe(const Target<T>& to, const LocalTensor<U>&, const FixpipeParams<U>&)
{
    tiler::SkipMove(TILER_CALL("Fixpipe"), tiler::Pipe::FIX, to);
}

template <typename T, typename U, template <typename> class Target>
void Fixpipe(const Target<T>& to, const LocalTensor<U>&, const LocalTensor<uint64_t>&,
             const FixpipeParams<U>&)
{
    tiler::SkipMove(TILER_CALL("Fixpipe"), tiler::Pipe::FIX, to);
}

// From UB to L1, by way of the workspace.
template <typename T, typename Params>
void DataCopyPad(const LocalTensor<T>& to, const LocalTensor<T>&, const Params&, const Nd2NzParams&)
{
    tiler::SkipMove(TILER_CALL("DataCopyPad"), tiler::Pipe::MTE3, to);
}

}  // namespace AscendC

// The 310P's loads of compressed weights.
TILER_IGNORE(load_unzip_index_from_gm)
inline void load_gm_to_cbuf_unzip(void* to, const void*)
{
    tiler::SkipMove(TILER_CALL("load_gm_to_cbuf_unzip"), tiler::Pipe::MTE2, to);
}
