"""Gives the compiler's verdict on launches of one kernel, from the cache where it can."""

import json
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from tiler.frontends.dry_run.child import Child, ChildEndedError, ChildSilentError
from tiler.frontends.triton_file import cache
from tiler.frontends.triton_file.compiling import compile_plan, describe_timeout
from tiler.frontends.triton_file.outcome import explain_failure
from tiler.frontends.triton_file.reader import TritonFile
from tiler.frontends.triton_file.records import (
    OPTION_FLAGS,
    Launch,
    Outcome,
    Parameter,
    Signature,
    Width,
)
from tiler.frontends.triton_file.toolchain import find_toolchain, list_plan_flags, name_target
from tiler.frontends.triton_file.values import read_value
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, unknown
from tiler.ir.opened import record_input
from tiler.ir.progress import report_progress
from tiler.ir.words import plural

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_START_WORKER = (
    "import sys; sys.path[0] = sys.argv[1]; "
    "from tiler.frontends.triton_file.worker import serve; serve()"
)
_DEFAULT_OPTIONS = {"multibuffer": True, "enable_auto_bind_sub_block": True}
_LEAST_LOADING_SECONDS = 60
_REDRAW_SECONDS = 0.25


class Judge:
    """For one kernel on one chip. Threads may share it. Close it to end its child processes."""

    def __init__(self, file: TritonFile, chip: Chip) -> None:
        self.file, self.chip = file, chip
        self.toolchain = find_toolchain()
        self.compiles = 0
        """How many launches the cache had no answer for."""
        self._target = name_target(chip, self.toolchain)
        self._kernel = {
            "target": self._target,
            "file": os.path.abspath(file.source),
            "kernel": file.name,
            "include": file.include,
            "globals": {each.name: read_value(each.value, each.label("")) for each in file.globals},
        }
        self._variables = sorted(
            (name, value) for name, value in os.environ.items() if name.startswith("TRITON_")
        )
        self._idle: list[Child] = []
        self._outcomes: dict[str, Outcome] = {}
        self._stopping = threading.Event()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def read_signature(self) -> Signature:
        key = self._make_key("signature")
        if (answer := self._load(key)) is None:
            report_progress(f"loading {self.file.name}", 0, 1)
            try:
                answer = self._ask({}, max(self.file.seconds, _LEAST_LOADING_SECONDS))
            except ChildEndedError as error:
                raise InputError(
                    f"{self.file.kernel.place}: loading {self.file.name} failed: {error}. Look at "
                    "the top-level code that it uses."
                ) from None
            self._refuse_failure(answer)
            cache.save(key, answer)
        for file, hashed in answer["inputs"]["files"].items():
            if hashed:
                record_input(file)
        signature = Signature(**answer["signature"])
        return signature._replace(
            parameters=[Parameter(*each) for each in signature.parameters],
            widths={name: Width(*each) for name, each in signature.widths.items()},
        )

    def _refuse_failure(self, answer: dict[str, Any]) -> None:
        place = self.file.kernel.place
        if "kernels" in answer:
            raise unknown(f"kernel of {self.file.source}", self.file.name, answer["kernels"], place)
        if "reason" in answer:
            if answer["place"]:
                place = f"{self.show_path(answer['place'][0])}:{answer['place'][1]}"
            raise InputError(f"{place}: {answer['reason']}. Fix: {answer['fix']}.")

    def show_path(self, file: str) -> str:
        """A path from the child process, in the manner of the one that the user gave."""
        return file if os.path.isabs(self.file.source) else os.path.relpath(file)

    def judge(self, launch: Launch) -> Outcome:
        key = self._make_key(launch)
        if key not in self._outcomes:
            kept = self._load(key)
            self._outcomes[key] = (
                Outcome.from_json(kept["outcome"]) if kept else self._compile(launch, key)
            )
        return self._outcomes[key]

    def map(
        self, label: str, job: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """Runs jobs that call `judge` on all cores, and reports their progress."""
        with ThreadPoolExecutor(os.cpu_count() or 1) as pool:
            futures = [pool.submit(job, item) for item in items]
            try:
                for done, future in enumerate(futures):
                    while not future.done():
                        text = f"{label} ({plural(self.compiles, 'compile')})"
                        report_progress(text, done, len(items))
                        wait([future], _REDRAW_SECONDS)
                    future.result()
            except BaseException:
                self._stopping.set()
                raise
        return [future.result() for future in futures]

    def _compile(self, launch: Launch, key: str) -> Outcome:
        if self._stopping.is_set():
            raise KeyboardInterrupt  # this ends a job whose result is no longer wanted
        self.compiles += 1
        try:
            answer = self._ask({"launch": launch}, self.file.seconds)
        except ChildSilentError:
            return describe_timeout(self.file.seconds)
        except ChildEndedError as error:
            fix = "check the types and the constexprs"
            return Outcome("unresolved", reason=f"Triton crashed: {error}", fix=fix)
        if "log" in answer:
            return explain_failure(answer["log"], "Triton's lowering")
        if "reason" in answer:
            place = answer["place"] and tuple(answer["place"])
            return Outcome("unresolved", reason=answer["reason"], fix=answer["fix"], place=place)
        options = _DEFAULT_OPTIONS | answer["options"]
        command = [
            self.toolchain.compiler,
            f"--target={self._target}",
            *(
                f"--{flag}={options[name]}"
                for name, flag in OPTION_FLAGS.items()
                if name in options
            ),
            *list_plan_flags(self.chip, self.toolchain),
        ]
        outcome = compile_plan(command, answer["mlir"], self.file.seconds, self._stopping)
        if outcome.verdict != "unresolved":  # the next try may get one
            cache.save(key, {"inputs": answer["inputs"], "outcome": asdict(outcome)})
        return outcome

    def _make_key(self, *parts: object) -> str:
        return cache.make_key(self.toolchain.identity, self._variables, self._kernel, *parts)

    def _load(self, key: str) -> Any:
        kept = cache.load(key)
        return kept if kept and cache.is_current(kept["inputs"]) else None

    def _ask(self, request: dict[str, object], seconds: int) -> Any:
        try:
            child = self._idle.pop()
        except IndexError:
            root = str(Path(__file__).parents[3])
            command = [sys.executable, "-c", _START_WORKER, root]
            child = Child(command, {"TRITON_DISABLE_LINE_INFO": 0})
        try:
            return child.ask(json.dumps({**self._kernel, **request}), seconds)
        finally:
            self._idle.append(child)
