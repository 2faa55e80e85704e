#pragma once
#include "register/op_def_registry.h"

namespace platform_ascendc {
enum class CoreMemType { UB };

struct PlatformAscendC {
    explicit PlatformAscendC(const gert::Device* info) : device(*info) {}
    uint32_t GetCoreNumAic() const { return device.cube; }
    uint32_t GetCoreNumAiv() const { return device.vector; }
    void GetCoreMemSize(CoreMemType, uint64_t& bytes) const { bytes = device.ub; }
    uint32_t GetLibApiWorkSpaceSize() const { return 16 << 20; }
    gert::Device device;
};
}  // namespace platform_ascendc
