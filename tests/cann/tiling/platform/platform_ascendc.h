#pragma once
#include "register/op_def_registry.h"

namespace platform_ascendc {
enum class CoreMemType { UB };

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* info) : device_(*info) {}
    uint32_t GetCoreNumAic() const { return device_.cube; }
    uint32_t GetCoreNumAiv() const { return device_.vector; }
    void GetCoreMemSize(const CoreMemType&, uint64_t& bytes) const { bytes = device_.ub; }
    uint32_t GetLibApiWorkSpaceSize() const { return device_.workspace; }

private:
    fe::PlatFormInfos device_;
};
}  // namespace platform_ascendc
