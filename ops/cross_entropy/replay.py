"""The kernel in NumPy, for `tiler verify`."""

from typing import Any

import numpy as np

from tiler import describe as d

from .kernel import FLAT, LANES, rows_per_register


def replay(run: d.Replay) -> None:
    t, alone = run.data, run.option("no_logits")
    inputs = {"sum": run.input("sum", lambda x: x + 2), "predicted": run.input("predicted")}
    sums, predicted = inputs.values()
    loss = run.output("loss", lambda rows: np.log(sums.read(rows)) - predicted.read(rows))
    tile = t.elementsNumber if alone else t.aPerLoop

    def deal(core: int) -> dict[str, Any]:
        share, part = divmod(core, t.vCores)
        start = share * t.latterRows + min(share, t.formerCoreNum) * (t.formerRows - t.latterRows)
        stop = start + (t.formerRows if share < t.formerCoreNum else t.latterRows)
        row = run.range(start, stop, tile)
        cols = min(t.vChunk, t.vLen - part * t.vChunk)
        if not alone and cols <= 0:  # the vendor's rule can leave a row's last core nothing
            row = row[:0]
        return {
            "row": row,
            "rows": np.minimum(tile, stop - row),
            "col": part * t.vChunk,
            "cols": cols,
        }

    def load(name: str, w: Any) -> Any:
        return run.buffer("ub", name).put(inputs[name].read((w.row, w.rows)), (LANES,))

    def losses(w: Any) -> None:
        values = np.log(load("sum", w)) - load("predicted", w)
        loss.write(run.buffer("ub", "loss").put(values, (LANES,)), (w.row, w.rows))

    # Of the cores that share rows, the first writes their losses.
    run.phase(
        lambda core: deal(core * t.vCores),
        lambda w: {loss: [(w.row, w.rows)]},
        losses,
        -(-run.block_dim // t.vCores),
    )
    if alone:
        return
    inputs["max"], logits = run.input("max"), run.input("logits")

    def plain(rows: d.Span, cols: d.Span) -> Any:
        shifted = logits.read(rows, cols) - inputs["max"].read(rows)[:, None]
        return np.exp(shifted) / sums.read(rows)[:, None]

    def probabilities(w: Any) -> None:
        top, rows = load("max", w)[:, None], (w.row, w.rows)
        scale = run.buffer("ub", "1/sum").put(1 / load("sum", w), (LANES,))[:, None]
        into, out_of = run.buffer("ub", "logits"), run.buffer("ub", "softmax")
        if run.option("path") != FLAT:
            for cols in run.pieces(w.col, w.cols, t.vPerLoop):
                x = into.put(logits.read(rows, cols), (LANES,))
                softmax.write(out_of.put(np.exp(x - top) * scale, (LANES,)), rows, cols)
            return
        # The last group of rows is loaded as a whole register, wherever the run ends.
        group, size = rows_per_register(d.as_expr(t.vLen)).at({}), w.rows * t.vLen
        reach = max(size, (w.rows - 1) // group * group * t.vLen + LANES)
        x = logits.read(rows, (0, t.vLen)).ravel()
        for buffer in (into, run.buffer("ub", "fp32 copy")):
            slot = buffer.take(reach)
            slot[:size] = x
            x = slot[:size]
        values = np.exp(x.reshape(w.rows, -1) - top) * scale
        softmax.write(out_of.put(values.ravel(), (LANES,)), rows, (0, t.vLen))

    softmax = run.output("softmax", plain)
    run.phase(deal, lambda w: {softmax: [(w.row, w.rows), (w.col, w.cols)]}, probabilities)
