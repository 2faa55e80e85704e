// Reads the chip and the launch that `device.py` describes, and lays out the kernel's arguments.
#include "runtime/state.h"

namespace tiler {
namespace {

uint8_t* AddRegion(Region region, const std::string& data)
{
    MapRegion(region, static_cast<int>(launch.regions.size()), data);
    launch.regions.push_back(std::move(region));
    return launch.regions.back().base;
}

uint8_t* ReadTensor(Request& request)
{
    Region region;
    region.name = request.Bytes();
    region.role = static_cast<Region::Role>(request.Integer());
    region.bytes = request.Integer();
    region.hasData = request.Integer() != 0;
    return AddRegion(region, request.Bytes());
}

// A list is passed as a table: the offset of its pointers, each tensor's rank and sides, and then
// the pointers. The first rank shares its word with the number of tensors.
uint8_t* ReadList(Request& request)
{
    const std::string name = request.Bytes();
    const uint64_t count = request.Unsigned();
    std::vector<uint64_t> table{0};
    std::vector<uint64_t> pointers;
    for (uint64_t index = 0; index < count; ++index) {
        const uint64_t rank = request.Unsigned();
        table.push_back(rank | (index == 0 ? count : index) << 32);
        for (uint64_t side = 0; side < std::max<uint64_t>(rank, 1); ++side) {
            table.push_back(rank > 0 ? request.Unsigned() : UINT32_MAX);
        }
        pointers.push_back(reinterpret_cast<uint64_t>(ReadTensor(request)));
    }
    table[0] = table.size() * sizeof(uint64_t);
    table.insert(table.end(), pointers.begin(), pointers.end());
    return AddConstant("the list " + name,
                       {reinterpret_cast<char*>(table.data()), table.size() * sizeof(uint64_t)});
}

// The framework keeps the start of the workspace for its libraries, and passes on the rest.
uint8_t* ReadWorkspace(Request& request)
{
    Region region;
    region.name = "the workspace";
    region.role = Region::WORKSPACE;
    region.bytes = request.Integer();
    region.reserved = region.bytes >= chip.systemWorkspace ? chip.systemWorkspace : 0;
    launch.systemWorkspace = AddRegion(region, "");
    return launch.systemWorkspace + region.reserved;
}

uint8_t* ReadArgument(Request& request)
{
    const std::string kind = request.Word();
    if (kind == "tensor") {
        return ReadTensor(request);
    }
    if (kind == "list") {
        return ReadList(request);
    }
    if (kind == "workspace") {
        return ReadWorkspace(request);
    }
    if (kind == "bytes") {
        const std::string name = request.Bytes();
        return AddConstant(name, request.Bytes());
    }
    return kind == "same" ? launch.arguments[request.Integer()] : nullptr;
}

}  // namespace

uint8_t* AddConstant(const std::string& name, const std::string& data)
{
    Region region;
    region.name = name;
    region.role = Region::CONSTANT;
    region.bytes = static_cast<int64_t>(data.size());
    region.hasData = true;
    return AddRegion(region, data);
}

void ReadChip(Request& request)
{
    for (auto* figures : {&chip.capacity, &chip.safe, &chip.align}) {
        for (int memory = 1; memory < MEMORIES; ++memory) {
            (*figures)[memory] = request.Integer();
        }
    }
    chip.split = request.Integer() != 0;
    chip.paddedCopy = request.Integer() != 0;
    for (int64_t* figure : {&chip.cores, &chip.vectorsPerCore, &chip.systemWorkspace,
                            &chip.mostRepeats, &chip.mostRows, &chip.mostSide, &chip.mostBuffers}) {
        *figure = request.Integer();
    }
}

void ReadLaunch(Request& request)
{
    launch = {};
    launch.key = request.Unsigned();
    launch.blocks = request.Integer();
    launch.launching = static_cast<Launching>(request.Integer());
    launch.autoSync = request.Integer() != 0;
    for (int64_t left = request.Integer(); left > 0; --left) {
        launch.arguments.push_back(ReadArgument(request));
    }
}

}  // namespace tiler
