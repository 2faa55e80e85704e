// The macros that declare a templated kernel entry's arguments, and pack them into a tiling key.
#pragma once

#include <initializer_list>

#include "host/types.h"

namespace tiler {

struct KeyPart {
    const char* kind;
    const char* name;
    unsigned bits;
    std::initializer_list<uint64_t> values;
};
using KeyParts = std::initializer_list<KeyPart>;

// Gives the number by which the other two name the declaration.
int DeclareKey(KeyParts parts);
bool SelectKeys(int declaration, std::initializer_list<KeyParts> selections);
uint64_t EncodeKey(int declaration, std::initializer_list<uint64_t> arguments);
// Says that this is the declaration that the kernel is built with, and gives it back.
int MarkKernelKey(int declaration);

}  // namespace tiler

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_AICORE 8
#define ASCENDC_TPL_VECTORCORE 9
#define ASCENDC_TPL_MIX_AICORE 10
#define ASCENDC_TPL_MIX_VECTOR_CORE 11

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_INPUT(port) (100000000 + (port))
#define ASCENDC_TPL_OUTPUT(port) (900000000 + (port))

// clang-format off
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ::tiler::KeyPart{"uint", #name, bits, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::tiler::KeyPart{"bool", #name, 1, {__VA_ARGS__}}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::tiler::KeyPart{"dtype", #name, 8, {__VA_ARGS__}}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) ::tiler::KeyPart{"datatype", #name, 8, {__VA_ARGS__}}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) ::tiler::KeyPart{"format", #name, 8, {__VA_ARGS__}}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) \
    ::tiler::KeyPart{"kernel_type", #name, 8, {__VA_ARGS__}}

#define ASCENDC_TPL_UINT_SEL(name, ...) ::tiler::KeyPart{"uint", #name, 0, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_SEL ASCENDC_TPL_BOOL_DECL
#define ASCENDC_TPL_DTYPE_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_FORMAT_SEL ASCENDC_TPL_FORMAT_DECL
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL ASCENDC_TPL_KERNEL_TYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) ::tiler::KeyPart{"runs_on", "", 0, {__VA_ARGS__}}
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) ::tiler::KeyPart{"deterministic", "", 0, {}}
#define ASCENDC_TPL_TILING_STRUCT_SEL(name, ...) ::tiler::KeyPart{"struct", #name, 0, {}}
#define ASCENDC_TPL_ARGS_SEL(...) ::tiler::KeyParts{__VA_ARGS__}
// clang-format on

#define ASCENDC_TPL_ARGS_DECL(op, ...) \
    static const int g_tilingDeclareParams = ::tiler::DeclareKey({__VA_ARGS__})

// As in the vendor's build, a host's source skips the selections. tiler compiles them apart.
#define ASCENDC_TPL_SEL(...)
#define TILER_SELECT(...) \
    static const bool TILER_UNIQUE = ::tiler::SelectKeys(g_tilingDeclareParams, {__VA_ARGS__});

#define TILER_DECLARE_FOR_KERNEL(op, ...)    \
    static const int g_tilingDeclareParams = \
        ::tiler::MarkKernelKey(::tiler::DeclareKey({__VA_ARGS__}))

#define GET_TPL_TILING_KEY(...) ::tiler::EncodeKey(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
