#include "host/types.h"

namespace ge {
namespace {

int CountBits(DataType type)
{
#define BITS_CASE(name, code, bits) \
    case code:                      \
        return bits;
    switch (static_cast<int>(type)) {
        TILER_DATA_TYPES(BITS_CASE)
    }
    return 0;
}

}  // namespace

int GetSizeByDataType(DataType type)
{
    const int bits = CountBits(type);
    if (bits == 0) {
        return -1;
    }
    return bits % 8 == 0 ? bits / 8 : kDataTypeSizeBitOffset + bits;
}

int64_t GetSizeInBytes(int64_t count, DataType type)
{
    const int bits = CountBits(type);
    return count < 0 || bits == 0 ? -1 : (count * bits + 7) / 8;
}

const char* GetFormatName(Format format)
{
#define FORMAT_NAME(name) #name,
    static const char* const NAMES[] = {TILER_FORMATS(FORMAT_NAME)};
    const int code = GetPrimaryFormat(format);
    return code < FORMAT_END ? NAMES[code] : "RESERVED";
}

std::string TypeUtils::DataTypeToSerialString(DataType type)
{
#define NAME_CASE(name, code, bits) \
    case code:                      \
        return "DT_" #name;
    switch (static_cast<int>(type)) {
        TILER_DATA_TYPES(NAME_CASE)
    }
    return "UNDEFINED";
}

std::string TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }

AscendString TypeUtils::DataTypeToAscendString(DataType type)
{
    return DataTypeToSerialString(type).c_str();
}

AscendString TypeUtils::FormatToAscendString(Format format) { return GetFormatName(format); }

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& length)
{
    if (CountBits(type) == 0) {
        return false;
    }
    length = GetSizeByDataType(type);
    return true;
}

graphStatus Shape::SetDim(size_t at, int64_t value)
{
    if (at >= dims_.size()) {
        return GRAPH_FAILED;
    }
    dims_[at] = value;
    return GRAPH_SUCCESS;
}

int64_t Shape::GetShapeSize() const
{
    int64_t size = dims_.empty() ? 0 : 1;
    for (const int64_t dim : dims_) {
        size *= dim;
    }
    return size;
}

}  // namespace ge
