"""What every emitted file shares: comments, names, and the command that made it."""

import os
import re
import shlex
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from tiler.ir.errors import InputError
from tiler.ir.fields import CODES
from tiler.ir.operator import option_flag
from tiler.ir.plan import Plan
from tiler.ir.problem import Problem

WIDTH = 100
_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class compl concept const consteval constexpr constinit const_cast continue co_await
    co_return co_yield decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename union unsigned using virtual void volatile wchar_t while
    xor xor_eq NULL EOF errno offsetof size_t linux unix std
"""
_TAKEN = {*_KEYWORDS.split(), *CODES}
_RESERVED = re.compile(r"__|^_[A-Z]|^(U?INT\w*|SIZE|PTRDIFF|WCHAR|WINT)_(MIN|MAX|WIDTH)$")


def is_free(name: str) -> bool:
    return name.isidentifier() and name not in _TAKEN and not _RESERVED.search(name)


def check_identifier(name: str, what: str, place: str, prefixed: bool = False) -> str:
    """Returns the user's name, or raises InputError if C++ would refuse it.

    With `prefixed`, it is only used inside longer names, so it may be a keyword.
    """
    if not (name.isascii() and name.isidentifier()):
        reason = "is no C++ identifier. Use ASCII letters, digits and _, and start with a letter"
    elif not prefixed and not is_free(name):
        reason = "is reserved in C++. Rename it"
    else:
        return name
    prefix = f"{place}: " if place else ""
    raise InputError(f"{prefix}the {what} {name!r} {reason}.")


def camel(words: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", words))


def lower_camel(words: str) -> str:
    parts = re.findall("[A-Za-z0-9]+", words)
    parts = [part.lower() if part.isupper() else part for part in parts]
    return parts[0][:1].lower() + camel(" ".join(parts))[1:] if parts else "value"


def op_type(problem: Problem) -> str:
    """The operator's name as a project spells it, such as FlashAttn."""
    name, file = problem.operator.name, problem.operator.file
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise InputError(
            f"{file}:1: the kernel's name {name!r} makes no C++ identifier. Give it one of ASCII "
            "letters, digits, _ and -, as in `name: my_add`."
        )
    return camel(name)


def struct_name(problem: Problem) -> str:
    return problem.kernel.struct_name or f"{op_type(problem)}TilingData"


def namespace(problem: Problem, suffix: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", op_type(problem)).lower() + f"_{suffix}"


def make_plain(text: str) -> str:
    """Replaces each character that could end or extend a one-line comment."""
    printable = "".join(c if c.isprintable() and c != "\\" else "?" for c in text)
    return re.sub(r"\?+/", "?/", printable)  # C++11 reads ??/ as a backslash


def comment(text: str, mark: str = "//") -> str:
    lines = textwrap.wrap(
        make_plain(text), WIDTH - 1 - len(mark), break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(f"{mark} {line}" for line in lines)


def align_remarks(rows: Sequence[tuple[str, str]], indent: int = 4) -> list[str]:
    """Lines of code, with their comments in a column."""
    width = max((len(code) for code, remark in rows if remark), default=0)
    lines = (
        f"{code:<{width}}  // {make_plain(remark)}" if remark else code for code, remark in rows
    )
    return [" " * indent + line for line in lines]


def wrap(statement: str, indent: int = 4) -> str:
    """Breaks a long statement after an operator or comma, inside as few brackets as possible."""
    lines, rest = [], " " * indent + statement
    while len(rest) > WIDTH:
        gaps = [m.end() for m in re.finditer(r"(,|\s[-+*?:=]|&&|\|\||[<>=]=) ", rest[: WIDTH + 1])]
        if not (gaps := [at for at in gaps if at > indent + 24]):
            break
        loose = {"?": 0, ":": 0, "|": 1, "&": 1, ",": 1, "+": 2, "-": 2, "=": 3, "*": 4}
        at = min(
            reversed(gaps),
            key=lambda at: (rest[:at].count("(") - rest[:at].count(")"), loose[rest[at - 2]]),
        )
        lines.append(rest[:at].rstrip())
        rest = " " * (indent + 4) + rest[at:]
    return "\n".join([*lines, rest])


def static_assert(condition: str, message: str) -> str:
    line = f'static_assert({condition}, "{message}");'
    if len(line) <= WIDTH:
        return line
    return f'{wrap(f"static_assert({condition},", 0)}\n    "{message}");'


def write_heading(paragraphs: Iterable[str], command: str, mark: str = "//") -> str:
    """The comment on top of a file. The command stays on one line, so that it can be copied."""
    parts = [comment(text, mark) for text in paragraphs if text.strip()]
    return f"\n{mark}\n".join([*parts, f"{mark} Generated by: {make_plain(command)}"])


def write_header(top: str, guard: str, sections: Iterable[str]) -> str:
    name = f"TILER_{guard.upper()}_H"
    parts = [top, f"#ifndef {name}\n#define {name}", *sections, f"#endif  // {name}"]
    return "\n\n".join(filter(None, parts)) + "\n"


def list_remarks(plan: Plan) -> list[str]:
    warnings = [f"Warning: {warning['message']}." for warning in plan.warnings]
    return warnings + [f"Note: {note}." for note in plan.notes]


def command(problem: Problem, options: Mapping[str, object], form: str, *more: str) -> str:
    """The command that makes a file. `options` has the shape and the parameters to pin."""
    operator = problem.operator
    file = operator.file
    if file and file.startswith("-"):  # it would be read as an option
        file = f".{os.sep}{file}"
    words = ["tiler", "emit", file or operator.name]
    pins = []
    for name, value in options.items():
        if file or name not in operator.options:
            pins += ["--set", f"{name}={value}"]
        elif value is not False:
            words += [option_flag(name)] if value is True else [option_flag(name), str(value)]
    words += ["--chip", problem.chip.file or problem.chip.name]
    if problem.policy != operator.policies[0]:
        words += ["--policy", problem.policy]
    if problem.cache != "cold":
        words += ["--cache", problem.cache]
    if problem.reserve is not None:
        words += ["--reserve", str(problem.reserve)]
    return shlex.join([*words, *pins, "--as", form, *more])


def write_plan_command(plan: Plan, form: str) -> str:
    """The command for a plan. It pins the whole tiling, so it outlasts changes to the model."""
    return command(plan.basis.problem, {**plan.shape, **plan.tiling}, form)
