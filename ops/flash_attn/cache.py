"""Where K and V are kept: in one piece for each head, or in pages."""

from collections.abc import Sequence
from typing import Any

from tiler import describe as d

from .sizes import LARGEST_PIECE, Sizes
from .task import Task


def look_up_page(sequence: Any, page: Any, batch: Any) -> Any:
    """Stands for the block table. It deals pages to the sequences in turn, as a cache that they
    fill together does, so a copy that ran past a page's end would read another sequence's keys."""
    return page * batch + sequence


def declare_cache(
    k: d.Builder, name: str, sizes: Sizes, width: d.Expr, reuse: Sequence[d.Reuse]
) -> d.Tensor:
    """A page holds all the heads of its tokens, as vLLM's do."""
    shape: tuple[d.Expr, ...] = (sizes.batch, sizes.kv_heads, sizes.kv_seq, width)
    if sizes.page is not None:
        pages = sizes.batch * d.ceil_div(sizes.kv_seq, sizes.page)
        shape = (pages, sizes.page, sizes.kv_heads, width)
    tensor = k.tensor(name, "input", k.dtype, shape, reuse, stored=sizes.kv_seq > sizes.seq)
    if sizes.lists:
        return k.touched(
            tensor, sizes.lists.count_keys(sizes.window, sizes.unit) * sizes.kv_heads * width
        )
    if sizes.page is None and sizes.window is None:
        return tensor
    return k.touched(tensor, sizes.batch * sizes.reach * sizes.kv_heads * width)


def load_keys(
    k: d.Builder,
    sizes: Sizes,
    task: Task,
    tensor: d.Tensor,
    keys: d.Range,
    cols: d.Range | None,
    target: d.View,
) -> None:
    """Those rows of K or of V, whole if there are no `cols`. From pages, it takes a copy each."""
    if sizes.page is None:
        head = task.select_head(tensor)
        k.move(head[keys] if cols is None else head[keys, cols], target)
        return
    width, heads = tensor.shape[-1], sizes.kv_heads
    cols = (cols or d.Range(d.as_expr(0), width)).moved(task.kv_head % heads * width)
    with k.cut(keys, d.minimum(sizes.page, LARGEST_PIECE)) as piece:
        page = look_up_page(task.kv_head // heads, piece.start // sizes.page, sizes.batch)
        rows = d.Range(piece.start % sizes.page, piece.size)
        k.move(tensor.folded(1, 1, 2)[page, rows, cols], target[piece.inner])
