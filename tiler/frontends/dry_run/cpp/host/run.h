// The state of one call of the host, which the stand-ins read and write. The user's code never sees
// it.
#pragma once

#include <cstdlib>
#include <deque>
#include <list>
#include <memory>
#include <set>

#include "common/guard.h"
#include "common/wire.h"
#include "host/context.h"

namespace tiler {

// The vendor's build sizes this for each operator. No real struct comes near.
constexpr size_t TILING_CAPACITY = 128 << 10;
constexpr size_t MOST_WORKSPACES = 16;

struct FreeMemory {
    void operator()(void* memory) const { free(memory); }
};

struct Argument {
    gert::Tensor tensor;
    size_t port = 0;
    bool hasShape = false;
    gert::Shape inferred;
    bool hasData = false;
    std::string data;
    std::unique_ptr<void, FreeMemory> zeros;
};

// All inputs, or all outputs.
struct Arguments {
    std::vector<Argument> tensors;
    std::vector<gert::AnchorInstanceInfo> ports;
};

struct Run {
    Arguments inputs;
    Arguments outputs;
    std::vector<const void*> attributes;
    std::vector<std::string> attributeForms;  // of those in the OpDef
    std::list<std::string> attributeBytes;
    std::list<std::vector<gert::ContinuousVector>> attributeLists;

    uint64_t key = 0;
    int keyDeclaration = -1;  // the ASCENDC_TPL_ARGS_DECL that a key was last encoded with
    uint32_t blockDim = 0;
    size_t workspaces[MOST_WORKSPACES] = {};
    size_t workspaceCount = 0;
    size_t dataSize = 0;
    size_t claimedSize = 0;  // of the largest struct that GetTilingData has given
    bool leftArray = false;

    std::string firstError;            // as JSON
    std::vector<std::string> remarks;  // likewise
    std::set<std::string> unmodelled;
    std::set<size_t> readZeros;
};

extern Run run;
extern std::string opName;
extern void* compileInfo;
extern uint8_t tilingBytes[TILING_CAPACITY];

// Reads the tensors and attributes of a call into `run`.
void ReadCall(Request& request);

// Records a broken rule.
void AddRemark(const char* rule, const std::string& message, const std::string& fix,
               const Stack& stack, const char* topic = "", bool isError = true);

// Whether `size` bytes of TilingData fit in `capacity`. If not, it adds a remark.
bool CheckTilingSize(size_t size, size_t capacity);

// The compiler does not test the index of an array that ends a struct, so this looks past the end.
void CheckTilingEnd();

// Each gives JSON for what the user's library registered as it loaded.
std::string DescribeOpDefs();
std::string DescribeImplementations();
std::string DescribeTilingData();
std::string DescribeDeclarations();

}  // namespace tiler
