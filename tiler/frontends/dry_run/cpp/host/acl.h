// What a host asks of the vendor's runtime.
#pragma once

#include <cstdint>

#include "host/log.h"

using aclError = int;
constexpr aclError ACL_SUCCESS = 0;

// Every package is assumed to be of version 9.1.0.
inline aclError aclsysGetVersionNum(const char*, int32_t* version)
{
    tiler::NoteUnmodelled("aclsysGetVersionNum");
    *version = 90100000;
    return ACL_SUCCESS;
}
