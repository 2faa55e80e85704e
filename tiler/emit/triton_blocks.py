"""A Triton kernel's largest blocks, as a Python function that needs no tiler."""

import keyword
import os
import shlex

from tiler.emit import cpp
from tiler.frontends.triton_file.reader import TritonFile
from tiler.frontends.triton_file.values import SPELLINGS, find_type
from tiler.ir.errors import InputError
from tiler.search.triton.plan import TritonPlan

_FUNCTION = '''\
def {kernel}_block({parameters}):
    """{summary} Raises ValueError for values that were not compiled."""
    _key = ({key})
    if _key not in {table}:
        raise ValueError(
            f"no block of {kernel} was compiled for {shown}"
            "Add the values to its Triton file, and run tiler emit again."
        )
    return {result}
'''
_NAME_DTYPE = '''\
def _name_dtype(dtype):
    """torch.float16, tl.float16 and "fp16" are all "fp16"."""
    name = str(dtype).lower().lstrip("*").rpartition(".")[2]
    return _DTYPES.get(name, name)
'''


def write_block_function(plan: TritonPlan) -> str:
    """Params with several values are its arguments. The others are keywords, with defaults."""
    file: TritonFile = plan.basis
    shapes = [each["shape"] for each in plan.shapes]
    varied = list(dict.fromkeys(n for shape in shapes for n in shape if n not in plan.shape))
    names = [*varied, *plan.shape]
    for name in (plan.op, *names):
        if not name.isidentifier() or keyword.iskeyword(name):
            raise InputError(f"{file.find_place('params')}: {name!r} is no Python name. Rename it.")
    dtypes = [name for name in names if all(find_type(shape.get(name)) for shape in shapes)]

    def read(shape: dict[str, object], name: str) -> object:
        return str(find_type(shape[name])).lstrip("*") if name in dtypes else shape.get(name)

    is_single = len(plan.tiling) == 1
    table = f"_{plan.op.upper().lstrip('_')}_BLOCKS"
    rows = []
    for each in plan.shapes:
        key = tuple(read(each["shape"], name) for name in names)
        block = next(iter(each["tiling"].values())) if is_single else each["tiling"]
        remark = "" if each["double_buffered"] else "  # without double buffering"
        rows.append(f"    {_write_value(key)}: {_write_value(block)},{remark}")
    fixed = [f"{name}={_write_value(read(plan.shape, name))}" for name in plan.shape]  # type: ignore[arg-type]
    parts = [f"_name_dtype({name})" if name in dtypes else name for name in names]
    function = _FUNCTION.format(
        kernel=plan.op,
        parameters=", ".join([*varied, *(["*", *fixed] if fixed else [])]),
        summary=f"Gives {', '.join(plan.tiling)}{'' if is_single else ', as a dict'}.",
        key=", ".join(parts) + ("," if len(parts) == 1 else ""),
        table=table,
        shown=", ".join(f"{name}={{{name}}}" for name in names) + ". ",
        result=f"{table}[_key]" if is_single else f"dict({table}[_key])",
    )
    tables = ["\n".join([f"{table} = {{", *rows, "}"])]
    if dtypes:
        used = {read(shape, name) for shape in shapes for name in dtypes}
        pairs = (f'    "{a}": "{b}",' for a, b in SPELLINGS.items() if b in used and a != b)
        tables.append("\n".join(["_DTYPES = {", *pairs, "}"]))
    top = "\n\n".join([_write_heading(plan, file), "\n".join(tables)])
    return f"{top}\n\n\n" + "\n\n".join([_NAME_DTYPE, function] if dtypes else [function])


def _write_value(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_write_value, value))}{',' if len(value) == 1 else ''})"
    return f'float("{value}")' if value in (float("inf"), float("-inf")) else repr(value)


def _write_heading(plan: TritonPlan, file: TritonFile) -> str:
    about = [
        f"The largest blocks of {plan.op} that keep double buffering on {plan.chip}, as "
        f"{plan.compiler} plans its memory. Another version, or a change to the kernel, may need "
        "smaller ones.",
        *(f"Warning: {warning['message']}." for warning in plan.warnings),
    ]
    name = f".{os.sep}{file.file}" if file.file.startswith("-") else file.file
    pins = [word for pin in file.pins for word in ("--set", f"{pin.name}={pin.value}")]
    chip = file.find_one_chip()
    words = ["tiler", "emit", name, "--chip", chip.file or chip.name, *pins, "--as", "triton"]
    return cpp.write_heading(about, shlex.join(words), "#")
