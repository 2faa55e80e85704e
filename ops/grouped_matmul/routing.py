"""How many rows each group has: as given, even, or skewed for comparison."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

from tiler import describe as d

MOST_SKEWED_GROUPS = 65_536


def imply_sizes(lists: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
    return {"groups": len(lists["group_rows"]), "m": sum(lists["group_rows"])}


def route_by_rank(m: int, groups: int) -> list[int]:
    """Zipf's law: each group's share of the rows is in proportion to 1 / its rank."""
    sums = list(accumulate(1 / rank for rank in range(1, groups + 1)))
    ends = [round(m * each / sums[-1]) for each in sums]
    return [end - start for start, end in pairwise([0, *ends])]


def vary(shape: d.Shape) -> list[d.Variation]:
    """A plan for given rows is also timed with even routing, and one for even routing with skew."""
    m, groups = int(shape["m"]), int(shape["groups"])
    if "group_rows" in shape:
        rows = [int(word) for word in str(shape["group_rows"]).split()]
        if max(rows) - min(rows) <= 1:
            return []
        even = {name: value for name, value in shape.items() if name != "group_rows"}
        return [d.Variation("even_us", even, "skew: with even routing")]
    if groups == 1 or m == 1 or groups > MOST_SKEWED_GROUPS:
        return []
    rows = route_by_rank(m, groups)
    words = (
        "skew: routing is taken to be even, unless --group-rows is given. With "
        f"{max(rows):,} rows in the busiest group, and the others' falling as 1 / rank"
    )
    return [d.Variation("skewed_us", {**shape, "group_rows": " ".join(map(str, rows))}, words)]
