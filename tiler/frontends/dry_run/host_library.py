"""Builds the library of a project's host code, and the runner that loads it."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from copy import copy
from typing import Any

from tiler.frontends.dry_run import compiler, sources
from tiler.frontends.dry_run.child import Child, ChildEndedError
from tiler.frontends.dry_run.compiler import BuildError, Built
from tiler.frontends.dry_run.mirror import Mirror
from tiler.frontends.dry_run.records import Project
from tiler.frontends.dry_run.vendor_headers import list_vendor_headers
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

ANSWER_SECONDS = 60
_HOST = compiler.CPP / "host"
_FLAGS = (*compiler.USER_FLAGS, "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections")
"""With `--gc-sections`, code that nothing can reach needs no definitions."""
_LINK_FLAGS = ("-shared", "-Wl,--gc-sections", "-Wl,-z,lazy")
_MOST_CANDIDATES = 4
_VTABLE_SLOTS = 256


def build_runner() -> str:
    """All of its sources make one file, which compiles in a fraction of the time."""
    files = [*sorted(_HOST.glob("*.cpp")), *sorted((compiler.CPP / "common").glob("*.cpp"))]
    text = "".join(f'#include "{file.relative_to(compiler.CPP)}"\n' for file in files)
    source = compiler.save_text("host_runner.cpp", text)
    built = compiler.compile_source(source, (*compiler.OWN_FLAGS, "-O0"))
    return compiler.link([built.path], ("-rdynamic", "-ldl"))


def _run_binutils(name: str, *arguments: str) -> list[str]:
    tool = shutil.which(name)
    if tool is None:
        raise InputError(f"linking a project's host needs {name}. Install binutils.")
    run = subprocess.run([tool, *arguments], capture_output=True, text=True, check=True)
    return run.stdout.splitlines()


def _list_symbols(binary: str, *options: str) -> list[str]:
    """Weak references, which may stay undefined, are left out."""
    rows = [line.split() for line in _run_binutils("nm", "-P", *options, binary)]
    return [row[0].partition("@")[0] for row in rows if row[1] not in ("w", "v")]


def demangle(symbols: Sequence[str]) -> list[str]:
    return _run_binutils("c++filt", *symbols) if symbols else []


def _match_definition(name: str) -> re.Pattern[str]:
    """What the definition of a function, a variable or a class's vtable looks like in a source."""
    bare = re.sub(r"\[abi:\w+\]|<.*>", "", name.partition("(")[0])
    last = re.escape(bare.split()[-1].rpartition("::")[2])
    if name.startswith(("vtable for", "typeinfo for", "VTT for")):
        return re.compile(rf"{last}::")
    if "(" not in name:
        return re.compile(rf"{last}\b[^;(){{}}]*(?:[={{;]|\()")
    return re.compile(rf"{last}\s*\([^;{{}}]*\)[^;{{}}]*\{{")


