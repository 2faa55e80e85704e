// Loads the user's host library and answers tiler's requests.
//
//     runner LIBRARY OP label/key=value...
//
// `lacks SYMBOL...` gives the symbols that no stand-in and no system library defines.
// `describe` gives what the library registers. `run CALL` gives the tiling for one call.
#include <dlfcn.h>

#include "host/log.h"
#include "host/op_impl.h"
#include "host/run.h"

namespace tiler {
namespace {

constexpr double SECONDS = 2;
constexpr double LOAD_SECONDS = 10;

const void* library = nullptr;
bool parsed = false;
std::string calledMissing;
Stack missingStack;

std::string ListLacking(Request& request)
{
    std::vector<std::string> lacking;
    for (std::string symbol = request.Word(); !symbol.empty(); symbol = request.Word()) {
        if (dlsym(RTLD_DEFAULT, symbol.c_str()) == nullptr) {
            lacking.push_back(Quote(symbol));
        }
    }
    return Join(lacking);
}

// Gives an error, or nothing.
std::string Load(const char* path)
{
    std::string error;
    void* handle = nullptr;
    const Ending ending =
        RunGuarded([&] { library = LoadLibrary(path, &handle, &error); }, nullptr, LOAD_SECONDS);
    return ending.what.empty() ? error : "the host " + ending.what + " as it starts";
}

std::string Describe()
{
    Object all;
    all.Add("ops", DescribeOpDefs()).Add("implementations", DescribeImplementations());
    all.Add("tiling_data", DescribeTilingData()).Add("declarations", DescribeDeclarations());
    return all.Json();
}

bool InferShapes(const Implementation& op)
{
    bool needed = false;
    for (const Argument& output : run.outputs.tensors) {
        needed = needed || !output.hasShape;
    }
    gert::InferShapeContext context;
    if (needed && op.inferShape(&context) != ge::GRAPH_SUCCESS) {
        return false;
    }
    for (Argument& output : run.outputs.tensors) {
        if (!output.hasShape) {
            output.tensor.GetShape().MutableOriginShape() = output.inferred;
            output.tensor.GetShape().MutableStorageShape() = output.inferred;
        }
    }
    return true;
}

// Like the framework, this parses once for all calls.
bool Parse(const Implementation& op)
{
    static std::set<std::string> unmodelled;
    if (!parsed && op.makeCompileInfo != nullptr) {
        compileInfo = op.makeCompileInfo();
        gert::TilingParseContext context;
        if (op.parse != nullptr && op.parse(&context) != ge::GRAPH_SUCCESS) {
            return false;
        }
        unmodelled = run.unmodelled;
    }
    run.unmodelled.insert(unmodelled.begin(), unmodelled.end());
    parsed = true;
    return true;
}

bool Tile(const Implementation& op)
{
    gert::TilingContext context;
    return InferShapes(op) && Parse(op) && op.tiling(&context) == ge::GRAPH_SUCCESS;
}

std::string DescribeTiling()
{
    std::vector<std::string> shapes;
    for (const Argument& output : run.outputs.tensors) {
        const gert::Shape& shape = output.tensor.GetStorageShape();
        const size_t rank = std::min(shape.GetDimNum(), gert::Shape::kMaxDimNum);
        shapes.push_back(JoinNumbers(std::vector<int64_t>(&shape[0], &shape[0] + rank)));
    }
    return Join({std::to_string(run.key), std::to_string(run.keyDeclaration),
                 std::to_string(run.blockDim), std::to_string(run.workspaces[0]),
                 QuoteHex(tilingBytes, run.dataSize), Join(shapes)});
}

// Most runs have none of these, and a short answer is quicker to read.
void AddNotes(Object& answer)
{
    if (!run.remarks.empty()) {
        answer.Add("remarks", Join(run.remarks));
    }
    if (!run.readZeros.empty()) {
        answer.Add("read_zeros", JoinNumbers(run.readZeros));
    }
    if (!run.unmodelled.empty()) {
        std::vector<std::string> names;
        for (const std::string& name : run.unmodelled) {
            names.push_back(Quote(name));
        }
        answer.Add("unmodelled", Join(names));
    }
}

std::string RunCall(Request& request)
{
    const Implementation& op = FindImplementation(opName);
    ReadCall(request);
    for (const std::string& value : op.privateAttributes) {
        run.attributes.push_back(value.data());
    }
    memset(tilingBytes, 0, sizeof(tilingBytes));
    ResetPlatform();
    bool served = false;
    const Ending ending = RunGuarded([&] { served = Tile(op); }, library, SECONDS);

    Object answer;
    if (ending.kind == Ending::STOPPED) {
        answer.AddText("missing", calledMissing).Add("stack", JoinNumbers(missingStack));
    } else if (ending.kind != Ending::RETURNED) {
        const char* topic = ending.kind == Ending::TIMEOUT ? "endless" : "";
        AddRemark("crash", "the host " + ending.what, "", ending.stack, topic);
        answer.AddNumber("crashed", 1);
    } else if (served) {
        CheckTilingEnd();
        answer.Add("tiling", DescribeTiling());
    } else {
        answer.Add("refusal", run.firstError.empty() ? "null" : run.firstError);
    }
    AddNotes(answer);
    return answer.Json();
}

}  // namespace

// The body of each function that the user's code refers to and nothing defines.
void CallMissing(const char* symbol)
{
    calledMissing = symbol;
    missingStack = TakeStack();
    StopRun();
}

}  // namespace tiler

int main(int count, char** arguments)
{
    using namespace tiler;
    OpenWire();
    opName = arguments[2];
    for (int at = 3; at < count; ++at) {
        SetPlatformEntry(arguments[at]);
    }
    for (Request request; request.ReadLine();) {
        const std::string command = request.Word();
        if (command == "lacks") {
            Answer(ListLacking(request));
            continue;
        }
        const std::string error = library == nullptr ? Load(arguments[1]) : "";
        if (library == nullptr) {
            Answer(Object().AddText("error", error).AddText("missing", calledMissing).Json());
            break;
        }
        Answer(command == "run" ? RunCall(request) : Describe());
    }
    _Exit(0);
}
