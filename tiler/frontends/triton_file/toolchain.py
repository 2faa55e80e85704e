"""Finds Triton-Ascend and the vendor's compiler, and the compiler's name for a chip."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from typing import NamedTuple

from tiler.frontends.triton_file import cache
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

COMPILER = "bishengir-compile"
NEWEST_PYTHON = (3, 11)
"""That Triton-Ascend 3.2.0 has a build for."""
_INSTALL = "pip install '.[triton]' in tiler's checkout"
_VECTOR_FUNCTION_ARCH = 3510
"""Chips from this one on have a compiler of their own, which the usual one starts."""


class Toolchain(NamedTuple):
    compiler: str
    version: str
    """In words, for every result."""
    identity: str
    """It changes whenever the compiler or Triton does."""
    targets: list[str]
    flags: list[str]
    """Those that its help lists."""


def find_toolchain() -> Toolchain:
    """The compiler on the PATH, which is that of the user's CANN, comes before the extra's."""
    backend = _find_in_package("triton", "backends/ascend/compiler.py")
    own = shutil.which(COMPILER)
    compiler = own or _find_in_package("ascendnpuir", f"bin/{COMPILER}")
    if not backend or not compiler:
        raise InputError(_explain_absence(bool(backend)))
    compiler = os.path.abspath(compiler)
    identity = " ".join(map(_stamp, (backend, compiler)))
    key = cache.make_key("toolchain", identity)
    if (facts := cache.load(key)) is None:
        facts = _ask_compiler(compiler)
        cache.save(key, facts)
    version = f"{COMPILER} {facts['version']}" + (" from the PATH" if own else "")
    return Toolchain(compiler, version, identity, facts["targets"], facts["flags"])


def _find_in_package(package: str, path: str) -> str | None:
    """Without importing it, and past any folder of the user's that has its name."""
    spec = find_spec(package)
    folders = [os.path.join(each, package) for each in sys.path]
    if spec:
        folders[:0] = spec.submodule_search_locations or ()
    return next(filter(os.path.isfile, (os.path.join(each, path) for each in folders)), None)


def _stamp(file: str) -> str:
    status = os.stat(file)
    return f"{os.path.realpath(file)}:{status.st_size}:{status.st_mtime_ns}"


def _explain_absence(has_triton: bool) -> str:
    if has_triton:
        return (
            f"checking a Triton kernel needs {COMPILER}. Put your CANN's on the PATH, or install "
            f"the extra ascend-tiler[triton]: {_INSTALL}."
        )
    start = "checking a Triton kernel needs Triton-Ascend, from the extra ascend-tiler[triton]"
    if sys.platform != "linux":
        return f"{start}, which exists only for Linux. Run tiler there, or in a container."
    if sys.version_info[:2] > NEWEST_PYTHON:
        return (
            f"{start}, which has no build for Python {sys.version_info[0]}.{sys.version_info[1]}. "
            f"Make an environment with Python 3.10 or 3.11, and there: {_INSTALL}."
        )
    if find_spec("triton"):
        return (
            f"{start}, and the `triton` that is installed has no Ascend backend. The two share "
            f"their files, so make a new environment, and there: {_INSTALL}."
        )
    return f"{start}. Install it: {_INSTALL}."


def _ask_compiler(compiler: str) -> dict[str, object]:
    texts = []
    for option in ("--version", "--help"):
        try:
            run = subprocess.run(
                [compiler, option], stdin=subprocess.DEVNULL, capture_output=True, timeout=120
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(
                f"cannot run {compiler}: {error}. Repair it, or take it off the PATH."
            ) from None
        texts.append((run.stdout + run.stderr).decode(errors="replace"))
    version = re.search(r"\d+\.\d+[\w.+-]*", texts[0])
    return {
        "version": version[0] if version else "of no stated version",
        "targets": re.findall(r"=(Ascend[\w-]+)", texts[1]),
        "flags": re.findall(r"(?m)^\s*--([\w-]+)", texts[1]),
    }


def name_target(chip: Chip, toolchain: Toolchain) -> str:
    """A profile of the user's own goes by the chip that it extends."""
    names = [f"Ascend{name.upper()}" for name in (chip.name, *chip.aliases, *chip.bases)]
    known = {target.upper(): target for target in toolchain.targets}
    if not known and chip.split and not chip.gpu:  # its help lists none, so it is left to refuse
        return next((name for name in names if re.match(r"Ascend9\d\d.", name)), names[0])
    target = next((known[name.upper()] for name in names if name.upper() in known), None)
    if target is None:
        raise InputError(
            f"{toolchain.version} has no target for {chip.name}, so it cannot judge a Triton "
            "kernel there. Choose a 910B, A3 or 950 chip, as in: --chip 910b"
        )
    return target


def list_plan_flags(chip: Chip, toolchain: Toolchain) -> list[str]:
    """Those that make the compiler plan a Triton kernel's memory, and show the plan."""
    flags = ["--enable-hfusion-compile=true", "--enable-triton-kernel-compile=true"]
    if chip.arch >= _VECTOR_FUNCTION_ARCH:
        return [*flags, "--enable-print-memory-allocated-size"]
    flags.append("--enable-hivm-compile=true")
    if "enable-memory-display" in toolchain.flags:
        flags.append("--enable-memory-display")
    return flags
