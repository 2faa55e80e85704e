// The macros by which a kernel's entry gets its tiling key and its TilingData.
//
// Each build defines TILER_TILING, if the host registers a struct, and TILING_KEY_VAR.
#pragma once

#include <utility>

#include "kernel/arguments.h"

enum KernelMetaType : uint8_t {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
    KERNEL_TYPE_AICORE,
    KERNEL_TYPE_VECTORCORE,
    KERNEL_TYPE_MIX_AICORE,
    KERNEL_TYPE_MIX_VECTOR_CORE,
    KERNEL_TYPE_MAX
};

namespace tiler {

inline void DeclareTaskType(KernelMetaType type, bool forThisKey)
{
    constexpr Launching launchings[] = {Launching::VECTOR,     Launching::CUBE,
                                        Launching::VECTOR,     Launching::CUBE,
                                        Launching::ONE_TO_ONE, Launching::ONE_TO_TWO};
    DeclareLaunching(type <= KERNEL_TYPE_MIX_AIC_1_2 ? launchings[type] : Launching::INFERRED,
                     forThisKey);
}

inline bool TestKey(uint64_t key) { return MatchKey(TILER_CALL("TILING_KEY_IS"), key); }

inline void LoadTiling(void* to, const void* from, int64_t bytes)
{
    ReadTiling(TILER_CALL("GET_TILING_DATA"), to, from, bytes);
}

// Room for a struct whose constructor must not run over what the host wrote.
template <typename T>
struct TilingBytes {
    alignas(T) char bytes[sizeof(T)];
};

// Calls the entry with as many addresses as it takes.
template <typename... Parameters, size_t... INDEX>
void Spread(void (*entry)(Parameters...), uint8_t** arguments, std::index_sequence<INDEX...>)
{
    entry((Parameters)arguments[INDEX]...);
}

template <typename... Parameters>
void Enter(void (*entry)(Parameters...), uint8_t** arguments)
{
    Spread(entry, arguments, std::index_sequence_for<Parameters...>{});
}

}  // namespace tiler

#define TILER_EXPORT_ENTRY \
    extern "C" __attribute__((visibility("default"))) void tiler_enter(uint8_t** arguments)

#define KERNEL_TASK_TYPE_DEFAULT(type) ::tiler::DeclareTaskType(type, false)
#define KERNEL_TASK_TYPE(key, type) \
    (::tiler::GetKey() == (key) ? ::tiler::DeclareTaskType(type, true) : void())
#define TILING_KEY_IS(key) (::tiler::TestKey(key))
#define TILING_KEY_LIST(...) (::tiler::TestKeys({__VA_ARGS__}))

#define REGISTER_TILING_DEFAULT(...)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING

#define TILER_READ_TILING(name, from, ...)                          \
    ::tiler::TilingBytes<__VA_ARGS__> name##Bytes_;                 \
    ::tiler::LoadTiling(&name##Bytes_, from, sizeof(name##Bytes_)); \
    auto& name = reinterpret_cast<__VA_ARGS__&>(name##Bytes_)
#define GET_TILING_DATA_WITH_STRUCT(type, name, from) TILER_READ_TILING(name, from, type);
#define GET_TILING_DATA(name, from) TILER_READ_TILING(name, from, TILER_TILING);
#define GET_TILING_DATA_MEMBER(type, member, name, from)                     \
    TILER_READ_TILING(name, (const uint8_t*)(from) + offsetof(type, member), \
                      decltype(type::member));
#define GET_TILING_DATA_MEMBER_ADDR(type, member, name, from) \
    size_t offset##name = offsetof(type, member);             \
    uint8_t* name = (from) + offset##name;
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, from) \
    type* name = reinterpret_cast<type*>(from);
#define COPY_TILING_WITH_STRUCT(type, from, name) \
    const type* name = reinterpret_cast<const type*>(from);
#define COPY_TILING_WITH_ARRAY(type, count, from, name) \
    const type(*name)[count] = reinterpret_cast<const type(*)[count]>(from);

namespace tiler {
inline bool TestKeys(std::initializer_list<uint64_t> keys)
{
    bool found = false;
    for (const uint64_t key : keys) {
        found |= MatchKey(TILER_CALL("TILING_KEY_LIST"), key);
    }
    return found;
}
}  // namespace tiler

// The host decodes a templated entry's arguments, so their declarations mean nothing here.
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
