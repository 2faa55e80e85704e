// Stands in for the headers of simt_api/, which bring the C library's mathematics. It is not
// precompiled, since other kernels define such names for themselves.
#pragma once

#ifdef TILER_HAS_STAND_INS
#include <math.h>
#endif
