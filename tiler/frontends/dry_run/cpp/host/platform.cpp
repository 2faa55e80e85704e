#include "host/platform.h"

#include <cstdlib>
#include <sstream>

#include "host/log.h"

namespace {

std::map<std::string, std::map<std::string, std::string>> entries;
platform_ascendc::PlatformAscendC sharedPlatform(nullptr);

uint64_t ReadNumber(const char* label, const char* key)
{
    const std::map<std::string, std::string>& section = entries[label];
    const auto found = section.find(key);
    return found == section.end() ? 0 : strtoull(found->second.c_str(), nullptr, 10);
}

uint32_t GetCoreCount(const char* key) { return ReadNumber("SoCInfo", key); }

uint64_t ReadCapacity(platform_ascendc::CoreMemType memory)
{
    static const char* const KEYS[][2] = {
        {"AICoreSpec", "l0_a_size"}, {"AICoreSpec", "l0_b_size"}, {"AICoreSpec", "l0_c_size"},
        {"AICoreSpec", "l1_size"},   {"SoCInfo", "l2_size"},      {"AICoreSpec", "ub_size"},
        {"SoCInfo", "memory_size"},  {"AICoreSpec", "fb0_size"},  {"AICoreSpec", "bt_size"}};
    if (memory == platform_ascendc::CoreMemType::HBM) {
        tiler::NoteUnmodelled("GetCoreMemSize(HBM)");
    }
    const size_t at = static_cast<size_t>(memory);
    return at < std::size(KEYS) ? ReadNumber(KEYS[at][0], KEYS[at][1]) : 0;
}

}  // namespace

void tiler::SetPlatformEntry(const std::string& entry)
{
    const size_t slash = entry.find('/');
    const size_t equals = entry.find('=');
    entries[entry.substr(0, slash)][entry.substr(slash + 1, equals - slash - 1)] =
        entry.substr(equals + 1);
}

void tiler::ResetPlatform() { sharedPlatform = platform_ascendc::PlatformAscendC(nullptr); }

namespace fe {

bool PlatFormInfos::GetPlatformRes(const std::string& label, const std::string& key,
                                   std::string& value) const
{
    if (label == "AICoreMemoryRates") {
        tiler::NoteUnmodelled("GetPlatformRes(AICoreMemoryRates)");
    }
    const auto found = entries[label].find(key);
    if (found == entries[label].end()) {
        return false;
    }
    value = found->second;
    return true;
}

bool PlatFormInfos::GetPlatformRes(const std::string& label,
                                   std::map<std::string, std::string>& values) const
{
    values = entries[label];
    return !values.empty();
}

uint32_t PlatFormInfos::GetCoreNum() const { return sharedPlatform.GetCoreNumAiv(); }

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) const
{
    const bool vectors = type == "VectorCore" || type == "MIX_AIV";
    return ReadNumber("SoCInfo", vectors ? "vector_core_cnt" : "ai_core_cnt");
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& memory, uint64_t& size) const
{
    size = ReadCapacity(static_cast<platform_ascendc::CoreMemType>(memory));
}

void PlatFormInfos::GetLocalMemBw(const LocalMemType& memory, uint64_t& rate) const
{
    tiler::NoteUnmodelled("GetCoreMemBw");
    rate = ReadNumber("AICoreMemoryRates", memory == LocalMemType::L2 ? "l2_rate" : "ddr_rate");
}

PlatformInfoManager& PlatformInfoManager::Instance()
{
    static PlatformInfoManager manager;
    return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& info,
                                                               OptionalInfo& optional)
{
    using Memory = platform_ascendc::CoreMemType;
    optional.soc_version = entries["version"]["SoC_version"];
    info.str_info.short_soc_version = entries["version"]["Short_SoC_version"];
    info.soc_info = {GetCoreCount("ai_core_cnt"), GetCoreCount("vector_core_cnt"),
                     ReadCapacity(Memory::L2)};
    info.ai_core_spec = {ReadCapacity(Memory::UB), ReadCapacity(Memory::L1),
                         ReadCapacity(Memory::L0_A), ReadCapacity(Memory::L0_B),
                         ReadCapacity(Memory::L0_C)};
    for (const auto& [intrinsic, types] : entries["AICoreintrinsicDtypeMap"]) {
        std::istringstream list(types);
        for (std::string type; std::getline(list, type, ',');) {
            info.ai_core_intrinsic_dtype_map[intrinsic].push_back(type);
        }
    }
    return 0;
}

}  // namespace fe

namespace platform_ascendc {

uint32_t PlatformAscendC::GetCoreNum() const { return GetCoreNumAiv(); }
uint32_t PlatformAscendC::GetCoreNumAic() const { return GetCoreCount("ai_core_cnt"); }

uint32_t PlatformAscendC::GetCoreNumAiv() const
{
    const bool split = entries["SoCInfo"]["cube_vector_combine"] == "split";
    return GetCoreCount(split ? "vector_core_cnt" : "ai_core_cnt");
}

uint32_t PlatformAscendC::GetCoreNumVector() const
{
    if (GetSocVersion() != SocVersion::ASCEND310P) {
        return 0;
    }
    tiler::NoteUnmodelled("GetCoreNumVector");  // a profile does not count these extra cores
    return GetCoreCount("vector_core_cnt");
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const
{
    if (cubes == 0 || vectors < cubes) {
        return slices;
    }
    const uint32_t ratio = vectors / cubes;
    const uint32_t blocks = (slices + ratio - 1) / ratio;
    return ratio == 2 && blocks > cubes ? 0 : blocks;  // the vendor's way to refuse too many
}

uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const
{
    return ReadNumber("SoCInfo", "system_workspace");
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memory, uint64_t& size) const
{
    constexpr uint64_t KEPT_FOR_MESSAGES = 256;
    size = ReadCapacity(memory);
    const bool isUb = memory == CoreMemType::UB;
    if ((isUb || memory == CoreMemType::L1) && GetSocVersion() == SocVersion::ASCEND910B) {
        size -= KEPT_FOR_MESSAGES;
    }
    size -= isUb ? reserved_ : 0;
}

void PlatformAscendC::GetCoreMemBw(const CoreMemType& memory, uint64_t& rate) const
{
    fe::PlatFormInfos().GetLocalMemBw(static_cast<fe::LocalMemType>(memory), rate);
}

SocVersion PlatformAscendC::GetSocVersion() const
{
    switch (GetCurNpuArch()) {
        case NpuArch::DAV_1001:
            return SocVersion::ASCEND910;
        case NpuArch::DAV_2002:
            return SocVersion::ASCEND310P;
        case NpuArch::DAV_2201:
            return SocVersion::ASCEND910B;
        case NpuArch::DAV_3002:
            return SocVersion::ASCEND310B;
        case NpuArch::DAV_3510:
            return SocVersion::ASCEND950;
        default:
            return SocVersion::RESERVED_VERSION;
    }
}

NpuArch PlatformAscendC::GetCurNpuArch() const
{
    return static_cast<NpuArch>(ReadNumber("version", "NpuArch"));
}

uint32_t PlatformAscendC::GetVecRegLen() const
{
    return ReadNumber("VectorCoreSpec", "vec_calc_size");
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char*) { return &sharedPlatform; }

}  // namespace platform_ascendc
