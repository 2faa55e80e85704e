// Stands in for lib/matmul_intf.h. The Matmul library is not modelled: setting it up leaves the
// capacities unresolved, and each product is named as left out. The kernel's own code around it
// runs, and is checked.
#pragma once
#ifdef TILER_HAS_STAND_INS

#include "kernel/library/calls.h"
#include "kernel/library/matmul_config.h"
#include "kernel/pipe.h"

namespace tiler {

// A vector core hands the work to its block's cube, so both count as used.
inline void SkipProduct(const Call& call, bool takesMemory = false)
{
    SkipWork(call, AscendC::g_coreType == AscendC::AIV ? Pipe::V : Pipe::M, takesMemory);
}

}  // namespace tiler

#define TILER_MATMUL_SETTING(Name)            \
    template <auto..., typename... Arguments> \
    void Name(const Arguments&...)            \
    {                                         \
    }
#define TILER_MATMUL_WORK(Name)                            \
    template <auto..., typename... Arguments>              \
    void Name(const Arguments&... arguments)               \
    {                                                      \
        tiler::SkipProduct(TILER_CALL("Matmul's " #Name)); \
        (tiler::AssumeUsed(arguments), ...);               \
    }

namespace AscendC {

struct DataCopyOutParams {
    uint8_t quantMode;
    uint16_t cBurstNum, burstLen, srcStride;
    uint32_t dstStride;
    uint16_t oriNSize;
    bool enUnitFlag;
    uint64_t quantScalar;
    int curM, curN;
    uint64_t cbufWorkspaceAddr;
};

// The library's own helpers, which kernels have come to use. Two of them take only 16 bits.
inline uint16_t CeilDiv(uint16_t amount, uint16_t unit) { return (amount + unit - 1) / unit; }
inline uint16_t CeilAlign(uint16_t amount, uint16_t unit) { return CeilDiv(amount, unit) * unit; }
template <typename T>
T CeilAlign(T amount, T unit)
{
    return (amount + unit - 1) / unit * unit;
}
template <typename T>
constexpr T Align(T amount, T unit)
{
    return unit == 0 ? 0 : (amount + unit - 1) / unit * unit;
}

// The functions are never called.
using MatmulCopyOut = void (*)(const void*, const LocalTensor<int8_t>&, const void*, uint64_t,
                               uint64_t);
using MatmulCopyIn = void (*)(const LocalTensor<int8_t>&, const void*, int, int, int, int, uint64_t,
                              uint64_t);
template <MatmulCopyOut = nullptr, MatmulCopyIn = nullptr, MatmulCopyIn = nullptr>
struct MatmulCallBackFunc {};

namespace Impl::Detail {
#define TILER_MATMUL_POLICY(Name)       \
    template <const auto&, typename...> \
    struct Name {};
TILER_MATMUL_POLICY(MatmulPolicy)
TILER_MATMUL_POLICY(NBuffer33MatmulPolicy)
TILER_MATMUL_POLICY(SparseMatmulPolicy)
TILER_MATMUL_POLICY(SplitMMatmulPolicy)
TILER_MATMUL_POLICY(SplitNMatmulPolicy)
TILER_MATMUL_POLICY(TrianLowerMatmulPolicy)
TILER_MATMUL_POLICY(TrianUpperMatmulPolicy)
}  // namespace Impl::Detail

template <typename A, typename B, typename C, typename Bias = C, const auto& CONFIG = CFG_NORM,
          typename = MatmulCallBackFunc<>,
          template <const auto&, typename...> class = Impl::Detail::MatmulPolicy>
class MatmulImpl {
public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    static constexpr MatmulConfig Config = ToMatmulConfig(CONFIG);

    void Init(const TCubeTiling* tiling, TPipe* = nullptr)
    {
        tiler::SkipProduct(TILER_CALL("Matmul"), true);
        TakeTiling(tiling);
    }
    void TakeTiling(const TCubeTiling* tiling)
    {
        if (tiling != nullptr) {
            SetSingleShape(tiling->singleCoreM, tiling->singleCoreN);
            baseM_ = tiling->baseM, baseN_ = tiling->baseN;
        }
    }
    void SetSingleShape(int m, int n, int = -1)
    {
        m_ = m >= 0 ? m : m_, n_ = n >= 0 ? n : n_;
        done_ = 0;
    }
    void SetTail(int m = -1, int n = -1, int = -1) { SetSingleShape(m, n); }

    // True once for each base block, so that the kernel's loop goes round as on a device.
    template <bool = true, typename... Rest>
    bool Iterate(bool = false, const Rest&... rest)
    {
        tiler::SkipProduct(TILER_CALL("Matmul's Iterate"));
        (tiler::AssumeUsed(rest), ...);
        const auto count = [](int64_t side, int64_t base) {
            return side > 0 && base > 0 ? tiler::CountWhole(side, base) : 1;
        };
        done_ = done_ < count(m_, baseM_) * count(n_, baseN_) ? done_ + 1 : 0;
        return done_ > 0;
    }
    template <typename... Arguments>
    void SetTensorA(const Arguments&...)
    {
        done_ = 0;
    }
    template <typename... Arguments>
    void SetTensorB(const Arguments&...)
    {
        done_ = 0;
    }
    void End() { done_ = 0; }

    // Some results are left in the workspace.
    template <typename T>
    void SetWorkspace(const T* address, int64_t = 0)
    {
        workspace_.SetGlobalBuffer((typename C::T*)address);
        tiler::AssumeUsed(workspace_);
    }
    template <typename T>
    void SetWorkspace(const GlobalTensor<T>& tensor)
    {
        SetWorkspace(tensor.GetPhyAddr());
    }
    template <bool = true>
    GlobalTensor<typename C::T> GetTensorC(uint8_t = 0, bool = false)
    {
        tiler::SkipProduct(TILER_CALL("Matmul's GetTensorC"));
        return workspace_;
    }
    template <auto..., template <typename> class Tensor, typename T, typename... Rest>
    void GetTensorC(const Tensor<T>& to, const Rest&... rest)
    {
        tiler::SkipProduct(TILER_CALL("Matmul's GetTensorC"));
        tiler::AssumeUsed(to);
        (tiler::AssumeUsed(rest), ...);
    }
    void SetSubBlockIdx(uint8_t index) { subBlock_ = index; }
    uint8_t GetSubBlockIdx() const { return subBlock_; }

    TILER_MATMUL_WORK(IterateAll)
    TILER_MATMUL_WORK(IterateBatch)
    TILER_MATMUL_WORK(IterateNBatch)
    TILER_MATMUL_WORK(GetBatchC)
    TILER_MATMUL_WORK(GetBatchTensorC)
    TILER_MATMUL_WORK(AsyncGetTensorC)
    TILER_MATMUL_SETTING(WaitGetTensorC)
    TILER_MATMUL_SETTING(WaitIterateAll)
    TILER_MATMUL_SETTING(WaitIterateBatch)
    TILER_MATMUL_SETTING(SetOrgShape)
    TILER_MATMUL_SETTING(SetBias)
    TILER_MATMUL_SETTING(ClearBias)
    TILER_MATMUL_SETTING(DisableBias)
    TILER_MATMUL_SETTING(SetBatchNum)
    TILER_MATMUL_SETTING(SetNBatchOutNum)
    TILER_MATMUL_SETTING(SetHF32)
    TILER_MATMUL_SETTING(SetLocalWorkspace)
    TILER_MATMUL_SETTING(SetQuantScalar)
    TILER_MATMUL_SETTING(SetQuantVector)
    TILER_MATMUL_SETTING(SetAntiQuantScalar)
    TILER_MATMUL_SETTING(SetAntiQuantVector)
    TILER_MATMUL_SETTING(SetSelfDefineData)
    TILER_MATMUL_SETTING(SetUserDefInfo)
    TILER_MATMUL_SETTING(SetSparseIndex)

private:
    int64_t m_ = Config.singleCoreM, n_ = Config.singleCoreN;
    int64_t baseM_ = Config.basicM, baseN_ = Config.basicN;
    int64_t done_ = 0;
    uint8_t subBlock_ = 0;
    GlobalTensor<typename C::T> workspace_;
};

template <typename A, typename B, typename C, typename Bias = C, const auto& CONFIG = CFG_NORM,
          typename Callbacks = MatmulCallBackFunc<>,
          template <const auto&, typename...> class Policy = Impl::Detail::MatmulPolicy>
using Matmul = MatmulImpl<A, B, C, Bias, CONFIG, Callbacks, Policy>;

}  // namespace AscendC

namespace matmul = AscendC;

namespace tiler {

// Each object may be followed by its tiling. Gives whether the cube runs the rest of the kernel.
template <typename Product, typename... Rest>
bool TakeTilings(Product& product, Rest&&... rest)
{
    if constexpr (sizeof...(Rest) > 0) {
        [&](auto&& next, auto&&... others) {
            if constexpr (std::is_convertible_v<decltype(next), const TCubeTiling*> ||
                          std::is_same_v<std::decay_t<decltype(next)>, void*>) {
                product.TakeTiling(static_cast<const TCubeTiling*>(next));
                if constexpr (sizeof...(others) > 0) {
                    TakeTilings(others...);
                }
            } else {
                TakeTilings(next, others...);
            }
        }(rest...);
    }
    return Product::Config.enableMixDualMaster;
}

// Gives whether this core goes on. Where the cores are split, the cube only serves from here on.
template <typename... Arguments>
bool RegisterProducts(bool isCubeOnly, AscendC::TPipe*, const void*, Arguments&&... arguments)
{
    if (isCubeOnly && AscendC::g_coreType == AscendC::AIV) {
        return false;
    }
    SkipProduct(TILER_CALL("Matmul"), true);
    return TakeTilings(arguments...) || isCubeOnly || AscendC::g_coreType != AscendC::AIC;
}

#ifdef ASCENDC_CUBE_ONLY
constexpr bool IS_CUBE_ONLY = true;
#else
constexpr bool IS_CUBE_ONLY = false;
#endif

}  // namespace tiler

#define REGIST_MATMUL_OBJ(...)                                            \
    if (!::tiler::RegisterProducts(::tiler::IS_CUBE_ONLY, __VA_ARGS__)) { \
        return;                                                           \
    }
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ

#endif
