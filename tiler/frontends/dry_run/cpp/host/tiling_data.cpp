// A field starts at a multiple of its own size, and a nested struct at a multiple of 8.
// The total is rounded up to 8, and padding is zero.
#include "host/tiling_data.h"

#include <algorithm>

#include "host/run.h"

namespace tiler {

struct Layout {
    struct Field {
        const char* name;
        const char* type;
        size_t count;
        size_t bytes;
        size_t savedAt;
        ptrdiff_t heldAt;  // from the start of the object
        const Layout* nested;
    };

    void Add(Field field, size_t alignment)
    {
        field.savedAt = (size + alignment - 1) / alignment * alignment;
        size = field.savedAt + field.bytes;
        fields.push_back(field);
    }

    const char* name = "";
    std::vector<Field> fields;
    size_t size = 0;
    bool finished = false;
};

namespace {

constexpr size_t STRUCT_ALIGNMENT = 8;
std::deque<Layout> layouts;
std::map<std::string, const Layout*> registered;

std::string DescribeLayout(const Layout& layout)
{
    std::vector<std::string> fields;
    for (const Layout::Field& field : layout.fields) {
        Object one;
        one.AddText("name", field.name).AddText("type", field.type);
        one.AddNumber("offset", field.savedAt).AddNumber("count", field.count);
        if (field.nested != nullptr) {
            one.Add("struct", DescribeLayout(*field.nested));
        }
        fields.push_back(one.Json());
    }
    Object whole;
    whole.AddText("name", layout.name).AddNumber("size", layout.size);
    return whole.Add("fields", Join(fields)).Json();
}

}  // namespace

Layout* AddLayout(const char* name)
{
    layouts.emplace_back().name = name;
    return &layouts.back();
}

std::string DescribeTilingData()
{
    Object all;
    for (const auto& [op, layout] : registered) {
        all.Add(op.c_str(), DescribeLayout(*layout));
    }
    return all.Json();
}

}  // namespace tiler

namespace optiling {

size_t TilingDef::GetDataSize() const { return tilerLayout_->size; }
const char* TilingDef::GetTilingClassName() const { return tilerLayout_->name; }

bool TilingDef::RegisterAs(const char* op) const
{
    tiler::registered[op] = tilerLayout_;
    return true;
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity) const
{
    if (tiler::CheckTilingSize(GetDataSize(), capacity)) {
        memset(buffer, 0, GetDataSize());
        TilerWrite(static_cast<uint8_t*>(buffer));
    }
}

void TilingDef::SetDataPtr(void* buffer)
{
    tilerMirror_ = static_cast<uint8_t*>(buffer);
    for (const tiler::Layout::Field& field : tilerLayout_->fields) {
        if (field.nested != nullptr && buffer != nullptr) {
            auto* member = reinterpret_cast<uint8_t*>(this) + field.heldAt;
            reinterpret_cast<TilingDef*>(member)->SetDataPtr(tilerMirror_ + field.savedAt);
        }
    }
}

bool TilingDef::TilerAddField(const char* name, const char* type, const void* member, size_t size,
                              size_t count)
{
    if (!tilerLayout_->finished) {
        const ptrdiff_t heldAt = static_cast<const char*>(member) - reinterpret_cast<char*>(this);
        const size_t bytes = size * std::max<size_t>(count, 1);
        tilerLayout_->Add({name, type, count, bytes, 0, heldAt, nullptr}, size);
    }
    return true;
}

bool TilingDef::TilerAddStruct(const char* name, const TilingDef& member)
{
    if (!tilerLayout_->finished) {
        const ptrdiff_t heldAt =
            reinterpret_cast<const char*>(&member) - reinterpret_cast<char*>(this);
        const tiler::Layout* nested = member.tilerLayout_;
        tilerLayout_->Add({name, nested->name, 0, nested->size, 0, heldAt, nested},
                          tiler::STRUCT_ALIGNMENT);
    }
    return true;
}

void TilingDef::TilerFinish()
{
    const size_t unit = tiler::STRUCT_ALIGNMENT;
    tilerLayout_->size = (tilerLayout_->size + unit - 1) / unit * unit;
    tilerLayout_->finished = true;
}

void TilingDef::TilerUpdate() const
{
    if (tilerMirror_ != nullptr) {
        TilerWrite(tilerMirror_);
    }
}

void TilingDef::TilerWrite(uint8_t* buffer) const
{
    for (const tiler::Layout::Field& field : tilerLayout_->fields) {
        const auto* member = reinterpret_cast<const uint8_t*>(this) + field.heldAt;
        if (field.nested != nullptr) {
            reinterpret_cast<const TilingDef*>(member)->TilerWrite(buffer + field.savedAt);
        } else if (field.count > 0) {
            const auto* array = reinterpret_cast<const std::vector<uint8_t>*>(member);
            memcpy(buffer + field.savedAt, array->data(), field.bytes);
        } else {
            memcpy(buffer + field.savedAt, member, field.bytes);
        }
    }
}

}  // namespace optiling
