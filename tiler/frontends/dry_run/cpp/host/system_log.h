// The log below the vendor's macros, on which some projects build their own.
#pragma once

#include "host/log.h"

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_NULL 4
#define DLOG_EVENT 16
#define DLOG_TYPE_DEBUG 0

enum { OP = 63 };

inline int CheckLogLevel(int, int level) { return level == DLOG_ERROR; }
inline int AlogCheckDebugLevel(int, int level) { return level == DLOG_ERROR; }

// The vendor's build passes these to the compiler.
#ifndef OPS_UTILS_LOG_SUB_MOD_NAME
#define OPS_UTILS_LOG_SUB_MOD_NAME "OP_TILING"
#endif
#ifndef OPS_UTILS_LOG_PACKAGE_TYPE
#define OPS_UTILS_LOG_PACKAGE_TYPE ""
#endif

#define OpLogSub(module, level, op, ...) DlogRecord(module, level, __VA_ARGS__)
#define OpLogErrSub OpLogSub
#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGI
#define D_OP_LOGW OP_LOGW
#define D_OP_LOGE OP_LOGE
#define dlog_debug(...) ((void)0)
#define dlog_info(...) ((void)0)
#define dlog_warn(...) ((void)0)
#define dlog_error(module, ...) ::tiler::LogError(TILER_HERE, __VA_ARGS__)
#define DlogRecord(module, level, ...) \
    ((level) == DLOG_ERROR ? dlog_error(module, __VA_ARGS__) : (void)0)
#define AlogRecord(module, type, level, ...) DlogRecord(module, level, __VA_ARGS__)
#define DlogSub(module, part, level, ...) DlogRecord(module, level, __VA_ARGS__)
