"""Compiles a kernel against the stand-ins, into a library for each kind of core."""

import re
from collections.abc import Sequence

from tiler.frontends.ascendc.toolkit import list_chip_macros
from tiler.frontends.dry_run import compiler, sources
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.edits import read_exactly
from tiler.frontends.dry_run.includes import follow_includes
from tiler.frontends.dry_run.kernel_entry import CONSTANT_KEY_TEST
from tiler.frontends.dry_run.mirror import Mirror
from tiler.frontends.dry_run.records import Project, Rewrite, Variant
from tiler.frontends.dry_run.vendor_headers import list_vendor_headers
from tiler.ir.chip import Chip

STAND_INS = "kernel/all.h"
_FLAGS = (*compiler.USER_FLAGS, "-fvisibility=hidden", "-fno-exceptions")
_LINK_FLAGS = ("-shared", "-Wl,-z,lazy")
_CUBE_WORD = re.compile(
    r"\b(?:Mmad\w*|Matmul\w*|Fixpipe|LoadData\w*|ASCEND_IS_AIC|AIC|__cube__|__mix__"
    r"|__DAV_\w*CUBE__|\w+_(?:MIX_AIC_1_\d|AIC_ONLY))\b|Position::(?:[AB][12]|CO1)\b"
)
_NOT_CPP = re.compile(
    r"(?<![\w:])\w+\s*<<<[^;{}]*?>>>(?=\s*\(\s*\w)"
    r"|<<<[^;{}]*?>>>(?=\s*\()"
    r"|(?<=__)[ \t]+\[(?:host, *)?aicore\]"
)
"""What only the vendor's compiler reads: a launch, and its own definition of `__aicore__`.

A launch loses its kernel's plain name too, since that may be a template's, with no arguments.
"""


def _blank_vendor_syntax(text: str) -> str:
    return _NOT_CPP.sub(lambda found: re.sub(r"\S", " ", found[0]), text)


class KernelCode:
    """A kernel's main file, what it includes, and how to compile it for one chip."""

    def __init__(self, file: str, project: Project, chip: Chip) -> None:
        self.file, self._chip = file, chip
        self.compiled_file = file
        """The file itself, or a copy that is plain C++."""
        vendor = list_vendor_headers("kernel")
        folders = sources.list_include_folders(project)
        includes = follow_includes(file, folders, sources.find_root(project.folder), vendor)
        self.texts = includes.code
        """Of each file that it may include, without comments."""
        folders += [compiler.save_folder(vendor), includes.save_forwards()]
        self._flags = [f"-I{folder}" for folder in folders]
        self._flags += [f"-D{definition}" for definition in project.define]
        self._words = set(re.findall(r"\w+", "\n".join(self.texts.values())))
        if any(map(CONSTANT_KEY_TEST.search, self.texts.values())):
            self._words.add("TILING_KEY_VAR")
        own = (text for at, text in self.texts.items() if not sources.is_for_other_chip(at, chip))
        self.may_use_cube = chip.split and any(map(_CUBE_WORD.search, own))
        """If not, the cube's build is spared."""
        self._project = project
        self._preprocessed: dict[tuple[str, ...], str] = {}
        self._built: dict[tuple[str, Variant], tuple[str, ...] | BuildError] = {}
        self._edited: dict[object, KernelCode] = {}
        raw = {at: read_exactly(at) for at, text in self.texts.items() if _NOT_CPP.search(text)}
        blanked = {at: _blank_vendor_syntax(text) for at, text in raw.items()}
        if blanked != raw:
            self._compile_copies(blanked)

    def _compile_copies(self, changed: dict[str, str]) -> None:
        """From now on, compiles copies of the files. `texts` still names the user's own."""
        mirror = Mirror(self._project, self.texts, changed)
        copied = KernelCode(mirror.locate(self.file), mirror.project, self._chip)
        self.compiled_file, self._flags = copied.file, copied._flags

    def vary(self, rewrite: Rewrite) -> "KernelCode":
        """The code with the rewrite's texts."""
        texts = rewrite.select_texts(self.texts)
        if texts and texts not in self._edited:
            mirror = Mirror(self._project, self.texts, dict(texts))
            self._edited[texts] = KernelCode(mirror.locate(self.file), mirror.project, self._chip)
        return self._edited[texts] if texts else self

    def mentions(self, word: str) -> bool:
        return word in self._words

    def _list_side_macros(self, core: str) -> list[str]:
        macros = list_chip_macros(self._chip, core if self._chip.split else "both")
        return [f"-D{name}={value}" for name, value in macros]

    def _list_user_flags(self, variant: Variant) -> list[str]:
        return [*self._flags, *(f"-D{macro}" for macro in variant.macros)]

    def preprocess(self, variant: Variant) -> str:
        """What is left after the `#if`s, with the vendor's macros not expanded."""
        if variant.macros not in self._preprocessed:
            flags = [*self._list_side_macros("vector"), *self._list_user_flags(variant)]
            flags += ["-include", "kernel/constants.h"]
            self._preprocessed[variant.macros] = compiler.preprocess(self.compiled_file, flags)
        return self._preprocessed[variant.macros]

    def _compile(self, wrapper: str, variant: Variant, flags: Sequence[str]) -> str:
        source = compiler.save_text("entry.cpp", wrapper)
        try:
            return compiler.compile_source(source, [*flags, *self._list_user_flags(variant)]).path
        except BuildError as error:
            # As clang does, the vendor's compiler finds `Cast<T>(tensor)` by its arguments'
            # namespace. Before C++20, g++ does so only if some template of that name is in scope.
            name = re.match(r"'([A-Z]\w*)' was not declared in this scope", error.message)
            if name is None or not any(f"{name[1]}<" in text for text in self.texts.values()):
                raise
            declaration = f"template <struct TilerNever*> void {name[1]}();\n"
            if declaration in wrapper:
                raise
            return self._compile(declaration + wrapper, variant, flags)

    def compile_with_types(self, wrapper: str, variant: Variant) -> str:
        """An object file whose debug information describes the kernel's structs."""
        flags = [*_FLAGS, *self._list_side_macros("vector"), "-g2", "-include", STAND_INS]
        return self._compile(wrapper, variant, flags)

    def build(self, wrapper: str, variant: Variant) -> tuple[str, ...]:
        """The vector cores' library, and then the cube's if it needs one. Raises BuildError.

        `wrapper` is a source that includes the kernel, and calls it in TILER_EXPORT_ENTRY.
        """
        if (wrapper, variant) not in self._built:
            try:
                self._built[wrapper, variant] = self._build(wrapper, variant)
            except BuildError as error:
                self._built[wrapper, variant] = error
        built = self._built[wrapper, variant]
        if isinstance(built, BuildError):
            raise built
        return built

    def _build(self, wrapper: str, variant: Variant) -> tuple[str, ...]:
        libraries = []
        for core in ("vector", "cube") if variant.has_cube else ("vector",):
            flags = compiler.precompile(STAND_INS, [*_FLAGS, *self._list_side_macros(core)])
            libraries.append(compiler.link([self._compile(wrapper, variant, flags)], _LINK_FLAGS))
        return tuple(libraries)
