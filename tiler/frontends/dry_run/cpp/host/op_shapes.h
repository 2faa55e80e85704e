// What Ops::Base's tiling headers add. Projects define these names too, so it is not precompiled.
#pragma once

#include "host/op_math.h"
#include "host/platform.h"
#include "host/tensors.h"

namespace Ops::Base {

// A host for several chips may hold a pointer to the 950's TilingData.
struct EleBaseTilingData;
struct EleBaseTilingDataV2;

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape)
{
    static const gert::Shape one = {1};
    return shape.IsScalar() ? one : shape;
}

// A template, so that a project's own function of this name comes first.
template <typename Context>
bool IsRegbaseSocVersion(const Context*)
{
    return platform_ascendc::PlatformAscendC(nullptr).GetCurNpuArch() == NpuArch::DAV_3510;
}

}  // namespace Ops::Base
