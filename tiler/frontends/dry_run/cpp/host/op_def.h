// OpDef, which names an operator's tensors, attributes and chips.
#pragma once

#include <list>

#include "host/log.h"
#include "host/op_impl.h"

// A setting that matters only to the vendor's build.
#define TILER_IGNORED(Name)       \
    template <typename... Values> \
    auto& Name(const Values&...)  \
    {                             \
        return *this;             \
    }

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };
enum class InitValueType { INIT_VALUE_UINT64_T };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class HcclServerType { AICPU, AICORE, CCU, MAX };
enum class ScalarType {
    UINT64,
    INT64,
    UINT32,
    INT32,
    UINT16,
    INT16,
    UINT8,
    INT8,
    FLOAT32,
    FLOAT16
};

struct ScalarVar {
    template <typename Number>
    ScalarVar(ScalarType, Number)
    {
    }
};

class OpParamDef {
public:
    OpParamDef& ParamType(Option option);
    OpParamDef& DataType(const std::vector<ge::DataType>& types);
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& types);
    OpParamDef& Format(const std::vector<ge::Format>& formats);
    OpParamDef& FormatList(const std::vector<ge::Format>& formats);
    OpParamDef& Follow(const char* input, FollowType type = FollowType::ALL);
    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
    OpParamDef& OutputShapeDependOnCompute();
    OpParamDef& InitValue(uint64_t) { return OutputShapeDependOnCompute(); }
    OpParamDef& InitValue(const ScalarVar&) { return InitValue(0); }
    OpParamDef& InitValue(const std::vector<ScalarVar>&) { return InitValue(0); }
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    TILER_IGNORED(AutoContiguous)
    TILER_IGNORED(IgnoreContiguous)
    TILER_IGNORED(Scalar)
    TILER_IGNORED(ScalarList)
    TILER_IGNORED(To)
    TILER_IGNORED(Version)
    TILER_IGNORED(Comment)

    // What has been set, as JSON by key.
    std::map<std::string, std::string> settings;
};

class OpAttrDef {
public:
    OpAttrDef& AttrType(Option option);
    OpAttrDef& Bool() { return SetKind("bool"); }
    OpAttrDef& Int() { return SetKind("int"); }
    OpAttrDef& Float() { return SetKind("float"); }
    OpAttrDef& String() { return SetKind("string"); }
    OpAttrDef& ListBool() { return SetKind("list_bool"); }
    OpAttrDef& ListInt() { return SetKind("list_int"); }
    OpAttrDef& ListFloat() { return SetKind("list_float"); }
    OpAttrDef& ListListInt() { return SetKind("list_list_int"); }
    OpAttrDef& Bool(bool value);
    OpAttrDef& Int(int64_t value);
    OpAttrDef& Float(float value);
    OpAttrDef& String(const char* value);
    OpAttrDef& ListBool(const std::vector<bool>& values);
    OpAttrDef& ListInt(const std::vector<int64_t>& values);
    OpAttrDef& ListFloat(const std::vector<float>& values);
    OpAttrDef& ListListInt(const std::vector<std::vector<int64_t>>& lists);
    TILER_IGNORED(Version)
    TILER_IGNORED(Comment)

    std::map<std::string, std::string> settings;

private:
    OpAttrDef& SetKind(const char* kind);
    OpAttrDef& SetDefault(const std::string& json);
};

class OpAICoreConfig {
public:
    OpAICoreConfig();
    OpAICoreConfig(const char* soc);
    OpAICoreConfig(const OpAICoreConfig& other);
    OpAICoreConfig& operator=(const OpAICoreConfig& other);
    ~OpAICoreConfig();
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
    TILER_IGNORED(DynamicCompileStaticFlag)
    TILER_IGNORED(DynamicFormatFlag)
    TILER_IGNORED(DynamicRankSupportFlag)
    TILER_IGNORED(DynamicShapeSupportFlag)
    TILER_IGNORED(NeedCheckSupportFlag)
    TILER_IGNORED(PrecisionReduceFlag)
    std::string Describe() const;

private:
    std::list<OpParamDef> inputs_;
    std::list<OpParamDef> outputs_;
    std::map<std::string, std::string> settings_;
};

class OpAICoreDef {
public:
    explicit OpAICoreDef(const char* op) : op_(op) {}
    OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*));
    OpAICoreDef& AddConfig(const char* soc);
    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config);
    TILER_IGNORED(SetCheckSupport)
    TILER_IGNORED(GetCheckSupport)
    TILER_IGNORED(SetOpSelectFormat)
    TILER_IGNORED(SetOpSupportInfo)
    TILER_IGNORED(SetOpSpecInfo)
    TILER_IGNORED(SetParamGeneralize)
    TILER_IGNORED(LaunchWithZeroEleOutputTensors)

    // As JSON, by chip.
    std::map<std::string, std::string> configs;

private:
    std::string op_;
};

class OpMC2Def {
public:
    OpMC2Def& HcclGroup(const char*) { return *this; }
    OpMC2Def& HcclGroup(std::initializer_list<const char*>) { return *this; }
    TILER_IGNORED(HcclServerType)
};

class OpDef {
public:
    explicit OpDef(const char* name);
    ~OpDef();
    OpParamDef& Input(const char* name) { return ports_.Input(name); }
    OpParamDef& Output(const char* name) { return ports_.Output(name); }
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return core_; }
    OpMC2Def& MC2() { return mc2_; }
    OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*));
    OpDef& SetInferDataType(ge::graphStatus (*)(gert::InferDataTypeContext*)) { return *this; }
    OpDef& SetInferShapeRange(ge::graphStatus (*)(gert::InferShapeRangeContext*)) { return *this; }
    TILER_IGNORED(FormatMatchMode)
    TILER_IGNORED(EnableFallBack)
    TILER_IGNORED(Comment)

    bool AddToRegistry(tiler::Line line) const;

private:
    std::string name_;
    OpAICoreConfig ports_;
    std::list<OpAttrDef> attributes_;
    OpAICoreDef core_;
    OpMC2Def mc2_;
};

}  // namespace ops

namespace optiling {
class OpCheckFuncHelper {
public:
    template <typename... Arguments>
    explicit OpCheckFuncHelper(const Arguments&...)
    {
    }
};
}  // namespace optiling

#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"
#define OP_ADD(Op, ...) static const bool TILER_UNIQUE = Op(#Op).AddToRegistry(TILER_HERE)
