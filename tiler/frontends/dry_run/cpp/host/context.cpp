#include "host/context.h"

#include <algorithm>

#include "host/run.h"

namespace gert {
namespace {

using tiler::run;

template <typename Item>
Item* FindItem(std::vector<Item>& items, size_t at)
{
    return at < items.size() ? &items[at] : nullptr;
}

const Tensor* FindTensor(tiler::Arguments& arguments, size_t at)
{
    return at < arguments.tensors.size() ? &arguments.tensors[at].tensor : nullptr;
}

const StorageShape* FindShape(const Tensor* tensor)
{
    return tensor == nullptr ? nullptr : &tensor->GetShape();
}

const Shape* FindOriginShape(const Tensor* tensor)
{
    return tensor == nullptr ? nullptr : &tensor->GetOriginShape();
}

const ComputeNodeInfo node;
const RuntimeAttrs attributes;
TilingData rawData;
fe::PlatFormInfos platform;

}  // namespace

const char* ComputeNodeInfo::GetNodeType() const { return tiler::opName.c_str(); }
size_t ComputeNodeInfo::GetIrInputsNum() const { return run.inputs.ports.size(); }
size_t ComputeNodeInfo::GetIrOutputsNum() const { return run.outputs.ports.size(); }
size_t ComputeNodeInfo::GetInputsNum() const { return run.inputs.tensors.size(); }
size_t ComputeNodeInfo::GetOutputsNum() const { return run.outputs.tensors.size(); }
const RuntimeAttrs* ComputeNodeInfo::GetAttrs() const { return &attributes; }

const AnchorInstanceInfo* ComputeNodeInfo::GetInputInstanceInfo(size_t port) const
{
    return FindItem(run.inputs.ports, port);
}

const AnchorInstanceInfo* ComputeNodeInfo::GetOutputInstanceInfo(size_t port) const
{
    return FindItem(run.outputs.ports, port);
}

const CompileTimeTensorDesc* ComputeNodeInfo::GetInputTdInfo(size_t at) const
{
    return FindTensor(run.inputs, at);
}

const CompileTimeTensorDesc* ComputeNodeInfo::GetOutputTdInfo(size_t at) const
{
    return FindTensor(run.outputs, at);
}

const char* ExtendedKernelContext::GetNodeType() const { return node.GetNodeType(); }
const ComputeNodeInfo* ExtendedKernelContext::GetComputeNodeInfo() const { return &node; }
size_t ExtendedKernelContext::GetComputeNodeInputNum() const { return node.GetInputsNum(); }
size_t ExtendedKernelContext::GetComputeNodeOutputNum() const { return node.GetOutputsNum(); }
const RuntimeAttrs* ExtendedKernelContext::GetAttrs() const { return &attributes; }

const AnchorInstanceInfo* ExtendedKernelContext::GetIrInputInstanceInfo(size_t port) const
{
    return node.GetInputInstanceInfo(port);
}

const AnchorInstanceInfo* ExtendedKernelContext::GetIrOutputInstanceInfo(size_t port) const
{
    return node.GetOutputInstanceInfo(port);
}

const CompileTimeTensorDesc* ExtendedKernelContext::GetInputDesc(size_t at) const
{
    return FindTensor(run.inputs, at);
}

const CompileTimeTensorDesc* ExtendedKernelContext::GetOutputDesc(size_t at) const
{
    return FindTensor(run.outputs, at);
}

const CompileTimeTensorDesc* ExtendedKernelContext::GetDynamicInputDesc(size_t port,
                                                                        size_t item) const
{
    return GetDynamicInputTensor(port, item);
}

const Tensor* ExtendedKernelContext::GetInputTensor(size_t at) const
{
    return FindTensor(run.inputs, at);
}

const Tensor* ExtendedKernelContext::GetDynamicInputTensor(size_t port, size_t item) const
{
    const AnchorInstanceInfo* instances = node.GetInputInstanceInfo(port);
    if (instances == nullptr || item >= instances->GetInstanceNum()) {
        return nullptr;
    }
    return GetInputTensor(instances->GetInstanceStart() + item);
}

size_t TilingData::GetCapacity() const { return tiler::TILING_CAPACITY; }
size_t TilingData::GetDataSize() const { return run.dataSize; }
void* TilingData::GetData() const { return tiler::tilingBytes; }

void TilingData::SetDataSize(size_t size)
{
    run.dataSize = tiler::CheckTilingSize(size, GetCapacity()) ? size : GetCapacity();
}

ge::graphStatus TilingData::AppendBytes(const void* bytes, size_t count)
{
    if (!tiler::CheckTilingSize(run.dataSize + count, GetCapacity())) {
        return ge::GRAPH_FAILED;
    }
    memcpy(tiler::tilingBytes + run.dataSize, bytes, count);
    run.dataSize += count;
    return ge::GRAPH_SUCCESS;
}

const StorageShape* TilingContext::GetInputShape(size_t at) const
{
    return FindShape(GetInputTensor(at));
}

const StorageShape* TilingContext::GetOutputShape(size_t at) const
{
    return FindShape(FindTensor(run.outputs, at));
}

const StorageShape* TilingContext::GetDynamicInputShape(size_t port, size_t item) const
{
    return FindShape(GetDynamicInputTensor(port, item));
}

fe::PlatFormInfos* TilingContext::GetPlatformInfo() const { return &platform; }
const void* TilingContext::GetCompileInfo() const { return tiler::compileInfo; }
uint64_t TilingContext::GetTilingKey() const { return run.key; }
uint32_t TilingContext::GetBlockDim() const { return run.blockDim; }
size_t TilingContext::GetWorkspaceNum() const { return run.workspaceCount; }
TilingData* TilingContext::GetRawTilingData() { return &rawData; }

ge::graphStatus TilingContext::SetTilingKey(uint64_t key)
{
    run.key = key;
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus TilingContext::SetBlockDim(tiler::Seen<uint32_t> count)
{
    run.blockDim = count.Take("the block dim", "uint32_t", __builtin_return_address(0));
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus TilingContext::SetSimdNumBlocks(tiler::Seen<uint32_t> count)
{
    return SetBlockDim(count.Take("the block dim", "uint32_t", __builtin_return_address(0)));
}

size_t* TilingContext::GetWorkspaceSizes(size_t count)
{
    if (count > tiler::MOST_WORKSPACES) {
        return nullptr;
    }
    run.workspaceCount = count;
    return run.workspaces;
}

void* TilingContext::ClaimTilingData(size_t size)
{
    rawData.SetDataSize(size);
    run.claimedSize = std::max(run.claimedSize, run.dataSize);
    return run.dataSize == size ? tiler::tilingBytes : nullptr;
}

fe::PlatFormInfos* TilingParseContext::GetPlatformInfo() const { return &platform; }
void* TilingParseContext::FindCompileInfo() const { return tiler::compileInfo; }

const Shape* InferShapeContext::GetInputShape(size_t at) const
{
    return FindOriginShape(GetInputTensor(at));
}

const Shape* InferShapeContext::GetDynamicInputShape(size_t port, size_t item) const
{
    return FindOriginShape(GetDynamicInputTensor(port, item));
}

Shape* InferShapeContext::GetOutputShape(size_t at)
{
    tiler::Argument* output = FindItem(run.outputs.tensors, at);
    return output == nullptr ? nullptr : &output->inferred;
}

}  // namespace gert
