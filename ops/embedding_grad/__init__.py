"""table[index[i]] += grad[i], as in EmbeddingDenseGrad. The table is in fp32.

A task is a run of indices and a chunk of columns. It adds every row to the table atomically, or
first merges the rows of a pass that have the same index.
"""

from tiler import describe as d

from .formula import FORMULA
from .kernel import VOCAB, describe, from_file


def read_profiled(call: d.Captured) -> d.Reading | None:
    grad, indices, table = call.input(0), call.input(1), call.outputs[0]
    if len(table.dims) != 2 or grad.elements != indices.elements * table.dims[1]:
        return None
    vocab, dim = table.dims
    shape: d.Shape = {"indices": indices.elements, "vocab": vocab, "dim": dim, "dtype": grad.dtype}
    assumed = ("indices are not recorded: they are taken to be distinct",)
    return d.Reading([shape], assumed, known_work=False)


OPERATOR = d.Operator(
    name="embedding-grad",
    summary="Gradient of an embedding table, by atomic adds",
    example="--indices 32k --vocab 150k --dim 4k --unique 6000",
    sizes=(
        d.Size("indices", "how many there are, or a .npy file of them"),
        VOCAB,
        d.Size("dim", "columns"),
        d.Size("unique", "how many indices are distinct", "indices"),
        d.Size("spread", "as many evenly used values would collide as often", "unique"),
    ),
    flags=(),
    dtypes=(d.FP16, d.BF16, d.FP32),
    describe=describe,
    formula=FORMULA,
    derive=from_file,
    profiled={"EmbeddingDenseGrad": read_profiled, "EmbeddingDenseGradV2": read_profiled},
)
