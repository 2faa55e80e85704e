#include "host/run.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <utility>

#include "host/log.h"

namespace tiler {

Run run;
std::string opName;
void* compileInfo = nullptr;
alignas(64) uint8_t tilingBytes[TILING_CAPACITY];

namespace {

constexpr size_t MOST_REMARKS = 16;
// A host may read a value as a wider type than it has.
const std::string PADDING(32, '\0');

// FRACTAL_NZ stores a matrix of [m1 * m0, n1 * n0] as [n1, m1, m0, n0].
gert::Shape UnfoldFractals(const gert::Shape& stored)
{
    constexpr size_t FOLDED_RANK = 4;
    if (stored.GetDimNum() < FOLDED_RANK) {
        return stored;
    }
    const size_t at = stored.GetDimNum() - FOLDED_RANK;
    gert::Shape matrix = stored;
    matrix.SetDimNum(at);
    return matrix.AppendDim(stored[at + 1] * stored[at + 2]).AppendDim(stored[at] * stored[at + 3]);
}

Argument ReadTensor(Request& request)
{
    Argument argument;
    const auto type = static_cast<ge::DataType>(request.Integer());
    argument.tensor = gert::Tensor(type, static_cast<ge::Format>(request.Integer()));
    const int64_t rank = request.Integer();
    argument.hasShape = rank >= 0;
    gert::StorageShape& shape = argument.tensor.GetShape();
    for (int64_t at = 0; at < rank; ++at) {
        shape.MutableOriginShape().AppendDim(request.Integer());
    }
    shape.MutableStorageShape() = shape.GetOriginShape();
    if (argument.tensor.GetStorageFormat() == ge::FORMAT_FRACTAL_NZ) {
        shape.MutableOriginShape() = UnfoldFractals(shape.GetStorageShape());
    }
    argument.hasData = request.Integer() != 0;
    if (argument.hasData) {
        argument.data = request.Bytes() + PADDING;
    }
    return argument;
}

void ReadArguments(Request& request, Arguments& arguments)
{
    const size_t ports = request.Unsigned();
    for (size_t port = 0; port < ports; ++port) {
        const size_t count = request.Unsigned();
        arguments.ports.emplace_back(arguments.tensors.size(), count);
        for (size_t item = 0; item < count; ++item) {
            arguments.tensors.push_back(ReadTensor(request));
            arguments.tensors.back().port = port;
        }
    }
}

const void* KeepBytes(Request& request)
{
    return run.attributeBytes.emplace_back(request.Bytes() + PADDING).data();
}

gert::ContinuousVector ReadList(Request& request)
{
    const size_t count = request.Unsigned();
    return {KeepBytes(request), count};
}

const void* ReadAttribute(Request& request)
{
    const std::string form = request.Word();
    run.attributeForms.push_back(form);
    if (form == "float" || form == "value") {
        return KeepBytes(request);
    }
    std::vector<gert::ContinuousVector>& lists = run.attributeLists.emplace_back();
    if (form == "list") {
        return &lists.emplace_back(ReadList(request));
    }
    const size_t count = request.Unsigned();
    lists.reserve(count + 1);
    for (size_t at = 0; at < count; ++at) {
        lists.push_back(ReadList(request));
    }
    return &lists.emplace_back(lists.data(), count);
}

std::string ShowInteger(__int128 value)
{
    if (value > INT64_MAX) {
        return std::to_string(static_cast<uint64_t>(value));
    }
    return WithCommas(static_cast<int64_t>(value));
}

}  // namespace

void ReadCall(Request& request)
{
    run = Run();
    ReadArguments(request, run.inputs);
    ReadArguments(request, run.outputs);
    for (size_t left = request.Unsigned(); left > 0; --left) {
        run.attributes.push_back(ReadAttribute(request));
    }
}

void AddRemark(const char* rule, const std::string& message, const std::string& fix,
               const Stack& stack, const char* topic, bool isError)
{
    Object remark;
    remark.AddText("rule", rule).AddText("message", message).AddText("fix", fix);
    remark.AddText("topic", topic).AddNumber("error", isError);
    run.remarks.push_back(remark.Add("stack", JoinNumbers(stack)).Json());
}

bool CheckTilingSize(size_t size, size_t capacity)
{
    if (size > capacity) {
        AddRemark("limit",
                  "the TilingData takes " + ShowInteger(size) + " B, and its buffer holds " +
                      ShowInteger(capacity) + " B",
                  "Make the TilingData smaller, or pass the buffer's own capacity.", TakeStack());
    }
    return size <= capacity;
}

void ReportNarrowing(const char* name, const char* type, __int128 given, __int128 stored,
                     const void* caller)
{
    if (run.remarks.size() >= MOST_REMARKS) {
        return;
    }

    AddRemark("field-range",
              std::string(name) + " is a " + type + ", and is given " + ShowInteger(given) +
                  ", so it stores " + ShowInteger(stored),
              "Use a wider type, or keep the value within its range.", {LocateCall(caller)});
}

void ReportIndex(const void*, const char* type, int64_t index)
{
    if (!std::exchange(run.leftArray, true)) {
        AddRemark("out-of-bounds",
                  "the host uses index " + WithCommas(index) + " of an array of type " + type,
                  "Enlarge the array, or mend the index.", TakeStack(), "array");
    }
}

void CheckTilingEnd()
{
    constexpr size_t WATCHED_BYTES = 256;
    const size_t size = std::max(run.claimedSize, run.dataSize);
    const uint8_t* end = tilingBytes + std::min(size + WATCHED_BYTES, TILING_CAPACITY);
    const auto isWritten = [](uint8_t byte) { return byte != 0; };
    const uint8_t* first = tilingBytes + size;
    if (run.claimedSize > 0 && !run.leftArray && std::any_of(first, end, isWritten)) {
        AddRemark(
            "out-of-bounds",
            "the host writes past the end of its TilingData, which has " + ShowInteger(size) + " B",
            "Look for an array with too few items, such as one for each core.", {}, "tiling");
    }
}

void NoteUnmodelled(const char* name) { run.unmodelled.insert(name); }

void LogError(Line line, const char* format, ...)
{
    if (!run.firstError.empty()) {
        return;
    }
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof(text), format, values);
    va_end(values);
    run.firstError = Join({Quote(text), Quote(line.file), std::to_string(line.number)});
}

void LogInvalid(Line line, const char* what, const char* link, std::initializer_list<Text> parts)
{
    std::string text = std::string("invalid ") + what;
    const char* const links[] = {" of ", ": ", link};
    size_t at = 0;
    for (const Text& part : parts) {
        text += (at < std::size(links) ? links[at] : ", ") + part.text;
        ++at;
    }
    LogError(line, "%s", text.c_str());
}

}  // namespace tiler
