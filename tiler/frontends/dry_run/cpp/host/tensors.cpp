#include "host/tensors.h"

#include <algorithm>
#include <cstdlib>

#include "host/run.h"

namespace gert {

Shape::Shape(const std::initializer_list<int64_t>& dims)
{
    for (const int64_t dim : dims) {
        AppendDim(dim);
    }
}

bool Shape::operator==(const Shape& other) const
{
    return count_ == other.count_ &&
           std::equal(dims_, dims_ + std::min(count_, kMaxDimNum), other.dims_);
}

int64_t Shape::GetShapeSize() const
{
    int64_t size = 1;
    for (size_t at = 0; at < count_; ++at) {
        if (__builtin_mul_overflow(size, GetDim(at), &size)) {
            return kInvalidDimValue;
        }
    }
    return size;
}

void Shape::SetDim(size_t at, int64_t value)
{
    if (at < kMaxDimNum) {
        dims_[at] = value;
        count_ = std::max(count_, at + 1);
    }
}

Shape& Shape::AppendDim(int64_t value)
{
    SetDim(count_, value);
    return *this;
}

const void* Tensor::GetAddr() const
{
    constexpr size_t SPARE_BYTES = 64;
    for (tiler::Argument& input : tiler::run.inputs.tensors) {
        if (&input.tensor != this) {
            continue;
        }
        if (input.hasData) {
            return input.data.data();
        }
        if (!input.zeros) {
            input.zeros.reset(calloc(GetSize() + SPARE_BYTES, 1));
        }
        tiler::run.readZeros.insert(input.port);
        return input.zeros.get();
    }
    return nullptr;
}

size_t RuntimeAttrs::GetAttrNum() const { return tiler::run.attributes.size(); }

// An integer may be read at another width, but its bits mean nothing as a float's, nor the reverse.
void RuntimeAttrs::CheckKind(size_t at, bool asFraction, size_t bytes) const
{
    const std::vector<std::string>& forms = tiler::run.attributeForms;
    const bool asFloat = asFraction && bytes == sizeof(float);
    if (at >= forms.size() || (forms[at] == "float" ? asFloat : !asFraction)) {
        return;
    }
    const std::string read = asFloat ? "a float" : asFraction ? "a double" : "an integer";
    tiler::AddRemark("field-range",
                     "the host reads attribute " + std::to_string(at) + " as " + read +
                         ", and the OpDef says that it is " + (forms[at] == "float" ? "a" : "no") +
                         " Float",
                     "Count the OpDef's attributes from 0, and read each as its own type.",
                     tiler::TakeStack(), "attribute", false);
}

const void* RuntimeAttrs::GetPointerByIndex(size_t at) const
{
    return at < GetAttrNum() ? tiler::run.attributes[at] : nullptr;
}

}  // namespace gert
