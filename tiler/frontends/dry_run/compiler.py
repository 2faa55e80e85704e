"""Runs the system's C++ compiler, and keeps what it builds by the content of what it read."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from tiler.frontends.dry_run.child import limit_command
from tiler.frontends.dry_run.records import Place
from tiler.ir.errors import InputError, TilerError
from tiler.ir.opened import record_input

CPP = Path(__file__).parent / "cpp"
SECONDS = 300
MEMORY_BYTES = 8 << 30
USER_FLAGS = (
    *("-std=gnu++17", "-O0", "-g1", "-gdwarf-4", "-w", "-fPIC", "-fpermissive", "-Wno-narrowing"),
    *("-fno-omit-frame-pointer", "-fsigned-char", "-fsanitize=integer-divide-by-zero"),
    *("-fsanitize=bounds", f"-I{CPP}"),
)
"""For the user's code. Each division is tested, as only x86 traps on zero, and each array index."""
OWN_FLAGS = ("-std=gnu++17", "-O2", "-fPIC", "-fno-omit-frame-pointer", f"-I{CPP}")

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_ERROR = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)$", re.MULTILINE)
_MENTION = re.compile(r"^(?:In file included from |\s+from )?(/[^:\n]+):(\d+)[:,]", re.MULTILINE)
_locks: dict[str, threading.Lock] = {}
_jobs = threading.BoundedSemaphore(os.cpu_count() or 1)


class BuildError(TilerError):
    """The compiler or the linker refused the code."""

    def __init__(self, output: str) -> None:
        self.output = output
        first = _ERROR.search(output)
        lines = [line for line in output.splitlines() if line.strip()] or ["the compiler failed"]
        self.message = first[3] if first else lines[0]
        self.raised_at = Place(os.path.normpath(first[1]), int(first[2])) if first else None
        super().__init__(self.message)

    def find_user_place(self) -> Place | None:
        """Where the first error is or, if that is inside a stand-in, the line that led there."""
        if self.raised_at and not is_own(self.raised_at.file):
            return self.raised_at
        for file, line in _MENTION.findall(self.output):
            if not is_own(file):
                return Place(os.path.normpath(file), int(line))
        return None


class Built(NamedTuple):
    path: str
    read: tuple[str, ...] = ()
    """The files that the compiler read, but for the system's."""


def is_own(file: str) -> bool:
    """Whether it is a stand-in, a generated file or the system's, and so not the user's."""
    return file.startswith((str(CPP), str(find_cache()), "/usr/include/", "/usr/lib/", "<", "?"))


def find_cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("TILER_CACHE") or os.path.join(home, "tiler")).absolute()


def find_compiler() -> tuple[str, ...]:
    words = shlex.split(os.environ.get("CXX") or "c++")
    if not words or not shutil.which(words[0]):
        raise InputError(
            f"running a project needs a C++ compiler, and there is no {' '.join(words)}. "
            "Install g++ or clang, or set CXX."
        )
    return tuple(words)


@cache
def describe_compiler(compiler: tuple[str, ...]) -> str:
    run = subprocess.run([*compiler, "--version"], capture_output=True, text=True, check=False)
    return run.stdout.partition("\n")[0]


def is_clang() -> bool:
    return "clang" in describe_compiler(find_compiler())


@cache
def _hash_stand_ins(side: str) -> str:
    files = sorted([*CPP.glob("common/*.h"), *CPP.glob(f"{side}/**/*.h")])
    return _hash(f"{file}{hash_file(str(file))}" for file in files)


def _hash(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:24]


def hash_file(file: str) -> str:
    """Nothing, if there is no such file."""
    try:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:24]
    except OSError:
        return ""


def _make_key(*parts: str) -> str:
    compiler = find_compiler()
    return _hash((*compiler, describe_compiler(compiler), *parts))


