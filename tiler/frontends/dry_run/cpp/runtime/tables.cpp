// Tables that a kernel's source puts in global memory, as in `constexpr __gm__ float TABLE[] =
// ...`.
//
// Here they lie in the kernel's library. Each that is used is copied to a tensor of its own, so
// that it has bounds and values. Only the library's symbols say where a table starts and ends.
#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

#include "runtime/state.h"

namespace tiler {
namespace {

struct Variable {
    const char* begin;
    int64_t bytes;
    std::string symbol;
};

std::vector<Variable> ReadVariables(const Dl_info& library)
{
    std::ifstream stream(library.dli_fname, std::ios::binary);
    const std::string file(std::istreambuf_iterator<char>(stream), {});
    std::vector<Variable> variables;
    if (file.size() < sizeof(ElfW(Ehdr))) {
        return variables;
    }
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(file.data());
    const auto* sections = reinterpret_cast<const ElfW(Shdr)*>(&file[header->e_shoff]);
    for (const auto* section = sections; section < sections + header->e_shnum; ++section) {
        if (section->sh_type != SHT_SYMTAB) {
            continue;
        }
        const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(&file[section->sh_offset]);
        const char* names = &file[sections[section->sh_link].sh_offset];
        for (size_t at = 0; at < section->sh_size / sizeof(*symbols); ++at) {
            const auto& symbol = symbols[at];
            if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
                variables.push_back({static_cast<const char*>(library.dli_fbase) + symbol.st_value,
                                     static_cast<int64_t>(symbol.st_size), names + symbol.st_name});
            }
        }
    }
    return variables;
}

const Variable* FindVariable(const char* address)
{
    static std::map<const void*, std::vector<Variable>> byLibrary;
    Dl_info library{};
    if (dladdr(address, &library) == 0) {
        return nullptr;
    }
    if (byLibrary.count(library.dli_fbase) == 0) {
        byLibrary[library.dli_fbase] = ReadVariables(library);
    }
    for (const Variable& variable : byLibrary[library.dli_fbase]) {
        if (variable.begin <= address && address < variable.begin + variable.bytes) {
            return &variable;
        }
    }
    return nullptr;
}

std::string NameTable(const Variable& variable)
{
    const bool isMangled = variable.symbol.rfind("_Z", 0) == 0;
    char* plain = isMangled
                      ? abi::__cxa_demangle(variable.symbol.c_str(), nullptr, nullptr, nullptr)
                      : nullptr;
    const std::string name = plain != nullptr ? plain : variable.symbol;
    free(plain);
    return "the table " + name;
}

}  // namespace

void* PlaceGlobal(const void* address)
{
    const auto* given = static_cast<const char*>(address);
    const bool isPlaced = given == nullptr || FindRegion(reinterpret_cast<int64_t>(given));
    const Variable* variable = isPlaced ? nullptr : FindVariable(given);
    if (variable == nullptr) {
        return const_cast<void*>(address);
    }
    const std::string name = NameTable(*variable);
    const int64_t offset = given - variable->begin;
    for (const Region& region : launch.regions) {
        if (region.name == name) {
            return region.base + offset;
        }
    }
    if (launch.regions.size() >= MOST_REGIONS) {
        return const_cast<void*>(address);
    }
    return AddConstant(name, std::string(variable->begin, variable->bytes)) + offset;
}

}  // namespace tiler
