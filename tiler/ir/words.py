"""The pieces of messages that every folder needs: times, counts and warnings."""

import sys


def warn(text: str, label: str = "warning") -> None:
    """On standard error, so that JSON and CSV on standard output stay whole."""
    print(printable(f"{label}: {text}"), file=sys.stderr)


def printable(text: str) -> str:
    """A user's text on one line, with nothing that a terminal would act on."""
    return "".join(char if char.isprintable() else " " for char in text)


def duration(us: float) -> str:
    unit, scale = ("s", 1e6) if us >= 1e6 else ("ms", 1e3) if us >= 1e3 else ("us", 1)
    return f"{figure(us / scale)} {unit}"


def figure(value: float) -> str:
    """To three digits or so, and never in exponent form."""
    if 0 < value < 0.01:
        return "< 0.01"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
