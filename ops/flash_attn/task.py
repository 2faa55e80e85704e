"""What one task is given: some rows of a head or of a pack of heads, and a range of keys."""

from collections.abc import Callable
from dataclasses import dataclass

from tiler import describe as d

from .sizes import Sizes
from .work import Work


@dataclass(frozen=True)
class Task:
    first_query: d.Expr
    """Counted through the heads of its pack."""
    rows: d.Range
    """Among the rows of all heads."""
    mine: d.Range
    """Those of the vector core that runs a step."""
    kv_head: d.Expr
    """Numbered over the whole batch."""
    keys: d.Range
    seq: d.Expr
    lead: d.Expr
    """Its sequence's queries, and how many keys come before the first one's own."""

    def select_head(self, tensor: d.Tensor) -> d.View:
        """Its key head of K, of V, or of a tensor like them."""
        return tensor.folded(2, 1, 1)[self.kv_head]


def make_task(
    k: d.Builder,
    sizes: Sizes,
    work: Work,
    group: d.Expr,
    block: d.Axis,
    share: d.Range | None = None,
) -> Task:
    """`group` numbers its head, or its pack of heads, over the whole batch. Without a `share` of
    the keys, it takes all that its rows can see."""
    rows = block.range.moved(group * sizes.seq * work.pack)
    kv_head = group * work.pack // d.maximum(sizes.heads // sizes.kv_heads, 1)
    end = sizes.kv_seq
    if block.growing:
        end = d.minimum(end, block.offset + block.size + sizes.lead)
    # The rows of a pack start again with each head, so its first query may be any.
    first = sizes.find_first_key(d.where(work.pack.eq(1), block.offset, 0))
    keys = d.Range(first, end - first) if share is None else share.moved(sizes.first_key)
    return Task(block.offset, rows, k.lane_share(rows), kv_head, keys, sizes.seq, sizes.lead)


def make_listed_task(
    k: d.Builder,
    sizes: Sizes,
    work: Work,
    group: d.Expr,
    axis: d.Axis,
    column: Callable[[str], d.Expr],
) -> Task:
    """Of a batch with lists. `group` numbers its pack of heads within the sequence."""
    queries, first_head = column("queries"), group * work.pack
    before = sizes.heads * column("queries_before") + first_head * queries
    # `column`, since the axis's pieces do not lie end to end as its own range would claim.
    rows = d.Range(before + column("offset"), axis.size)
    head = first_head // d.maximum(sizes.heads // sizes.kv_heads, 1)
    kv_head = column("sequence") * sizes.kv_heads + head
    keys = d.Range(column("first_key"), column("keys"))
    return Task(column("offset"), rows, k.lane_share(rows), kv_head, keys, queries, column("lead"))
