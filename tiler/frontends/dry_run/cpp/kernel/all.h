// Everything that "kernel_operator.h" gives a kernel. It is precompiled, and put ahead of each one.
#pragma once

#include "common/library_tilings.h"
#include "kernel/constants.h"
#include "kernel/copies.h"
#include "kernel/cube.h"
#include "kernel/elementwise.h"
#include "kernel/launch.h"
#include "kernel/pipe.h"
#include "kernel/sync.h"
#include "kernel/system.h"
#include "kernel/traits.h"
