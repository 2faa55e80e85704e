// What a kernel asks about its launch: the tiling key, the TilingData and the workspace.
#include <cstring>

#include "runtime/state.h"

namespace tiler {

bool MatchKey(const Call& call, uint64_t key)
{
    if (launch.keyTest.site == nullptr) {
        launch.keyTest = call;
    }
    launch.matchedKey |= key == launch.key;
    return key == launch.key;
}

uint64_t GetKey() { return launch.key; }

void DeclareLaunching(Launching launching, bool forThisKey)
{
    if (launch.isProbe && (forThisKey || !launch.keyDecidesLaunching)) {
        launch.launching = launching;
        launch.keyDecidesLaunching = forThisKey;
    }
}

void ReadTiling(const Call& call, void* to, const void* from, int64_t bytes)
{
    const Region* region = FindRegion(reinterpret_cast<int64_t>(from));
    if (region == nullptr || region->role != Region::CONSTANT) {
        Abort(call,
              "that argument is not the TilingData, which comes after the inputs, the outputs and "
              "the workspace");
    }
    const int64_t offset = static_cast<const uint8_t*>(from) - region->base;
    const int64_t held = std::max<int64_t>(region->bytes - offset, 0);
    if (bytes > RoundUp(held, 8)) {
        Report(call, {"unwritten", false, "tiling"}, [&] {
            return Text{"the kernel reads " + WithCommas(bytes) +
                            " B of TilingData, and the host saved " + WithCommas(held) + " B",
                        "use one struct on both sides, and call SetDataSize", bytes - held};
        });
    }
    memset(to, 0, bytes);
    memcpy(to, from, std::min(bytes, held));
}

uint8_t* GetSystemWorkspace() { return launch.systemWorkspace; }

void SetSystemWorkspace(uint8_t* workspace)
{
    if (launch.systemWorkspace == nullptr) {
        launch.systemWorkspace = workspace;
    }
}

uint8_t* FindUserWorkspace(uint8_t* workspace)
{
    const uint8_t* given = launch.systemWorkspace != nullptr ? launch.systemWorkspace : workspace;
    const Region* region = FindRegion(reinterpret_cast<int64_t>(given));
    return region != nullptr ? region->base + region->reserved : workspace;
}

}  // namespace tiler
