"""The child process that loads a kernel and lowers it: a line of JSON in, and one out."""

import importlib
import importlib.util
import inspect
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from tiler.frontends.dry_run.compiler import hash_file
from tiler.frontends.triton_file.cache import hash_variable
from tiler.frontends.triton_file.loader import NEVER_IMPORTED, Loader
from tiler.frontends.triton_file.missing import Missing, MissingError
from tiler.frontends.triton_file.records import Launch
from tiler.frontends.triton_file.statements import list_jit_functions


class _TorchGuard:
    """Stops the imports that pass the loader by, such as `importlib.import_module`'s."""

    def find_spec(self, name: str, *more: object) -> None:
        if name in NEVER_IMPORTED:
            raise MissingError(f"{name}, which tiler does not import")


class _Worker:
    """Serves the one kernel that its first request names."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._loader = Loader(request["file"], request["include"], request["globals"])
        self._kernel: Any = None
        self._variables: set[str] = set()
        self._opened: set[str] = set()
        self._is_watching = False
        sys.addaudithook(self._note_opening)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        from tiler.frontends.triton_file.loaded_kernel import KernelError, load_kernel

        try:
            if self._kernel is None:
                with self._watching():
                    self._kernel = load_kernel(self._loader, request["file"], request["kernel"])
                    if self._kernel is None:
                        tree = self._loader.open(request["file"]).tree
                        return {"kernels": [node.name for node in list_jit_functions(tree)]}
                    self._signature = self._kernel.describe()
            if "launch" in request:
                answer = self._kernel.lower(Launch(*request["launch"]), request["target"])
            else:
                answer = {"signature": self._signature._asdict()}
        except KernelError as error:
            return error.answer
        except subprocess.CalledProcessError as error:
            return {"log": (error.stderr or b"").decode(errors="replace")[:100_000]}
        files = {file: hash_file(file) for file in self._opened} | self._loader.files
        variables = {name: hash_variable(name) for name in sorted(self._variables)}
        return {**answer, "inputs": {"files": files, "variables": variables}}

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Notes the files and the variables of the environment that are read, for the cache."""
        plain, names = type(os.environ), self._variables

        def read_variable(environment: Any, name: str) -> Any:
            names.add(name)
            return plain.__getitem__(environment, name)

        os.environ.__class__ = type("Watched", (plain,), {"__getitem__": read_variable})
        self._is_watching = True
        try:
            yield
        finally:
            os.environ.__class__, self._is_watching = plain, False

    def _note_opening(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and self._is_watching and isinstance(details[0], str | os.PathLike):
            file = os.path.abspath(details[0])
            if not file.endswith((".py", ".pyc")) and not file.startswith(("/dev/", "/proc/")):
                self._opened.add(file)


def _add_newer_names() -> None:
    """Triton-Ascend 3.2.1 moved its extensions to `extra.cann`. Kernels for it load under 3.2.0."""
    prefix = "triton.language.extra"
    if importlib.util.find_spec(f"{prefix}.cann"):
        return
    language = importlib.import_module("triton.language")
    libdevice = importlib.import_module(f"{prefix}.ascend.libdevice")
    cann, extension = ModuleType(f"{prefix}.cann"), ModuleType(f"{prefix}.cann.extension")
    for module in (libdevice, language):
        vars(extension).update({n: v for n, v in vars(module).items() if not n.startswith("_")})
    vars(cann).update(__path__=[], extension=extension, libdevice=libdevice)
    vars(sys.modules[prefix])["cann"] = cann
    sys.modules.update({each.__name__: each for each in (cann, extension)})
    sys.modules[f"{prefix}.cann.libdevice"] = libdevice


def _mark_stubs() -> None:
    """On Ascend the generic libdevice's functions give None, which fails only on a later line."""
    libdevice = importlib.import_module("triton.language.extra.libdevice")
    for name, function in inspect.getmembers(libdevice, inspect.isfunction):
        if function.__module__ == libdevice.__name__ and not function.__code__.co_names:
            setattr(libdevice, name, partial(_refuse_stub, name))


def _refuse_stub(name: str, /, *args: object, **keywords: object) -> NoReturn:
    raise NotImplementedError(
        f"extra.libdevice.{name} is only a stub on Ascend, whose own is extra.cann.libdevice"
    )


def _replace_driver(target: str) -> None:
    """Files ask Triton's driver for the backend. With no device, they would take it for a CPU."""
    from triton.backends.compiler import GPUTarget
    from triton.runtime import driver

    stand_in: Any = Missing("a device")
    stand_in.get_current_target = lambda: GPUTarget("npu", target, 0)
    driver.set_active(stand_in)


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # the user's code and Triton may print
    sys.meta_path.insert(0, _TorchGuard())
    worker = None
    for line in requests:
        request = json.loads(line)
        try:
            if worker is None:
                _add_newer_names()
                _mark_stubs()
                _replace_driver(request["target"])
                worker = _Worker(request)
            answer = json.dumps(worker.answer(request))
        except (Exception, MissingError) as error:
            reason = " ".join(f"Triton failed: {type(error).__name__}: {error}".split())[:400]
            fix = "check the types and the constexprs, and that Triton-Ascend is version 3.2"
            answer = json.dumps({"reason": reason, "fix": fix, "place": None})
        print(answer, file=answers, flush=True)
