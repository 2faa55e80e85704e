"""The second phase of a product whose K is split: the vector cores add up the parts."""

from tiler import describe as d

SLICE = 4096
"""Elements of C that pass through UB at a time."""


def add_partial_sums(k: d.Builder, split_k: d.Expr, partial: d.Tensor, c: d.Tensor) -> d.Expr:
    """Gives the elements of C for each vector core."""
    split, (batch, m, n) = split_k > 1, c.shape
    parts = k.buffer("partial sum", "ub", partial.dtype, (SLICE,), 2, when=split)
    sums = k.buffer("sum", "ub", partial.dtype, (SLICE,), 2, when=split)
    cores, elements = k.kernel.block_dim * k.chip.vectors_per_core, batch * m * n
    run_length = d.where(split, d.align_up(d.ceil_div(elements, cores), 256), 0)
    run = k.tiles(elements, d.maximum(run_length, 1))
    with k.phase(run, cores=cores, when=split), k.cut(run, SLICE) as some:
        total = sums.tile()[: some.size]
        k.vector(d.Op("copy", total, 0, priced=False))
        with k.cut(split_k, 1) as share:
            part = parts.tile()[: some.size]
            k.move(partial.folded(1, 3)[share.start, some], part)
            k.vector(d.Op("add", total, total, part))
        k.vector(d.Op("cast", total, total))
        k.move(total, c.folded(3)[some])
    return run_length
