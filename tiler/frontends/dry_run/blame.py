"""Says whether a compile error is in the user's code, or in what tiler's stand-ins lack."""

import re
from functools import cache

from tiler.frontends.ascendc.toolkit import VENDOR_HEADER
from tiler.frontends.dry_run.compiler import CPP, BuildError, is_own
from tiler.frontends.dry_run.records import Remark

_MISSING_HEADER = re.compile(r"(\S+): No such file or directory|'(.+)' file not found")
_UNKNOWN_NAME = re.compile(
    r"not (been )?declared|undeclared|(no|not a) (member|type|template)|does not name"
    r"|unknown type name|not a class|not a namespace-name|no (member|type|template) named"
)
_VENDOR_SCOPE = re.compile(r"\b(AscendC|gert|ge|fe|platform_ascendc|matmul_tiling|tiler|Ops)\b")
_HOST_HEADER = re.compile(r"^(exe_graph|platform|log|util|op_common|tiling|toolchain|opdev)/")


@cache
def _list_vendor_names() -> frozenset[str]:
    lines = (CPP / "vendor_names.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def explain_build_error(error: BuildError, part: str) -> Remark:
    """`part` is `host` or `kernel`."""
    if error.raised_at is None:
        return Remark("unresolved", "error", None, f"the {part} cannot be built: {error.message}")
    message = f"the {part} does not compile: {error.message}"
    return Remark("unresolved", "error", error.find_user_place(), message, _blame(error))


def _blame(error: BuildError) -> str:
    ours = "this is a gap in tiler's stand-ins for CANN's headers, and no fault of your code"
    if header := _MISSING_HEADER.search(error.message):
        name = header[1] or header[2]
        if VENDOR_HEADER.search(name) or _HOST_HEADER.match(name):
            return f"tiler has no stand-in for {name}; that is no fault of your code"
        return "your project lacks this header; add its folder with `include` or -I"
    quoted = re.findall(r"'([^']*)'", error.message.partition("; did you mean")[0])
    words = {word for text in quoted for word in re.findall(r"\w+", text)}
    is_vendors = bool(words & _list_vendor_names())
    in_vendor_scope = any(map(_VENDOR_SCOPE.search, quoted))
    if _UNKNOWN_NAME.search(error.message):
        names = [text.rpartition("::")[2] for text in quoted if not _VENDOR_SCOPE.fullmatch(text)]
        if names and names[-1 if "has no member" in error.message else 0] in _list_vendor_names():
            return ours
        if in_vendor_scope:
            return "tiler knows no such name of the vendor's; if it is spelt right, " + ours
    elif is_vendors or in_vendor_scope or (error.raised_at and is_own(error.raised_at.file)):
        return f"if the vendor's compiler takes this call, {ours}"
    return "the fault is in your code, and not in a stand-in; mend it, or set a macro with -D"
