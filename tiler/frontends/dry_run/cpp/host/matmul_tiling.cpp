#include "host/matmul_tiling.h"

#include <algorithm>

#include "host/log.h"
#include "host/op_math.h"

namespace matmul_tiling {
namespace {

using Ops::Base::CeilAlign;
using Ops::Base::CeilDiv;

constexpr int32_t FRACTAL = 16;
constexpr int32_t BASE = 128;

int32_t Prefer(int32_t given, int32_t otherwise) { return given > 0 ? given : otherwise; }

}  // namespace

int32_t MatmulApiTilingBase::SetAType(TPosition, CubeFormat, DataType type, bool)
{
    wideElements_ = type == DataType::DT_FLOAT;
    return 0;
}

int32_t MatmulApiTilingBase::SetShape(int32_t m, int32_t n, int32_t k)
{
    m_ = m;
    n_ = n;
    k_ = k;
    return 0;
}

int32_t MatmulApiTilingBase::SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb)
{
    given_.M = m;
    given_.N = n;
    given_.Ka = ka;
    given_.Kb = kb;
    return 0;
}

int32_t MatmulApiTilingBase::SetSingleShape(int32_t m, int32_t n, int32_t k)
{
    given_.singleCoreM = m;
    given_.singleCoreN = n;
    given_.singleCoreK = k;
    return 0;
}

int32_t MatmulApiTilingBase::SetFixSplit(int32_t m, int32_t n, int32_t k)
{
    given_.baseM = m;
    given_.baseN = n;
    given_.baseK = k;
    return 0;
}

int32_t MatmulApiTilingBase::SetDim(int32_t cores)
{
    given_.usedCoreNum = cores;
    return 0;
}

int32_t MatmulApiTilingBase::EnableBias(bool hasBias)
{
    given_.isBias = hasBias;
    return 0;
}

// The cores share the rows, and each buffer holds one tile.
AscendC::tiling::TCubeTiling MatmulApiTilingBase::Choose() const
{
    tiler::NoteUnmodelled("MatmulApiTiling::GetTiling");
    AscendC::tiling::TCubeTiling t = given_;
    const int32_t m = Prefer(m_, t.M);
    const int32_t n = Prefer(n_, t.N);
    const int32_t k = Prefer(k_, t.Ka);
    const int32_t cores = Prefer(t.usedCoreNum, 1);
    t.M = Prefer(t.M, m);
    t.N = Prefer(t.N, n);
    t.Ka = Prefer(t.Ka, k);
    t.Kb = Prefer(t.Kb, k);
    t.singleCoreM = Prefer(t.singleCoreM, std::min(m, CeilAlign(CeilDiv(m, cores), FRACTAL)));
    t.singleCoreN = Prefer(t.singleCoreN, n);
    t.singleCoreK = Prefer(t.singleCoreK, k);
    const int64_t blocks = int64_t{CeilDiv(m, t.singleCoreM)} * CeilDiv(n, t.singleCoreN);
    t.usedCoreNum = std::clamp<int64_t>(blocks, 1, cores);
    t.baseM = Prefer(t.baseM, std::min(BASE, CeilAlign(t.singleCoreM, FRACTAL)));
    t.baseN = Prefer(t.baseN, std::min(BASE, CeilAlign(t.singleCoreN, FRACTAL)));
    t.baseK = Prefer(t.baseK, std::min(wideElements_ ? 32 : 64, CeilAlign(t.singleCoreK, FRACTAL)));
    t.depthA1 = t.depthB1 = t.stepM = t.stepN = t.stepKa = t.stepKb = 1;
    t.dbL0A = t.dbL0B = t.dbL0C = 1;
    t.batchM = t.batchN = t.singleBatchM = t.singleBatchN = 1;
    return t;
}

int64_t MatmulApiTilingBase::GetTiling(AscendC::tiling::TCubeTiling& tiling)
{
    tiling = Choose();
    return 0;
}

int64_t MatmulApiTilingBase::GetTiling(optiling::TCubeTiling& tiling)
{
    const AscendC::tiling::TCubeTiling plain = Choose();
#define COPY_FIELD(type, name) tiling.set_##name(plain.name);
    TILER_FIELDS_TCubeTiling(COPY_FIELD);
    return 0;
}

int32_t MatmulApiTilingBase::GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const
{
    const AscendC::tiling::TCubeTiling tiling = Choose();
    m = tiling.singleCoreM;
    n = tiling.singleCoreN;
    k = tiling.singleCoreK;
    return 0;
}

int32_t MatmulApiTilingBase::GetCoreNum(int32_t& cores, int32_t& alongM, int32_t& alongN) const
{
    const AscendC::tiling::TCubeTiling tiling = Choose();
    cores = tiling.usedCoreNum;
    alongM = CeilDiv(tiling.M, tiling.singleCoreM);
    alongN = CeilDiv(tiling.N, tiling.singleCoreN);
    return 0;
}

}  // namespace matmul_tiling
