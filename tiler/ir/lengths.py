"""An option that is a list of lengths: whole numbers apart by spaces, or a file of them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tiler.ir.errors import InputError
from tiler.ir.given import Given, line_of
from tiler.ir.opened import record_input
from tiler.ir.sizes import parse_size

MOST_LENGTHS = 65_536
_MOST_FILE_BYTES = 1 << 20
_LARGEST_TOTAL = (1 << 31) - 1
_SEPARATORS = re.compile(r"""[\s,;\uff0c\[\]"']+""")
_STARTS_WITH_SIZE = re.compile(r"\s*[-+]?\d[\d._]*[a-zA-Z]{0,3}(\s|$)")
_SPOILT = re.compile(r"nan|inf(inity)?|n/?a|null|#[a-z/0]+[!?]|#n/a|\w+\.? \d+", re.IGNORECASE)
"""A line that stands where a length should, and so is no header or comment."""
_GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")


def join_lengths(given: Given) -> Given:
    """A list in a file or in Python is one value of this option, and no sweep."""
    value = given.value
    if isinstance(value, str | int | os.PathLike) or not isinstance(value, Iterable):
        return given
    if not all(str(each).strip().isdecimal() for each in value):
        return given
    return given._replace(value=" ".join(map(str, value)))


def parse_lengths(value: object, place: str) -> str:
    """Gives its usual spelling, which is empty for none."""
    text = str(value).strip()
    if not text:
        return ""
    if _STARTS_WITH_SIZE.match(text):
        words = [(word, place) for word in text.split()]
    else:
        folder = os.path.dirname(line_of(place.rpartition(": ")[0])[0])
        words = _read_words(os.path.join(folder, text), place)
    if len(words) > MOST_LENGTHS:
        raise InputError(f"{place} has more than the limit of {MOST_LENGTHS:,} lengths.")
    lengths = [parse_size(word, where) for word, where in words]
    if min(lengths, default=0) < 0 or not 0 < sum(lengths) <= _LARGEST_TOTAL:
        raise InputError(
            f"{place}: no length may be negative, and they must add up to between 1 and "
            f"{_LARGEST_TOTAL:,}."
        )
    return " ".join(map(str, lengths))


def _read_words(file: str, place: str) -> list[tuple[str, str]]:
    """Each with its place. Lines above the first number are a title or a header."""
    record_input(file)
    try:
        if os.path.getsize(file) > _MOST_FILE_BYTES:
            raise InputError(f"{file}: a file of lengths may have at most 1 MiB.")
        lines = Path(file).read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(
            f"{place}: cannot read {file} ({error.strerror}). Give a file of lengths, or numbers "
            'apart by spaces, as in "512 80 4k".'
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: this is no UTF-8 text. Save it as UTF-8.") from None
    words: list[tuple[str, str]] = []
    for number, line in enumerate(lines, 1):
        if number > 1 and _SPOILT.fullmatch(line.strip(' "')):
            raise InputError(f"{file}:{number}: {line.strip()} is no length. Mend or remove it.")
        cells = list(filter(None, _SEPARATORS.split(line.partition("#")[0])))
        if not words and cells and not cells[0].lstrip("+-")[:1].isdecimal():
            if len(re.findall(r"[^,;\t]*\w[^,;\t]*", line)) > 1:
                raise InputError(
                    f"{file}:{number}: this has several columns. Keep only the lengths."
                )
            continue
        if len(lines) > 1 and _GROUPED_DIGITS.fullmatch(line.strip().strip('"')):
            raise InputError(
                f"{file}:{number}: {line.strip()} may be one length or several. Remove the comma."
            )
        words += [(cell, f"{file}:{number}: a length") for cell in cells]
    if not words:
        raise InputError(f"{file}: it has no lengths. Write one on each line.")
    return words
