// What a kernel can ask about its core, and the modes that it can set.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

}  // namespace AscendC

#if defined(__DAV_CUBE__)
constexpr int32_t g_coreType = AscendC::AIC;
#elif defined(__DAV_VEC__)
constexpr int32_t g_coreType = AscendC::AIV;
#else
constexpr int32_t g_coreType = AscendC::MIX;
#endif
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)

inline int64_t get_block_idx() { return tiler::Identify().block; }
inline int64_t get_block_num() { return tiler::Identify().blocks; }
inline int64_t get_subblockid() { return tiler::Identify().sub; }
inline int64_t get_subblockdim() { return tiler::Identify().perBlock; }

// The compiler's `block_idx` and `block_num`, which a kernel may also use as names of its own.
namespace tiler {
template <int64_t (*READ)()>
struct Register {
    operator int64_t() const { return READ(); }
};
}  // namespace tiler
constexpr tiler::Register<get_block_idx> block_idx{};
constexpr tiler::Register<get_block_num> block_num{};

inline uint8_t* GetSysWorkSpacePtr() { return tiler::GetSystemWorkspace(); }

namespace AscendC {

using ::g_coreType;
using ::GetSysWorkSpacePtr;

inline int64_t GetBlockIdx()
{
    const tiler::Identity& self = tiler::Identify();
    return self.block * self.perBlock + self.sub;
}
inline int64_t GetBlockNum() { return tiler::Identify().blocks; }
inline int64_t GetSubBlockIdx() { return tiler::Identify().sub; }
inline int64_t GetSubBlockNum() { return tiler::Identify().perBlock; }
inline int64_t GetTaskRation() { return tiler::Identify().perBlock; }
inline int64_t GetTaskRatio() { return tiler::Identify().perBlock; }

inline uint8_t* GetUserWorkspace(uint8_t* workspace) { return tiler::FindUserWorkspace(workspace); }
inline void SetSysWorkspace(uint8_t* workspace) { tiler::SetSystemWorkspace(workspace); }
inline void SetSysWorkspaceForce(uint8_t* workspace) { tiler::SetSystemWorkspace(workspace); }

inline void Trap() { tiler::Abort(TILER_CALL("Trap"), "the kernel asks to stop"); }

template <typename T>
void SetAtomicAdd()
{
    tiler::StartAtomic(TILER_CALL("SetAtomicAdd"));
}
template <typename T>
void SetAtomicMax()
{
    tiler::StartAtomic(TILER_CALL("SetAtomicMax"));
}
template <typename T>
void SetAtomicMin()
{
    tiler::StartAtomic(TILER_CALL("SetAtomicMin"));
}
template <typename T>
void SetAtomicType()
{
}
inline void SetAtomicNone() { tiler::EndAtomic(); }
inline void DisableDmaAtomic() { tiler::EndAtomic(); }

enum class MaskMode : uint8_t { NORMAL, COUNTER };
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

inline void SetMaskCount() { tiler::SetCounterMode(true); }
inline void SetMaskNorm() { tiler::SetCounterMode(false); }
inline void ResetMask() { tiler::SetMaskRegister(~0ULL, ~0ULL); }
template <typename T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low)
{
    tiler::SetMaskRegister(high, low);
}
template <typename T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(int32_t length)
{
    tiler::SetMaskLength(length);
}

inline void InitSocState()
{
    tiler::EndAtomic();
    tiler::SetCounterMode(false);
    tiler::SetMaskRegister(~0ULL, ~0ULL);
}

}  // namespace AscendC
