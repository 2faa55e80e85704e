// What a host may ask about the chip. The answers come from tiler's profile of it.
#pragma once

#include <map>

#include "host/types.h"

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2102 = 2102,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3003 = 3003,
    DAV_3004 = 3004,
    DAV_3102 = 3102,
    DAV_3113 = 3113,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xFFFF
};

namespace tiler {
// Takes `label/key=value`, as the vendor's platform files are arranged.
void SetPlatformEntry(const std::string& entry);
void ResetPlatform();
}  // namespace tiler

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value) const;
    bool GetPlatformRes(const std::string& label, std::map<std::string, std::string>& values) const;
    bool GetPlatformResWithLock(const std::string& label, const std::string& key,
                                std::string& value) const
    {
        return GetPlatformRes(label, key, value);
    }
    bool GetPlatformResWithLock(const std::string& label,
                                std::map<std::string, std::string>& values) const
    {
        return GetPlatformRes(label, values);
    }
    uint32_t GetCoreNum() const;
    uint32_t GetCoreNumByType(const std::string& type) const;
    void GetLocalMemSize(const LocalMemType& memory, uint64_t& size) const;
    void GetLocalMemBw(const LocalMemType& memory, uint64_t& rate) const;
};

struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt = 0, vector_core_cnt = 0;
        uint64_t l2_size = 0;
    } soc_info;
    struct {
        uint64_t ub_size = 0, l1_size = 0, l0_a_size = 0, l0_b_size = 0, l0_c_size = 0;
    } ai_core_spec;
    std::map<std::string, std::vector<std::string>> ai_core_intrinsic_dtype_map;
};

struct OptionalInfo {
    std::string soc_version;
};

class OptionalInfos {};

class PlatformInfoManager {
public:
    static PlatformInfoManager& Instance();
    uint32_t InitializePlatformInfo() { return 0; }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional);
    uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos&, OptionalInfos&) { return 0; }
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_55,
    ASCEND910_95 = ASCEND950,
    AS31XM1,
    ASCEND031,
    ASCEND035,
    ASCEND310,
    ASCEND610,
    ASCEND610Lite,
    ASCEND910_93,
    BS9SX1A,
    BS9SX2A,
    HI3796CV300CS,
    HI3796CV300ES,
    MC61AM21A,
    MC62,
    SD3403,
    KIRINX90,
    KIRIN9030,
    MC32DM11A,
    ASCEND350,
    MC62CM12A,
    RESERVED_VERSION = 99999
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos*) {}
    uint32_t GetCoreNum() const;
    uint32_t GetCoreNumAic() const;
    uint32_t GetCoreNumAiv() const;
    uint32_t GetCoreNumVector() const;
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const;
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const
    {
        return CalcTschBlockDim(slices, cubes, vectors);
    }
    uint32_t GetLibApiWorkSpaceSize() const;
    void GetCoreMemSize(const CoreMemType& memory, uint64_t& size) const;
    void GetCoreMemBw(const CoreMemType& memory, uint64_t& rate) const;
    void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192U << static_cast<int>(size); }
    SocVersion GetSocVersion() const;
    NpuArch GetCurNpuArch() const;
    uint32_t GetVecRegLen() const;

private:
    uint32_t reserved_ = 0;
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance(const char* soc = nullptr);
};

}  // namespace platform_ascendc