@contextmanager
def placing(target: Path) -> Iterator[Path]:
    """Gives a scratch path, which becomes `target` in one step, so that runs may share a cache."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=target.parent)
    except OSError as error:
        raise InputError(
            f"cannot keep builds in {find_cache()}: {error.strerror}. Set TILER_CACHE to a folder "
            "that can be written."
        ) from None
    with scratch as folder:
        yield Path(folder, target.name)
        os.replace(Path(folder, target.name), target)


def save_text(name: str, text: str) -> str:
    """Keeps a generated file in the cache, and gives its path."""
    return os.path.join(save_folder({name: text}), name)


def save_folder(files: dict[str, str]) -> str:
    """Keeps generated files in the cache, by their relative paths, and gives their folder."""
    folder = find_cache() / "text" / _hash(part for pair in files.items() for part in pair)
    for name, text in files.items():
        if not (folder / name).exists():
            with placing(folder / name) as scratch:
                scratch.write_text(text, encoding="utf-8", errors="surrogateescape")
    return str(folder)


def _run_compiler(arguments: Sequence[str]) -> bytes:
    command = limit_command([*find_compiler(), *arguments], SECONDS, MEMORY_BYTES)
    with _jobs:
        try:
            run = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**os.environ, "LC_ALL": "C"},
                cwd=find_cache(),
                timeout=4 * SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise BuildError("the compiler did not finish") from None
    if run.returncode:
        raise BuildError(run.stderr.decode(errors="replace"))
    return run.stdout


def preprocess(source: str, flags: Sequence[str]) -> str:
    """The source's text as the compiler sees it, with its includes and without its macros."""
    text = _run_compiler(
        ["-std=gnu++17", "-w", f"-I{CPP}", *flags, "-E", "-P", "-x", "c++", source]
    )
    return text.decode(errors="replace")


def _lock(key: str) -> threading.Lock:
    return _locks.setdefault(key, threading.Lock())


def precompile(header: str, flags: Sequence[str]) -> list[str]:
    """Precompiles a header of `cpp/`. Gives the flags that put it ahead of a source file."""
    key = _make_key(header, _hash_stand_ins(header.partition("/")[0]), *flags)
    stub = Path(save_text("stand_ins.h", f'// {key}\n#include "{header}"\n'))
    target = stub.with_suffix(".h.pch" if is_clang() else ".h.gch")
    with _lock(key):
        if not target.exists():
            with placing(target) as scratch:
                _run_compiler([*flags, "-x", "c++-header", str(stub), "-o", str(scratch)])
    return [*flags, "-include", str(stub)]


def compile_source(source: str, flags: Sequence[str]) -> Built:
    """One object file. It is built again only if a file that it read has changed."""
    key = _make_key(source, *flags)
    manifest = find_cache() / "objects" / f"{key}.json"
    with _lock(key):
        read: list[str] = json.loads(manifest.read_bytes()) if manifest.exists() else []
        if not read or not _name_object(key, read).exists():
            with placing(manifest) as scratch:
                made, rule = scratch.with_suffix(".o"), scratch.with_suffix(".d")
                stop = "-ferror-limit=1" if is_clang() else "-fmax-errors=1"
                outputs = ["-MMD", "-MT", "made", "-MF", str(rule), "-o", str(made)]
                _run_compiler([*flags, stop, *outputs, "-c", "-x", "c++", source])
                read = _read_make_rule(rule)
                os.replace(made, _name_object(key, read))
                scratch.write_text(json.dumps(read))
    for file in read:
        record_input(file)
    return Built(str(_name_object(key, read)), tuple(read))


def _name_object(key: str, read: Sequence[str]) -> Path:
    """A generated file's path follows from its text, and so does that of a precompiled header."""
    hashes = [hash_file(file) for file in read if not file.startswith(str(find_cache()))]
    return find_cache() / "objects" / f"{_hash([key, *read, *hashes])}.o"


def _read_make_rule(rule: Path) -> list[str]:
    text = os.fsdecode(rule.read_bytes()).replace("\\\n", " ").removeprefix("made:")
    words = re.findall(r"(?:\\[ #]|\S)+", text)
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def link(objects: Sequence[str], flags: Sequence[str]) -> str:
    """A program or, with `-shared`, a library."""
    key = _make_key(*objects, *flags)
    target = find_cache() / "linked" / key
    with _lock(key):
        if not target.exists():
            with placing(target) as scratch:
                _run_compiler([*objects, *flags, "-o", str(scratch)])
    return str(target)


def map_in_threads(
    job: Callable[[_Item], _Result], items: Iterable[_Item], stopping: threading.Event | None = None
) -> list[_Result]:
    """For jobs that wait on a child process. The results are in order.

    `stopping` is set once no more results are wanted, as after Ctrl-C.
    """
    with ThreadPoolExecutor(os.cpu_count() or 1) as pool:
        try:
            return list(pool.map(job, items))
        finally:
            if stopping:
                stopping.set()
