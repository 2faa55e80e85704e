"""Says whether a compile error is in the user's code, or in what tiler's stand-ins lack."""

import re
from functools import cache

from tiler.frontends.ascendc.toolkit import VENDOR_HEADER
from tiler.frontends.dry_run.compiler import CPP, BuildError, is_own
from tiler.frontends.dry_run.records import Remark

_MISSING_HEADER = re.compile(r"(\S+): No such file or directory|'(.+)' file not found")
_OTHER_VENDOR_HEADER = re.compile(
    r"(exe_graph|platform|log|util|op_common|tiling|toolchain|opdev|lib|impl)/"
)
_UNKNOWN_NAME = [
    re.compile(pattern)
    for pattern in (  # g++'s wordings, and then clang's
        r"'(?:\w+ )?(?P<scope>[^']+)'(?: \{aka '[^']*'\})? has no member named '(?P<name>\w+)'",
        r"'(?P<name>\w+)' (?:is not a member of|in namespace|in|has not been declared in) "
        r"'(?:\w+ )?(?P<scope>[^']+)'",
        r"'(?:(?P<scope>[\w:]+)::)?(?P<name>\w+)' (?:was not declared|has not been declared"
        r"|does not name|is not a (?:class|namespace))",
        r"no (?:member|type|template) named '(?P<name>\w+)' in (?:namespace )?'(?P<scope>[^']+)'",
        r"(?:undeclared identifier|unknown type name|no template named) '(?P<name>\w+)'",
    )
]
_VENDOR_SCOPE = re.compile(
    r"\b(AscendC|MicroAPI|Reg|Simt|matmul|gert|ge|fe|platform_ascendc|matmul_tiling|tiler|Ops)\b"
)
_OURS = "this is a gap in tiler's stand-ins for CANN's headers, and no fault of your code"
_YOURS = "the fault is in your code, and not in a stand-in; mend it, or set a macro with -D"


@cache
def _list_vendor_names() -> list[str]:
    lines = (CPP / "vendor_names.txt").read_text(encoding="utf-8").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def _is_vendors(name: str) -> bool:
    return any(
        name.startswith(each[:-1]) if each.endswith("*") else name == each
        for each in _list_vendor_names()
    )


def explain_build_error(error: BuildError, part: str) -> Remark:
    """`part` is `host` or `kernel`."""
    if error.raised_at is None and "internal compiler error" in error.output:
        message = f"the compiler itself crashes on the {part}"
        fix = "that is no fault of your code; set CXX=clang++, or to a newer g++"
        return Remark("unresolved", "error", error.find_user_place(), message, fix)
    if error.raised_at is None:
        return Remark("unresolved", "error", None, f"the {part} cannot be built: {error.message}")
    message = f"the {part} does not compile: {error.message}"
    return Remark("unresolved", "error", error.find_user_place(), message, _blame(error))


def _blame(error: BuildError) -> str:
    message, _, suggestion = error.message.partition("; did you mean")
    if header := _MISSING_HEADER.search(message):
        name = header[1] or header[2]
        if VENDOR_HEADER.search(name) or _OTHER_VENDOR_HEADER.match(name):
            return (
                f"tiler has no stand-in for {name}, which is no fault of your code; if your "
                "repository has that header, add its folder with `include` or -I"
            )
        return "your project lacks this header; add its folder with `include` or -I"
    for pattern in _UNKNOWN_NAME:
        if unknown := pattern.search(message):
            return _blame_name(unknown["name"], unknown.groupdict().get("scope"), suggestion)
    first_error = "error: ".join(error.output.split("error: ")[:2])
    if "tiler::Field<" in message or re.search(
        r"(conflicting types|conversion:).*Field<", first_error
    ):
        return (
            "tiler wraps the fields of the vendor's parameter structs, to see values that are "
            "narrowed; that is no fault of your code. Copy this field into a variable first"
        )
    # g++ may take a template that it does not know for a slip of syntax, and only show its line.
    shown = re.search(r"(?m)^ *\d+ \| (.*)", first_error)
    templates = re.findall(r"(\w+)\s*<", shown[1]) if shown else []
    if message.startswith("expected") and any(map(_is_vendors, templates)):
        return _OURS
    is_in_stand_in = error.raised_at is not None and is_own(error.raised_at.file)
    if is_in_stand_in or _names_stand_in_candidate(first_error):
        return f"if the vendor's compiler takes this call, {_OURS}"
    return _YOURS


def _names_stand_in_candidate(output: str) -> bool:
    """Whether the compiler tried one of the stand-ins' functions for the call that failed."""
    return any(map(is_own, re.findall(r"(?m)^(.+?):\d+:\d+: note: +candidate", output)))


def _blame_name(name: str, scope: str | None, suggestion: str) -> str:
    """`scope` is the class or the namespace that lacks the name."""
    if scope and not _VENDOR_SCOPE.match(scope):
        return _YOURS
    if qualified := re.search(rf"'(AscendC::(?:\w+::)?{name})'", suggestion):
        return (
            f"write {qualified[1]}; or, if the vendor's compiler takes it as it is, set "
            "CXX=clang++, which is more like that compiler"
        )
    if _is_vendors(name):
        return _OURS
    if scope:
        return f"tiler knows no such name of the vendor's; if it is spelt right, {_OURS}"
    return (
        "tiler knows no such name of the vendor's, so the fault is most likely in your code; "
        "mend it, or set a macro with -D"
    )
