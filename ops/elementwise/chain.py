"""A chain of functions as instructions, with the casts that its dtypes call for."""

from tiler import describe as d

from .._rows import DTYPES
from .formula import name_functions


def find_option_dtype(k: d.Builder, option: str) -> d.DType:
    """That of `--y-dtype` or `--out-dtype`. Raises InputError if the chip lacks it."""
    dtype, has = d.find_dtype(k.choice(option)) or k.dtype, k.chip.vector.dtypes
    if dtype is not k.dtype and dtype.name not in has:
        usable = ", ".join(each.name for each in DTYPES if each.name in has)
        raise d.InputError(
            f"the vector unit of {k.chip.name} has no {dtype}. "
            f"Give --{option.replace('_', '-')} one that it has: {usable}."
        )
    return dtype


class Chain:
    def __init__(self, k: d.Builder) -> None:
        self.functions = name_functions(k.choice("fn"))
        functions = self.functions.values()
        y_dtype, self.out_dtype = (find_option_dtype(k, n) for n in ("y_dtype", "out_dtype"))
        self.operands = {
            name: d.UINT8 if function.operand == "mask" else y_dtype
            for name, function in self.functions.items()
            if function.operand
        }
        """The dtype of each input but the first."""
        has_y = any(function.operand == "y" for function in functions)
        if k.has("y_dtype") and not has_y:
            raise d.InputError(f"{k.choice('fn')} has no second input. Leave out --y-dtype.")
        if k.choice("fn") == "cast" and not k.has("out_dtype"):
            raise d.InputError("cast needs the dtype to cast to, as in: --out-dtype fp32")

        has_steps = any(function.steps for function in functions)
        has_scratch = any(function.uses_scratch for function in functions)
        is_mixed = {y_dtype, self.out_dtype} != {k.dtype}
        self.computes = has_steps or is_mixed
        needs_fp32 = has_scratch or k.dtype.name in k.chip.vector.cast_only
        self.widens = is_mixed or (self.computes and k.dtype is not d.FP32 and needs_fp32)
        """Whether it works in fp32, and casts what is not."""
        has_values = has_steps or k.dtype is not d.FP32
        self._has_work = self.widens and self.out_dtype is not d.FP32 and has_values
        casts_y = self.widens and has_y and y_dtype is not d.FP32 and not k.has("broadcast")
        self.spare_slots = int(self._has_work) + int(has_scratch or casts_y)

    def list_ops(self, views: dict[str, d.View], spare: list[d.View]) -> list[d.Op]:
        """`views` has x, out and the operands. `spare` has `spare_slots` views in fp32."""
        result, value, ops = spare[0] if self._has_work else views["out"], views["x"], []
        if self.widens and value.dtype is not d.FP32:
            ops.append(d.Op("cast", result, value))
            value = result
        for name, function in self.functions.items():
            named = {"x": value, "out": result, "t": spare[-1] if spare else result}
            if function.operand:
                named["y"] = views[name]
            if function.operand == "y" and self.widens and views[name].dtype is not d.FP32:
                ops.append(d.Op("cast", spare[-1], views[name]))
                named["y"] = spare[-1]
            for opcode, target, *operands in function.steps:
                given = (named[each] if isinstance(each, str) else each for each in operands)
                ops.append(d.Op(opcode, named[target], *given))
                value = result
        if value is not views["out"]:
            ops.append(d.Op("cast", views["out"], value))
        return ops
