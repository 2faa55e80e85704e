// REG_OP, which declares an operator to the graph engine. Host sources include it, and need nothing
// of it.
#pragma once

#include "host/types.h"

namespace tiler {
struct Prototype {
    Prototype Skip() const { return {}; }
};
}  // namespace tiler

#define REG_OP(op) static const auto TILER_UNIQUE = ::tiler::Prototype()
#define INPUT(...) Skip()
#define OPTIONAL_INPUT(...) Skip()
#define DYNAMIC_INPUT(...) Skip()
#define OUTPUT(...) Skip()
#define DYNAMIC_OUTPUT(...) Skip()
#define ATTR(...) Skip()
#define REQUIRED_ATTR(...) Skip()
#define DATATYPE(...) Skip()
#define OP_END_FACTORY_REG(op) Skip();
