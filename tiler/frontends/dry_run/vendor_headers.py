"""Generates a file for each of the vendor's headers that the user's code may include."""

import re
from functools import cache

from tiler.frontends.dry_run.compiler import CPP


def _expand_braces(pattern: str) -> list[str]:
    found = re.search(r"\{(.*?)\}", pattern)
    if found is None:
        return [pattern]
    start, end = pattern[: found.start()], pattern[found.end() :]
    return [path for choice in found[1].split(",") for path in _expand_braces(start + choice + end)]


@cache
def list_vendor_headers(side: str) -> dict[str, str]:
    """The text of each, by its path. `side` is `host` or `kernel`."""
    headers, text = {}, ""
    for line in (CPP / side / "header_paths.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        if line.endswith(":"):
            text = "".join(f'#include "{name}"\n' for name in line[:-1].split())
        else:
            headers.update({path: text for word in line.split() for path in _expand_braces(word)})
    return headers
