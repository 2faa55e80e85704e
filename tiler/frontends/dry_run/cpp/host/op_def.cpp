#include "host/op_def.h"

#include <cstdio>

#include "host/run.h"

namespace ops {
namespace {

using tiler::Join;
using tiler::JoinNumbers;
using tiler::Quote;

std::vector<std::string> opDefs;

template <typename Def>
Def& Set(Def* def, const char* key, const std::string& json)
{
    def->settings[key] = json;
    return *def;
}

template <typename Def>
Def& FindOrAdd(std::list<Def>& defs, const char* name)
{
    for (Def& def : defs) {
        if (def.settings["name"] == Quote(name)) {
            return def;
        }
    }
    return Set(&defs.emplace_back(), "name", Quote(name));
}

std::string DescribeSettings(const std::map<std::string, std::string>& settings)
{
    std::string json;
    for (const auto& [key, value] : settings) {
        json += (json.empty() ? "" : ",") + Quote(key) + ":" + value;
    }
    return "{" + json + "}";
}

template <typename Def>
std::string DescribeAll(const std::list<Def>& defs)
{
    std::vector<std::string> all;
    for (const Def& def : defs) {
        all.push_back(DescribeSettings(def.settings));
    }
    return Join(all);
}

std::string NameFormats(const std::vector<ge::Format>& formats)
{
    std::vector<std::string> names;
    for (const ge::Format format : formats) {
        names.push_back(Quote(ge::GetFormatName(format)));
    }
    return Join(names);
}

// The shortest text that reads back as the value. It is quoted, since JSON has no infinity.
std::string QuoteFloat(float value)
{
    char text[32];
    for (int digits = 1; digits <= 9; ++digits) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (strtof(text, nullptr) == value) {
            break;
        }
    }
    return Quote(text);
}

}  // namespace

OpParamDef& OpParamDef::ParamType(Option option)
{
    return Set(this, "option", std::to_string(option));
}

OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& types)
{
    return Set(this, "dtypes", JoinNumbers(types));
}

OpParamDef& OpParamDef::DataTypeList(const std::vector<ge::DataType>& types)
{
    return Set(this, "any_dtypes", JoinNumbers(types));
}

OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& formats)
{
    return Set(this, "formats", NameFormats(formats));
}

OpParamDef& OpParamDef::FormatList(const std::vector<ge::Format>& formats)
{
    return Set(this, "any_formats", NameFormats(formats));
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType type)
{
    const char* const keys[] = {"follows", "follows_dtypes", "follows_formats", "follows_shape"};
    return Set(this, keys[static_cast<int>(type)], Quote(input));
}

OpParamDef& OpParamDef::ValueDepend(Option, DependScope)
{
    return Set(this, "reads_values", "true");
}

OpParamDef& OpParamDef::OutputShapeDependOnCompute() { return Set(this, "partly_written", "true"); }

OpAttrDef& OpAttrDef::AttrType(Option option)
{
    return Set(this, "option", std::to_string(option));
}
OpAttrDef& OpAttrDef::SetKind(const char* kind) { return Set(this, "kind", Quote(kind)); }
OpAttrDef& OpAttrDef::SetDefault(const std::string& json) { return Set(this, "default", json); }
OpAttrDef& OpAttrDef::Bool(bool value) { return Bool().SetDefault(std::to_string(value)); }
OpAttrDef& OpAttrDef::Int(int64_t value) { return Int().SetDefault(std::to_string(value)); }
OpAttrDef& OpAttrDef::Float(float value) { return Float().SetDefault(QuoteFloat(value)); }
OpAttrDef& OpAttrDef::String(const char* value) { return String().SetDefault(Quote(value)); }

OpAttrDef& OpAttrDef::ListBool(const std::vector<bool>& values)
{
    return ListBool().SetDefault(JoinNumbers(values));
}

OpAttrDef& OpAttrDef::ListInt(const std::vector<int64_t>& values)
{
    return ListInt().SetDefault(JoinNumbers(values));
}

OpAttrDef& OpAttrDef::ListFloat(const std::vector<float>& values)
{
    std::vector<std::string> texts;
    for (const float value : values) {
        texts.push_back(QuoteFloat(value));
    }
    return ListFloat().SetDefault(Join(texts));
}

OpAttrDef& OpAttrDef::ListListInt(const std::vector<std::vector<int64_t>>& lists)
{
    std::vector<std::string> texts;
    for (const std::vector<int64_t>& list : lists) {
        texts.push_back(JoinNumbers(list));
    }
    return ListListInt().SetDefault(Join(texts));
}

OpAICoreConfig::OpAICoreConfig() = default;
OpAICoreConfig::OpAICoreConfig(const char*) {}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig&) = default;
OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig&) = default;
OpAICoreConfig::~OpAICoreConfig() = default;
OpParamDef& OpAICoreConfig::Input(const char* name) { return FindOrAdd(inputs_, name); }
OpParamDef& OpAICoreConfig::Output(const char* name) { return FindOrAdd(outputs_, name); }

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value)
{
    settings_[key] = Quote(value);
    return *this;
}

std::string OpAICoreConfig::Describe() const
{
    tiler::Object config;
    config.Add("inputs", DescribeAll(inputs_)).Add("outputs", DescribeAll(outputs_));
    return config.Add("settings", DescribeSettings(settings_)).Json();
}

OpAICoreDef& OpAICoreDef::SetTiling(ge::graphStatus (*function)(gert::TilingContext*))
{
    tiler::FindImplementation(op_).tiling = function;
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) { return AddConfig(soc, OpAICoreConfig()); }

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const OpAICoreConfig& config)
{
    configs[soc] = config.Describe();
    return *this;
}

OpDef::OpDef(const char* name) : name_(name), core_(name) {}
OpDef::~OpDef() = default;
OpAttrDef& OpDef::Attr(const char* name) { return FindOrAdd(attributes_, name); }

OpDef& OpDef::SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*))
{
    tiler::FindImplementation(name_).inferShape = function;
    return *this;
}

bool OpDef::AddToRegistry(tiler::Line line) const
{
    tiler::Object def;
    def.AddText("name", name_).AddText("file", line.file).AddNumber("line", line.number);
    def.Add("base", ports_.Describe()).Add("attributes", DescribeAll(attributes_));
    opDefs.push_back(def.Add("configs", DescribeSettings(core_.configs)).Json());
    return true;
}

}  // namespace ops

std::string tiler::DescribeOpDefs() { return Join(ops::opDefs); }
