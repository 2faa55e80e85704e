// What a kernel asks about its launch: the tiling key, the TilingData and the workspace.
#include <cstdio>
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

void AcceptKey() { launch.matchedKey = true; }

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

void CheckKept(const Call& call, const Given& given, int64_t kept)
{
    const bool isSigned = given.nearest == static_cast<double>(given.low);
    const bool isUnsigned = given.nearest == static_cast<double>(static_cast<uint64_t>(given.low));
    if (kept != given.low || !(isSigned || isUnsigned)) {
        Report(call, {"field-range", true, call.name}, [&] {
            char other[32];
            snprintf(other, sizeof(other), "%g", given.nearest);
            return Text{std::string(call.name) + " is given " +
                            (isSigned ? WithCommas(given.low) : other) +
                            (isSigned ? ", which its type holds as " + WithCommas(kept)
                                      : ", which its type cannot hold"),
                        "use a wider type, or keep the value within its range"};
        });
    }
}

void FillConstant(uint8_t* constant, const void* from, int64_t bytes)
{
    Region& region = *FindRegion(reinterpret_cast<int64_t>(constant));
    if (region.bytes == 0) {
        region.bytes = bytes;
        MapRegion(region, static_cast<int>(&region - launch.regions.data()),
                  std::string(static_cast<const char*>(from), bytes));
    }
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
    launch.askedForUserWorkspace = true;
    const uint8_t* given = launch.systemWorkspace != nullptr ? launch.systemWorkspace : workspace;
    const Region* region = FindRegion(reinterpret_cast<int64_t>(given));
    return region != nullptr ? region->base + region->reserved : workspace;
}

}  // namespace tiler
