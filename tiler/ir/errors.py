"""The errors that users see. The command line prints them without a traceback."""

from collections.abc import Iterable


class TilerError(Exception):
    """Base of every error that tiler raises on purpose."""

    exit_status = 2


class InputError(TilerError, ValueError):
    """Bad usage or unreadable input. The message names the place and the fix."""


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
    hint = f" Did you mean '{near}'?" if near else ""
    choices = (
        f" Choose from: {', '.join(names[:40])}{', ...' * (len(names) > 40)}." if names else ""
    )
    return InputError(f"{place}{': ' if place else ''}unknown {kind} {name!r}.{hint}{choices}")
