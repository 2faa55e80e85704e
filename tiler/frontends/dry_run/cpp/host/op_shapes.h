// What Ops::Base's tiling headers add. Projects define this name too, so it is not precompiled.
#pragma once

#include "host/op_math.h"
#include "host/tensors.h"

namespace Ops::Base {

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape)
{
    static const gert::Shape one = {1};
    return shape.IsScalar() ? one : shape;
}

}  // namespace Ops::Base
