// What every host source sees first. It is precompiled.
// Names that a project may also define are left to the headers in header_paths.txt.
#pragma once

// The vendor's headers bring these in, and projects rely on it.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdarg>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "host/context.h"
#include "host/log.h"
#include "host/matmul_tiling.h"
#include "host/op_base.h"
#include "host/op_def.h"
#include "host/op_impl.h"
#include "host/platform.h"
#include "host/secure_c.h"
#include "host/template_key.h"
#include "host/tiling_data.h"
#include "host/tiling_helpers.h"
