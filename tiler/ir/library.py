"""What an operator says about a library that has its kernel, for `tiler emit`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tiler.ir.expr import Expr, Value


class Header(NamedTuple):
    """What goes in a C++ header. tiler adds the guard, the namespace and the plan's notes."""

    about: Sequence[str]
    """The paragraphs of the comment on top."""
    blocks: Sequence[Sequence[tuple[str, str]]] = ()
    """Groups of lines. Each line is code and a remark, which may be empty."""
    asserts: Mapping[str, str] = {}
    """Conditions in C++, each with the message for when it fails."""
    includes: str = ""


class LibraryForm(NamedTuple):
    """The tilings that a library's kernel can follow, and how to write one down for it."""

    library: str
    """Its name in messages."""
    choices: Mapping[str, Sequence[Value]]
    """The only values to try for some parameters."""
    needs: Mapping[str, Expr]
    """Conditions on the shape and the tiling, each under the words that ask for it."""
    write: Callable[[Mapping[str, int]], Header]
    """Takes the sizes and the chosen tiling."""
    cube_tiling: Mapping[str, Expr] = {}
    """A TCubeTiling's fields, less those that are 0. tiler checks it and writes it out."""
    transposed: tuple[bool, bool] = (False, False)
    """Whether A and B are, for checking `cube_tiling`."""
