"""The errors that users see. The command line prints them without a traceback."""

import re
import traceback
from collections.abc import Iterable
from os.path import dirname


class TilerError(Exception):
    """Base of every error that tiler raises on purpose."""

    exit_status = 2

    def drop_place(self, place: str) -> str:
        """The message, without `place` if it starts with that."""
        return str(self).removeprefix(f"{place}: ")


class InputError(TilerError, ValueError):
    """Bad usage or unreadable input. The message names the place and the fix.

    The place comes first, as in `file:line: what is wrong`. Plug-ins raise it in this form too.
    """

    def locate(self, file: str) -> tuple[str, int, str]:
        """Its file, its line and the rest of the message. With no line, it is line 1 of `file`."""
        if placed := re.match(r"(.+?):(\d+): (.*)", str(self), re.DOTALL):
            return placed[1], int(placed[2]), placed[3]
        return file, 1, self.drop_place(file)


class NoTilingError(TilerError):
    """The input is sound, but no tiling passes the rules."""

    exit_status = 1


def nearest(name: object, known: Iterable[str], closeness: float = 0.5) -> str | None:
    """The known name that it may be a slip for."""
    from difflib import get_close_matches  # only failures pay for the import

    names, typed = {each.lower(): each for each in known}, str(name).lower()
    swapped = [each for each in names if sorted(each) == sorted(typed)]
    near = swapped or get_close_matches(typed[:80], names, n=1, cutoff=closeness)
    return names[near[0]] if near else None


def unknown(kind: str, name: object, known: Iterable[str], place: str = "") -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = list(dict.fromkeys(known))
    near = nearest(name, names)
    message = f"unknown {kind} {name!r}."
    if near:
        message += f" Did you mean '{near}'?"
    if names:
        shown = [*names[:40], "..."] if len(names) > 40 else names
        message += f" Choose from: {', '.join(shown)}."
    return InputError(f"{place}: {message}" if place else message)


def misused(message: str) -> InputError:
    """For a mistake in an operator's Python. Its place is the line that called into this folder."""
    frames = reversed(traceback.extract_stack())
    caller = next(each for each in frames if dirname(each.filename) != dirname(__file__))
    return InputError(f"{caller.filename}:{caller.lineno}: {message}")
