"""Draws a kernel from a seed."""

import random
import re

from differential import styles
from differential.compare import ENTRY, Sample

_HOLE = re.compile(r"\$(\w)")
_DEEPEST = 3
_FIELD_TYPES = ("uint32_t", "uint32_t", "int32_t", "uint64_t", "int64_t")
_VARIABLES = ("x", "y", "box.n")


class _Filler:
    def __init__(self, rng: random.Random, name: str) -> None:
        self.rng, self.name = rng, name
        self.outside: list[str] = []
        """What the pieces so far declare outside the kernel."""

    def fill(self, piece: str, depth: int = 0) -> str:
        unique = piece.replace("@", f"_{self.name}_{len(self.outside)}")
        outside, _, inside = unique.rpartition(" ::: ")
        self.outside.append(outside)
        return _HOLE.sub(lambda hole: self._draw(hole[1], depth + 1), inside)

    def _draw(self, hole: str, depth: int) -> str:
        is_deep = depth >= _DEEPEST
        if hole in "vw":
            return self.rng.choice(_VARIABLES)
        if hole in "sz":
            kinds = ["plain", "allocating", "allocating", *([] if is_deep else styles.STATEMENTS)]
            pieces = styles.STATEMENTS[self.rng.choice(kinds)]
        elif hole in "ef":
            pieces = _list_flat(styles.NUMBERS) if is_deep else styles.NUMBERS
        elif hole == "c":
            pieces = _list_flat(styles.CONDITIONS) if is_deep else styles.CONDITIONS
        else:
            pieces = styles.LENGTHS if hole == "n" else styles.TURNS
        return self.fill(self.rng.choice(pieces), depth)


def _list_flat(pieces: list[str]) -> list[str]:
    """Those whose holes are only variables."""
    return [each for each in pieces if set(_HOLE.findall(each)) <= {"v", "w"}]


def draw_sample(seed: int) -> Sample:
    """Its code is in an entry function, in a class that one uses, or in a header's class."""
    rng, name = random.Random(seed), f"k{seed}"
    filler = _Filler(rng, name)
    code = filler.fill("$s\n" * rng.randint(1, 4) + "pipe.InitBuffer(last, $n);")
    field_type, tiling = rng.choice(_FIELD_TYPES), f"Tiling_{name}"
    text = "\n".join([*filter(None, filler.outside), f"struct Box_{name} {{ uint32_t n; }};\n"])
    if rng.random() < 0.5:
        text += f"struct {tiling} {{ {field_type} rows, tile, turns, mode; }};\n"
        start = f"GET_TILING_DATA_WITH_STRUCT({tiling}, t, tiling);"
    else:
        start = "GET_TILING_DATA(t, tiling);"
    variables = f"TPipe pipe; TBuf<> last; uint32_t x, y; Box_{name} box;"
    code = f"x = t.rows; y = t.tile; box.n = 640;\n{code}"
    form, caller = rng.choice(["function", "function", "class", "header"]), ""
    if form == "function":
        text += ENTRY.format(name=name, body=f"{start}\n{variables}\n{code}")
    else:
        parameter = f"const {tiling}& t" if tiling in text else "const Data& t"
        template = "" if tiling in text else "template <class Data> "
        method = f"{template}void Init({parameter}) {{\n{code}\n}}"
        text += f"struct Op_{name} {{\n{variables}\n{method}\n}};\n"
        entry = ENTRY.format(name=name, body=f"{start} Op_{name} op; op.Init(t);")
        text, caller = (text, entry) if form == "header" else (text + entry, "")
    values = {
        "rows": rng.choice([100, 4000, 25000, 50000]),
        "tile": rng.choice([128, 3000, 30000]),
        "turns": rng.randint(0, 4),
        "mode": rng.randint(0, 2),
        "tiling_key": rng.randint(1, 3),
    }
    withheld = rng.choice([(), (), (), (), ("mode",), ("tiling_key",)])
    return Sample(name, text, values, field_type, caller, withheld)
