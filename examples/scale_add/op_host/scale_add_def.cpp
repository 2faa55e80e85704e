#include "register/op_def_registry.h"

namespace ops {
class ScaleAdd : public OpDef {
public:
    explicit ScaleAdd(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
        Input("residual").ParamType(REQUIRED).Follow("x");
        Output("y").ParamType(REQUIRED).Follow("x");
        Attr("alpha").AttrType(OPTIONAL).Float(1.0);
        AICore().AddConfig("ascend910b").AddConfig("ascend950");
    }
};

OP_ADD(ScaleAdd);
}  // namespace ops
