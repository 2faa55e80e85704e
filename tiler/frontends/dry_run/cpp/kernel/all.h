// Everything that "kernel_operator.h" gives a kernel. It is precompiled, and put ahead of each one.
#pragma once

#include "common/library_tilings.h"
#include "kernel/constants.h"
#include "kernel/copies.h"
#include "kernel/cube.h"
#include "kernel/cube_loads.h"
#include "kernel/elementwise.h"
#include "kernel/fills.h"
#include "kernel/gathers.h"
#include "kernel/hints.h"
#include "kernel/launch.h"
#include "kernel/library/activations.h"
#include "kernel/library/layouts.h"
#include "kernel/library/math.h"
#include "kernel/library/norms.h"
#include "kernel/library/quantization.h"
#include "kernel/library/reductions.h"
#include "kernel/library/softmax.h"
#include "kernel/numeric_limits.h"
#include "kernel/operators.h"
#include "kernel/pipe.h"
#include "kernel/raw_copies.h"
#include "kernel/reductions.h"
#include "kernel/scalars.h"
#include "kernel/selection.h"
#include "kernel/sizes.h"
#include "kernel/sorting.h"
#include "kernel/sync.h"
#include "kernel/system.h"
#include "kernel/tensor_lists.h"
#include "kernel/traits.h"
#include "kernel/transposes.h"

#if __NPU_ARCH__ == 3510
#include "kernel/arch3510/copies.h"
#include "kernel/arch3510/registers.h"
#include "kernel/arch3510/threads.h"
#include "kernel/arch3510/vector.h"
#endif

// A kernel is also read without the stand-ins, to find its entry. Those it includes test this.
#define TILER_HAS_STAND_INS
