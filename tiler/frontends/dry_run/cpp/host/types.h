// Element types, formats, statuses and strings of the vendor's graph engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#define TILER_PASTE(a, b) a##b
#define TILER_JOIN(a, b) TILER_PASTE(a, b)
#define TILER_UNIQUE TILER_JOIN(tilerRegistered, __COUNTER__)

#define FMK_FUNC_HOST_VISIBILITY
#define FMK_FUNC_DEV_VISIBILITY

// clang-format off
// Name, code and bits.
#define TILER_DATA_TYPES(F) \
    F(FLOAT, 0, 32) F(FLOAT16, 1, 16) F(INT8, 2, 8) F(INT32, 3, 32) F(UINT8, 4, 8) \
    F(INT16, 6, 16) F(UINT16, 7, 16) F(UINT32, 8, 32) F(INT64, 9, 64) F(UINT64, 10, 64) \
    F(DOUBLE, 11, 64) F(BOOL, 12, 8) F(STRING, 13, 0) F(DUAL_SUB_INT8, 14, 8) \
    F(DUAL_SUB_UINT8, 15, 8) F(COMPLEX64, 16, 64) F(COMPLEX128, 17, 128) F(QINT8, 18, 8) \
    F(QINT16, 19, 16) F(QINT32, 20, 32) F(QUINT8, 21, 8) F(QUINT16, 22, 16) F(RESOURCE, 23, 64) \
    F(STRING_REF, 24, 0) F(DUAL, 25, 40) F(VARIANT, 26, 64) F(BF16, 27, 16) F(UNDEFINED, 28, 0) \
    F(INT4, 29, 4) F(UINT1, 30, 1) F(INT2, 31, 2) F(UINT2, 32, 2) F(COMPLEX32, 33, 32) \
    F(HIFLOAT8, 34, 8) F(FLOAT8_E5M2, 35, 8) F(FLOAT8_E4M3FN, 36, 8) F(FLOAT8_E8M0, 37, 8) \
    F(FLOAT6_E3M2, 38, 6) F(FLOAT6_E2M3, 39, 6) F(FLOAT4_E2M1, 40, 4) F(FLOAT4_E1M2, 41, 4) \
    F(HIFLOAT4, 42, 4) F(MAX, 43, 0)

// In the order of their codes, from 0.
#define TILER_FORMATS(F) \
    F(NCHW) F(NHWC) F(ND) F(NC1HWC0) F(FRACTAL_Z) F(NC1C0HWPAD) F(NHWC1C0) F(FSR_NCHW) \
    F(FRACTAL_DECONV) F(C1HWNC0) F(FRACTAL_DECONV_TRANSPOSE) F(FRACTAL_DECONV_SP_STRIDE_TRANS) \
    F(NC1HWC0_C04) F(FRACTAL_Z_C04) F(CHWN) F(FRACTAL_DECONV_SP_STRIDE8_TRANS) F(HWCN) \
    F(NC1KHKWHWC0) F(BN_WEIGHT) F(FILTER_HWCK) F(HASHTABLE_LOOKUP_LOOKUPS) \
    F(HASHTABLE_LOOKUP_KEYS) F(HASHTABLE_LOOKUP_VALUE) F(HASHTABLE_LOOKUP_OUTPUT) \
    F(HASHTABLE_LOOKUP_HITS) F(C1HWNCoC0) F(MD) F(NDHWC) F(FRACTAL_ZZ) F(FRACTAL_NZ) F(NCDHW) \
    F(DHWCN) F(NDC1HWC0) F(FRACTAL_Z_3D) F(CN) F(NC) F(DHWNC) F(FRACTAL_Z_3D_TRANSPOSE) \
    F(FRACTAL_ZN_LSTM) F(FRACTAL_Z_G) F(RESERVED) F(ALL) F(NULL) F(ND_RNN_BIAS) F(FRACTAL_ZN_RNN) \
    F(NYUV) F(NYUV_A) F(NCL) F(FRACTAL_Z_WINO) F(C1HWC0) F(FRACTAL_NZ_C0_16) F(FRACTAL_NZ_C0_32) \
    F(FRACTAL_NZ_C0_2) F(FRACTAL_NZ_C0_4) F(FRACTAL_NZ_C0_8) F(END)
// clang-format on

#define TILER_C_TYPE(name, code, bits) C_DT_##name = code,
#define TILER_C_FORMAT(name) C_FORMAT_##name,
enum C_DataType { TILER_DATA_TYPES(TILER_C_TYPE) };
enum C_Format { TILER_FORMATS(TILER_C_FORMAT) };

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_NOT_CHANGED = 1343242304;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_PARAM_OUT_OF_RANGE = 50331652;
constexpr graphStatus GRAPH_NULL_PTR = 50331655;
constexpr Status SUCCESS = 0;
constexpr Status FAILED = 0xFFFFFFFF;
constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;
inline const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM};
inline const std::vector<int64_t> UNKNOWN_RANK = {UNKNOWN_DIM_NUM};
constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define TILER_GE_TYPE(name, code, bits) DT_##name = code,
#define TILER_GE_FORMAT(name) FORMAT_##name,
enum DataType { TILER_DATA_TYPES(TILER_GE_TYPE) };
enum Format { TILER_FORMATS(TILER_GE_FORMAT) FORMAT_MAX = 0xff };

// Bytes; or, for a type that is not whole bytes, its bits plus kDataTypeSizeBitOffset; or -1.
int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t count, DataType type);
const char* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return (format >> 8) & 0xffff; }

class AscendString {
public:
    AscendString(const char* text = "") : text_(text == nullptr ? "" : text) {}
    AscendString(const char* text, size_t length) : text_(text, length) {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

private:
    std::string text_;
};

class TypeUtils {
public:
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(DataType type);
    static AscendString FormatToAscendString(Format format);
    static bool GetDataTypeLength(DataType type, uint32_t& length);
};

// The shape that the library's tiling helpers take.
class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t at) const { return at < dims_.size() ? dims_[at] : 0; }
    std::vector<int64_t> GetDims() const { return dims_; }
    graphStatus SetDim(size_t at, int64_t value);
    int64_t GetShapeSize() const;

private:
    std::vector<int64_t> dims_;
};

// What the functions that choose an operator's formats take. They are compiled, and never run.
class TensorDesc {
public:
    Shape GetShape() const;
    Shape GetOriginShape() const;
    DataType GetDataType() const;
    Format GetFormat() const;
    Format GetOriginFormat() const;
};

class Operator {
public:
    graphStatus GetName(AscendString& name) const;
    TensorDesc GetInputDesc(uint32_t at) const;
    TensorDesc GetOutputDesc(uint32_t at) const;
    TensorDesc GetInputDescByName(const char* name) const;
    TensorDesc GetOutputDescByName(const char* name) const;
    template <typename Value>
    graphStatus GetAttr(const char*, Value&) const
    {
        return GRAPH_FAILED;
    }
};

}  // namespace ge
