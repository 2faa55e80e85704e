// The first argument takes the key's lowest bits. A uint is stored as its position among the
// declared values, and any other kind as its own value.
#include "host/template_key.h"

#include <algorithm>

#include "host/run.h"

namespace tiler {
namespace {

constexpr uint64_t INVALID_KEY = UINT64_MAX;
constexpr unsigned KEY_BITS = 64;

struct Parameter {
    bool isUint;
    unsigned bits;
    std::vector<uint64_t> values;
};

struct Declaration {
    std::vector<Parameter> parameters;
    std::string parts;                    // as JSON
    std::vector<std::string> selections;  // likewise
    bool ofKernel = false;
};

std::vector<Declaration> declarations;

// A uint's values are written as a list, or as a count of ranges, the ranges, and then a list.
std::vector<uint64_t> ListValues(const KeyPart& part)
{
    const std::vector<uint64_t> written = part.values;
    if (strcmp(part.kind, "uint") != 0 || written.size() < 2) {
        return written;
    }
    if (written[0] == ASCENDC_TPL_UI_LIST) {
        return {written.begin() + 1, written.end()};
    }
    std::vector<uint64_t> values;
    size_t at = 2;
    for (uint64_t range = 0; range < written[1] && at + 1 < written.size(); ++range, at += 2) {
        for (uint64_t value = written[at]; value <= written[at + 1]; ++value) {
            values.push_back(value);
        }
    }
    if (written[0] == ASCENDC_TPL_UI_MIX) {
        values.insert(values.end(), written.begin() + at, written.end());
    }
    return values;
}

std::string DescribeParts(KeyParts parts)
{
    std::vector<std::string> all;
    for (const KeyPart& part : parts) {
        all.push_back(Join({Quote(part.kind), Quote(part.name), std::to_string(part.bits),
                            JoinNumbers(ListValues(part))}));
    }
    return Join(all);
}

}  // namespace

int DeclareKey(KeyParts parts)
{
    Declaration& declaration = declarations.emplace_back();
    declaration.parts = DescribeParts(parts);
    for (const KeyPart& part : parts) {
        const bool isUint = strcmp(part.kind, "uint") == 0;
        declaration.parameters.push_back({isUint, part.bits, ListValues(part)});
    }
    return static_cast<int>(declarations.size()) - 1;
}

bool SelectKeys(int declaration, std::initializer_list<KeyParts> selections)
{
    for (const KeyParts& selection : selections) {
        declarations[declaration].selections.push_back(DescribeParts(selection));
    }
    return true;
}

int MarkKernelKey(int declaration)
{
    declarations[declaration].ofKernel = true;
    return declaration;
}

uint64_t EncodeKey(int declaration, std::initializer_list<uint64_t> arguments)
{
    run.keyDeclaration = declaration;
    const std::vector<Parameter>& parameters = declarations[declaration].parameters;
    uint64_t key = 0;
    unsigned shift = 0;
    for (size_t at = 0; at < std::min(parameters.size(), arguments.size()); ++at) {
        const Parameter& parameter = parameters[at];
        uint64_t code = arguments.begin()[at];
        if (parameter.isUint) {
            const auto found = std::find(parameter.values.begin(), parameter.values.end(), code);
            if (found == parameter.values.end()) {
                return INVALID_KEY;
            }
            code = found - parameter.values.begin();
        }
        if (shift + parameter.bits > KEY_BITS) {
            return INVALID_KEY;
        }
        key |= code << shift;
        shift += parameter.bits;
    }
    return key;
}

std::string DescribeDeclarations()
{
    std::vector<std::string> all;
    for (const Declaration& declaration : declarations) {
        Object one;
        one.Add("parts", declaration.parts).Add("selections", Join(declaration.selections));
        all.push_back(one.AddNumber("of_kernel", declaration.ofKernel).Json());
    }
    return Join(all);
}

}  // namespace tiler
