"""The files that `tiler tune` saves: plans, timings and a page."""

import os
import re
import shlex
import shutil
from codecs import BOM_UTF8
from collections.abc import Iterable
from itertools import count

from tiler.emit.guard import Output, Outputs, find_input, read_start
from tiler.emit.plan_file import plan_yaml
from tiler.emit.table import add_rows, csv_text
from tiler.inputs.files import is_stream, make_folder
from tiler.inputs.table import read_csv_text
from tiler.inputs.yaml_file import SUFFIXES, parse_yaml
from tiler.ir.errors import InputError
from tiler.ir.opened import record_input
from tiler.ir.plan import Plan
from tiler.ir.words import warn
from tiler.search.tuning.settings import Settings
from tiler.search.tuning.storage import storage_file

_PROBLEM_KEYS = ("op", "chip", "shape", "cache", "reserve", "policy")


class TuneFiles:
    """Paths are tried first, so that a long study is not lost to a typing mistake."""

    def __init__(
        self,
        settings: Settings,
        plans: str | None,
        export: str | None,
        html: str | None,
        single: bool,
    ) -> None:
        self.single = single
        """Whether there is one study, and no sweep."""
        _record_scripts(settings.measure if isinstance(settings.measure, str) else "")
        self.outputs = outputs = Outputs()
        self._folder = None
        self._plan_file = None
        if plans and not (single and plans.lower().endswith(SUFFIXES)):
            self._folder = plans
            self._make_folder(plans, [storage_file(settings.storage), export, html])
        else:
            self._plan_file = outputs.claim("-o", plans)
        outputs.claim("--storage", storage_file(settings.storage), adds=True)
        self.page = outputs.claim("--html", html)
        self._export = outputs.claim("--export", export, adds=True)
        self._timings: list[dict[str, object]] = []
        if self._export:
            self._add_timings(self._export.file)

    @staticmethod
    def _make_folder(folder: str, other_outputs: list[str | None]) -> None:
        if folder.lower().endswith((*SUFFIXES, ".csv", ".json")) or os.path.isfile(folder):
            raise InputError(f"-o {folder}: name a folder, which gets a plan file for each point.")
        if os.path.realpath(folder) in map(os.path.realpath, filter(None, other_outputs)):
            raise InputError(f"{folder}: -o and another option each need a path of their own.")
        make_folder(folder)
        if not os.access(folder, os.W_OK):
            raise InputError(f"-o {folder}: cannot write in this folder. Choose another.")

    def save_timings(self, rows: Iterable[dict[str, object]]) -> None:
        if self._export is None:
            return
        self._timings += rows
        self._export.write(self._add_timings(self._export.file))

    def _add_timings(self, file: str) -> str:
        """What the file holds now, which another worker may have added to, and our timings."""
        if is_stream(file) or not os.path.isfile(file):
            return csv_text(self._timings)
        try:
            mark = "\ufeff" if read_start(file).startswith(BOM_UTF8) else ""  # Excel needs it
            return mark + add_rows(read_csv_text(file), file, self._timings)
        except InputError as error:
            raise InputError(
                f"{error} --export adds to a file that exists, so mend this one or name a new one."
            ) from None

    def save_plan(self, plan: Plan, number: int, total: int) -> None:
        if self._plan_file:
            self._plan_file.write(plan_yaml(plan, self._plan_file.file))
        elif self._folder:
            name = re.sub(r"[^\w.-]", "_", f"{number:0{len(str(total))}}-{plan.op}-{plan.chip}")
            self._save_in_folder(plan, os.path.join(self._folder, name))

    def _save_in_folder(self, plan: Plan, stem: str) -> None:
        """The user did not choose this name, so only a plan for the same problem gives way."""
        file = usual = f"{stem}.yaml"
        text = plan_yaml(plan, file)
        suffixes = count(2)
        while self.outputs.find_claim(file) or find_input(file) or _holds_other(file, text):
            file = f"{stem}-{next(suffixes)}.yaml"
        Output("-o", file).write(text)
        if file != usual:
            warn(f"kept {usual}, and saved the new plan as {file}.", label="note")


def _holds_other(file: str, plan_text: str) -> bool:
    """Whether the file exists, and is anything but a plan for the problem of `plan_text`."""
    if not os.path.lexists(file):
        return False
    new = parse_yaml(plan_text, file)
    try:
        old = parse_yaml(read_start(file).decode(errors="replace"), file)
    except InputError:
        return True
    return not isinstance(old, dict) or any(old.get(key) != new.get(key) for key in _PROBLEM_KEYS)


def _record_scripts(command: str) -> None:
    """Any word of a --measure command may name a file that it runs or reads."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # an open quote, which the shell will report
        words = []
    words += re.split(r"""[\s;&|<>()='"`]+""", command)  # also within `sh -c "..."` and `--in=...`
    for word in filter(None, words):
        path = os.path.expandvars(os.path.expanduser(word))
        module = f"{word.replace('.', os.sep)}.py"  # as in `python -m`
        for file in (path, shutil.which(path), module):
            if file and os.path.isfile(file):
                record_input(file)
