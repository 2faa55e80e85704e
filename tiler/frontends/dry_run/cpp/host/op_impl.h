// IMPL_OP_OPTILING and IMPL_OP_INFERSHAPE, which attach functions to an operator's name.
#pragma once

#include "host/context.h"

namespace tiler {

struct Implementation {
    ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
    ge::graphStatus (*parse)(gert::TilingParseContext*) = nullptr;
    ge::graphStatus (*inferShape)(gert::InferShapeContext*) = nullptr;
    void* (*makeCompileInfo)() = nullptr;
    std::vector<int32_t> readsValuesOf;
    std::vector<int32_t> shapedByKernel;
    // Attributes that follow the OpDef's, each as the bytes of its value.
    std::vector<std::string> privateAttributes;
};

Implementation& FindImplementation(const std::string& op);

}  // namespace tiler

namespace gert {

enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
    using Self = OpImplRegisterV2;
    using Ports = std::initializer_list<int32_t>;

public:
    explicit OpImplRegisterV2(const char* op);
    Self& Tiling(ge::graphStatus (*function)(TilingContext*), size_t mostBytes = 0);
    Self& InferShape(ge::graphStatus (*function)(InferShapeContext*));
    Self& InferDataType(ge::graphStatus (*)(InferDataTypeContext*)) { return *this; }
    Self& InferShapeRange(ge::graphStatus (*)(InferShapeRangeContext*)) { return *this; }
    Self& GenSimplifiedKey(ge::graphStatus (*)(TilingContext*, char*)) { return *this; }
    Self& InferOutDataTypeSameWithFirstInput() { return *this; }
    Self& InputsDataDependency(Ports ports);
    Self& TilingInputsDataDependency(Ports ports, std::initializer_list<TilingPlacement> = {})
    {
        return InputsDataDependency(ports);
    }
    Self& OutputShapeDependOnCompute(Ports ports);

    template <typename CompileInfo>
    Self& TilingParse(ge::graphStatus (*function)(TilingParseContext*))
    {
        target_->parse = function;
        target_->makeCompileInfo = []() -> void* { return new CompileInfo(); };
        return *this;
    }

    Self& PrivateAttr(const char* name, const char* text = "");
    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
    Self& PrivateAttr(const char*, Number number)
    {
        return AddPrivate(&number, sizeof(number));
    }

private:
    Self& AddPrivate(const void* bytes, size_t count);
    tiler::Implementation* target_;
};

}  // namespace gert

#define IMPL_OP(op) static ::gert::OpImplRegisterV2 TILER_UNIQUE = ::gert::OpImplRegisterV2(#op)
#define IMPL_OP_OPTILING IMPL_OP
#define IMPL_OP_INFERSHAPE IMPL_OP