class HostLibrary:
    """The objects of one host so far. More are added as they turn out to be needed."""

    def __init__(self, project: Project, chip: Chip) -> None:
        self._project, self._chip = project, chip
        folders = sources.list_include_folders(project)
        folders.append(compiler.save_folder(list_vendor_headers("host")))
        self._flags = [f"-I{folder}" for folder in folders]
        self._flags += [f"-D{definition}" for definition in project.define]
        self._objects: dict[str, Built] = {}
        self._searched: set[str] = set()
        self._code: dict[str, str] = {}
        self.failures: dict[str, BuildError] = {}
        """Of the files that were tried and left out."""
        self.runner = ""
        self.path = ""
        self.opens_libraries = False
        """Whether it calls `dlopen`, as some hosts do to reach the vendor's closed tilers."""

    @property
    def read(self) -> tuple[str, ...]:
        """The user's files that were compiled or included."""
        files = (os.path.normpath(file) for built in self._objects.values() for file in built.read)
        return tuple(dict.fromkeys(file for file in files if not compiler.is_own(file)))

    def _compile(self, source: str) -> Built:
        flags = compiler.precompile("host/stand_ins.h", _FLAGS)
        return compiler.compile_source(source, [*flags, *self._flags])

    def _try_to_compile(self, source: str) -> Built | None:
        try:
            return self._compile(source)
        except BuildError as error:
            self.failures[source] = error
            return None

    def add(self, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
        """Raises BuildError if a needed file does not compile."""
        files = [file for file in (*needed, *optional) if file not in self._objects]

        def build(file: str | None) -> Built | None:
            if file is None:
                self.runner = self.runner or build_runner()
                return None
            return self._try_to_compile(file)

        _, *results = compiler.map_in_threads(build, [None, *files])
        for file, built in zip(files, results, strict=True):
            if built:
                self._objects[file] = built
            elif file in needed:
                raise self.failures[file]

    def link(self, *, search: bool = True) -> None:
        """Adds the nearby files that define what is missing. What stays missing fails if called."""
        while True:
            # Of two functions that are registered for one operator, the later counts.
            files = sorted(self._objects, key=lambda file: sources.is_for_chip(file, self._chip))
            objects = [self._objects[file].path for file in files]
            self.path = compiler.link(objects, _LINK_FLAGS)
            missing = self._list_missing()
            new = [symbol for symbol in missing if symbol not in self._searched]
            self._searched.update(new)
            if not (search and self._add_definitions(new, self._list_nearby())):
                break
        if missing:
            stubs = compiler.save_text("missing.cpp", _write_stubs(missing))
            objects.append(compiler.compile_source(stubs, compiler.USER_FLAGS).path)
            self.path = compiler.link(objects, _LINK_FLAGS)

    def edit(self, texts: Mapping[str, str]) -> "HostLibrary":
        """A copy in which these files have these texts. Raises BuildError."""
        mirror = Mirror(self._project, self.read, texts)
        edited = copy(self)
        edited._objects = dict(self._objects)
        edited._flags = [*(f"-I{folder}" for folder in mirror.project.include), *self._flags]
        for source, built in self._objects.items():
            if not texts.keys().isdisjoint(map(os.path.normpath, built.read)):
                edited._objects[source] = edited._compile(mirror.redirect(source))
        edited.link(search=False)
        return edited

    def supply(self, symbol: str) -> bool:
        """Looks further for a function that was called: in other chips' files, and everywhere."""
        nearby = sources.list_nearby_sources(self._project, self.read)
        root = sources.find_root(self._project.folder)
        found = self._add_definitions([symbol], nearby) or self._add_definitions(
            [symbol], (file for file in sources.walk_sources(root) if "/op_host/" in file)
        )
        if found:
            self.link()
        return found

    def explain_missing(self, symbol: str) -> BuildError | None:
        """The error in a file that seems to define it."""
        pattern = _match_definition(demangle([symbol])[0])
        failed = (file for file in self.failures if pattern.search(self._read_code(file)))
        return self.failures.get(next(failed, ""))

    def describe(self, platform: Sequence[str]) -> Any:
        """What the library registers as it loads. See `cpp/host/main.cpp`."""
        answer = self._ask("describe", platform)
        if "error" not in answer:
            return answer
        if not answer["missing"]:
            undefined = re.search(r"undefined symbol: (\w+)", answer["error"])
            if undefined is None:
                raise BuildError(answer["error"])
            answer["missing"] = undefined[1]
        if self.supply(answer["missing"]):
            return self.describe(platform)
        name = demangle([answer["missing"]])[0]
        raise self.explain_missing(answer["missing"]) or BuildError(
            f"the host needs {name} as it starts, and nothing defines it"
        )

    def _ask(self, line: str, platform: Sequence[str] = ()) -> Any:
        with closing(Child([self.runner, self.path, "", *platform])) as child:
            try:
                return child.ask(line, ANSWER_SECONDS)
            except ChildEndedError as error:
                raise BuildError(f"the host does not start: {error}") from None

    def _list_missing(self) -> list[str]:
        undefined = _list_symbols(self.path, "-D", "--undefined-only")
        self.opens_libraries = "dlopen" in undefined
        return list(self._ask(" ".join(["lacks", *undefined])))

    def _list_nearby(self) -> Iterable[str]:
        for file in sources.list_nearby_sources(self._project, self.read):
            if not sources.is_for_other_chip(file, self._chip):
                yield file

    def _read_code(self, file: str) -> str:
        if file not in self._code:
            self._code[file] = sources.read_code(file)
        return self._code[file]

    def _add_definitions(self, symbols: Sequence[str], files: Iterable[str]) -> bool:
        """Whether any of the files defines one of the symbols. Those that do are added."""
        names = [name for name in demangle(symbols) if not name.startswith("gert::")]
        if not names:
            return False
        unused = [file for file in files if file not in self._objects and file not in self.failures]
        candidates: list[str] = []
        for name in names:
            pattern = _match_definition(name)
            scopes = re.findall(r"(\w+)::", name.partition("(")[0])
            likely = [
                file
                for file in unused
                if all(scope in self._read_code(file) for scope in scopes[-1:])
                and pattern.search(self._read_code(file))
            ]
            candidates += [file for file in likely[:_MOST_CANDIDATES] if file not in candidates]
        wanted = set(symbols)
        results = compiler.map_in_threads(self._try_to_compile, candidates)
        for file, built in zip(candidates, results, strict=True):
            defined = set(_list_symbols(built.path, "-g", "--defined-only")) if built else set()
            if built and wanted & defined:
                self._objects[file] = built
                wanted -= defined
        return len(wanted) < len(symbols)


def _write_stubs(symbols: Sequence[str]) -> str:
    """Functions and vtables that report a call. A missing variable is left to fail the load."""
    lines = ["namespace tiler { void CallMissing(const char*); }"]
    for number, (symbol, name) in enumerate(zip(symbols, demangle(symbols), strict=True)):
        body = f'{{ tiler::CallMissing("{symbol}"); }}'
        if symbol.startswith(("_ZTV", "_ZTI")):
            slots = ", ".join([f"Stub{number}"] * _VTABLE_SLOTS)
            lines.append(f"static void Stub{number}() {body}")
            lines.append(f'void (*table{number}[])() asm("{symbol}") = {{{slots}}};')
        elif "(" in name or name == symbol:
            lines.append(f'void Stub{number}() asm("{symbol}");')
            lines.append(f"void Stub{number}() {body}")
    return "\n".join(lines) + "\n"
