"""Blanks the host's code in a source that holds both a kernel and the code that launches it.

As for the vendor's compiler, a function is the host's unless a word such as `__aicore__` marks it.
Every line keeps its number, and every directive stays.
"""

import re
from collections.abc import Collection, Iterable, Iterator

_DEVICE_MARK = re.compile(r"__\w*(?:aicore|global|simd|simt|device)\w*__")
_HOST_WORD = re.compile(
    r"<<<|\b(?:acl[A-Znr]\w+|ACL_\w+|platform_ascendc|matmul_tiling|optiling|\w+_TILING_DATA_DEF"
    r"|TILING_DATA_FIELD_DEF\w*|REGISTER_TILING_DATA_CLASS|REG_\w*OP"
    r"|OP_ADD|IMPL_OP\w*|TORCH_\w+)\b"
    r"|\b(?:at|c10|c10_npu|ge|gert|pybind11|torch)::|\bstd::(?:string|vector|\w*map|\w*stream)\b"
)
_NOT_CODE = re.compile(
    r'//(?:\\\n|[^\n])*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"'
    r"|\b\d[\w']*|'(?:\\.|[^'\\\n])+'",
    re.DOTALL,
)
"""Numbers are among them since `1'000` holds a quote."""
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\n|[^\n])*)", re.MULTILINE)
_OPENS_SCOPE = re.compile(r"(?:\bnamespace\b[\s\w:]*|\bextern\s*)$")
_MACRO_CALL = re.compile(r"\s*[A-Z][A-Z\d_]+\s*\((?:[^()]|\([^()]*\))*\)[ \t]*\n(?=\s*\w)")
_FUNCTION_HEAD = re.compile(r"\)\s*(?:(?:const|noexcept|override)\s*)*(?:->[^=]+)?$")


def list_device_macros(texts: Iterable[str]) -> set[str]:
    """The macros that stand for a mark of device code, or that define such code."""
    bodies = [
        re.findall(r"\w+", rest)
        for text in texts
        for word, rest in _DIRECTIVE.findall(_blank_matches(_NOT_CODE, text))
        if word == "define"
    ]
    found: set[str] = set()
    while more := {body[0] for body in bodies if _is_marked(body[1:], found)} - found:
        found |= more
    return found


def blank_host_code(text: str, device_macros: Collection[str]) -> str:
    bare = _blank_matches(_NOT_CODE, text)
    code = _blank_matches(_DIRECTIVE, _blank_second_openings(bare))
    letters = list(text)
    for start, end, is_function in _list_declarations(code):
        if _is_for_host(code[start:end], is_function, device_macros):
            letters[start:end] = _blank(text[start:end])
            for directive in _DIRECTIVE.finditer(bare, start, end):
                first, last = directive.span()
                letters[first:last] = text[first:last]
    return "".join(letters)


def _is_marked(words: Iterable[str], device_macros: Collection[str]) -> bool:
    return any(word in device_macros or _DEVICE_MARK.fullmatch(word) for word in words)


def _is_for_host(declaration: str, is_function: bool, device_macros: Collection[str]) -> bool:
    head = declaration.partition("{")[0]
    if _is_marked(re.findall(r"\w+", head if is_function else declaration), device_macros):
        return False
    return (is_function and "constexpr" not in head) or bool(_HOST_WORD.search(declaration))


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _blank_matches(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: _blank(found[0]), text)


def _blank_second_openings(code: str) -> str:
    """Where each branch of an `#if` opens the same brace, only the first is counted."""
    start = None
    for directive in _DIRECTIVE.finditer(code):
        if directive[1] in ("else", "elif", "endif") and start is not None:
            branch = code[start : directive.start()]
            plain = _blank_matches(_DIRECTIVE, branch)
            if plain.count("{") != plain.count("}"):
                code = code[:start] + _blank(branch) + code[directive.start() :]
        if directive[1].startswith(("if", "el", "endif")):
            start = directive.end() if directive[1].startswith("el") else None
    return code


def _list_declarations(code: str) -> Iterator[tuple[int, int, bool]]:
    """The start and end of each one outside classes and functions, and whether it is a function."""
    start = depth = 0
    is_function = False
    for sign in re.finditer(r"[{}();]", code):
        if sign.start() < start:
            continue
        if depth == 0 and (call := _MACRO_CALL.match(code, start)):
            yield _trim(code, start), call.end(), False
            start = call.end()
            continue
        if sign[0] == "{" and depth == 0:
            head = code[start : sign.start()]
            if _OPENS_SCOPE.search(head):
                start = sign.end()
                continue
            is_function = bool(_FUNCTION_HEAD.search(head)) and not re.search(r"=\s*\[", head)
        if sign[0] in "{(":
            depth += 1
        elif sign[0] in "})" and depth == 0:  # the end of a namespace, maybe after a macro's call
            yield _trim(code, start), sign.start(), False
            start = sign.end()
        elif sign[0] in "})":
            depth -= 1
        if depth == 0 and (sign[0] == ";" or (sign[0] == "}" and is_function)):
            yield _trim(code, start), sign.end(), is_function
            start, is_function = sign.end(), False
    if depth == 0:
        yield _trim(code, start), len(code), False


def _trim(code: str, start: int) -> int:
    """Where the first word is, so that a comment before it is left whole."""
    word = re.compile(r"\S").search(code, start)
    return word.start() if word else start
