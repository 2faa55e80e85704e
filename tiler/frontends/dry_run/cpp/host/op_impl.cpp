#include "host/op_impl.h"

#include "host/run.h"

namespace tiler {
namespace {
std::map<std::string, Implementation> implementations;
}  // namespace

Implementation& FindImplementation(const std::string& op) { return implementations[op]; }

std::string DescribeImplementations()
{
    Object all;
    for (const auto& [op, each] : implementations) {
        Object one;
        one.AddNumber("tiles", each.tiling != nullptr);
        one.AddNumber("infers", each.inferShape != nullptr);
        one.Add("reads_values", JoinNumbers(each.readsValuesOf));
        one.Add("shaped_by_kernel", JoinNumbers(each.shapedByKernel));
        all.Add(op.c_str(), one.Json());
    }
    return all.Json();
}

}  // namespace tiler

namespace gert {

OpImplRegisterV2::OpImplRegisterV2(const char* op) : target_(&tiler::FindImplementation(op)) {}

OpImplRegisterV2& OpImplRegisterV2::Tiling(ge::graphStatus (*function)(TilingContext*), size_t)
{
    target_->tiling = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferShape(ge::graphStatus (*function)(InferShapeContext*))
{
    target_->inferShape = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(Ports ports)
{
    target_->readsValuesOf.insert(target_->readsValuesOf.end(), ports);
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::OutputShapeDependOnCompute(Ports ports)
{
    target_->shapedByKernel = ports;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char*, const char* text)
{
    return AddPrivate(text, strlen(text));
}

OpImplRegisterV2& OpImplRegisterV2::AddPrivate(const void* bytes, size_t count)
{
    const std::string value(static_cast<const char*>(bytes), count);
    target_->privateAttributes.push_back(value + std::string(sizeof(int64_t), '\0'));
    return *this;
}

}  // namespace gert
