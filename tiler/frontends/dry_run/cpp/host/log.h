// The vendor's logging and checking macros. Only errors are kept, as at its default log level.
#pragma once

#include <initializer_list>
#include <string>
#include <type_traits>

namespace tiler {

struct Line {
    const char* file;
    int number;
};

// A string or a number.
struct Text {
    Text(const char* words) : text(words == nullptr ? "" : words) {}
    Text(const std::string& words) : text(words) {}
    template <typename Number,
              typename = std::enable_if_t<std::is_arithmetic_v<Number> || std::is_enum_v<Number>>>
    Text(Number number) : text(std::to_string(static_cast<long long>(number)))
    {
    }
    std::string text;
};

void LogError(Line line, const char* format = "", ...);

// The parts are a name, its value, and then, after `link`, what was expected or why it is wrong.
void LogInvalid(Line line, const char* what, const char* link, std::initializer_list<Text> parts);

// Says that the host called a helper whose answer here is not the vendor's.
void NoteUnmodelled(const char* name);

}  // namespace tiler

#define TILER_HERE (::tiler::Line{__FILE__, __LINE__})
#define OP_LOGD(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGW(...) ((void)0)
#define OP_EVENT(...) ((void)0)
#define OP_LOGD_FULL(...) ((void)0)
#define OP_LOGE(op, ...) ::tiler::LogError(TILER_HERE, ##__VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(op, ...) ::tiler::LogError(TILER_HERE, ##__VA_ARGS__)
#define REPORT_INNER_ERR_MSG(code, ...) ::tiler::LogError(TILER_HERE, ##__VA_ARGS__)
#define REPORT_INNER_ERROR REPORT_INNER_ERR_MSG
#define REPORT_CALL_ERROR REPORT_INNER_ERR_MSG

#define OP_CHECK_IF(condition, log, action) \
    do {                                    \
        if (condition) {                    \
            log;                            \
            action;                         \
        }                                   \
    } while (0)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                            \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), \
                return ge::GRAPH_FAILED)

#define TILER_EXPECTED(what, op, ...) ::tiler::LogInvalid(TILER_HERE, what, ", not ", {__VA_ARGS__})
#define TILER_REASON(what, op, ...) ::tiler::LogInvalid(TILER_HERE, what, ". ", {__VA_ARGS__})

#define OP_LOGE_FOR_INVALID_DTYPE(...) TILER_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) TILER_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) TILER_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) TILER_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) TILER_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) TILER_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) TILER_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) TILER_EXPECTED("count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) TILER_EXPECTED("stride", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) TILER_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) TILER_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(...) TILER_EXPECTED("input", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) TILER_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) TILER_EXPECTED("shape", __VA_ARGS__)

#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) TILER_REASON("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) TILER_REASON("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) TILER_REASON("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) TILER_REASON("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) TILER_REASON("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) TILER_REASON("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) TILER_REASON("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) TILER_REASON("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) TILER_REASON("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) TILER_REASON("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) TILER_REASON("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) TILER_REASON("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) TILER_REASON("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM_WITH_REASON(...) TILER_REASON("count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) TILER_REASON("counts", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE_WITH_REASON(...) TILER_REASON("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(...) TILER_REASON("setting", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(...) TILER_REASON("use", __VA_ARGS__)
