"""A tensor's `data` reaches the kernel exactly, or is refused at its line."""

import re

import numpy as np
import pytest

from tiler.frontends.dry_run.points import Formulas, Points
from tiler.frontends.dry_run.tensor_forms import TensorForm
from tiler.frontends.targets import open_any_file
from tiler.ir.errors import InputError

SQUARE = np.array([[1, 2], [3, 4]])


@pytest.fixture
def pack(write, tmp_path):
    """The bytes of four elements. An array is saved, and named by its file."""

    def run(dtype, data):
        if isinstance(data, np.ndarray):
            np.save(tmp_path / "data.npy", data)
            data = "data.npy"
        text = f"""
        chip: 910b
        launch: {{file: k.asc, kernel: k, block_dim: 1}}
        params: {{n: 3, scale: 0.5}}
        tensors: [{{name: x, dtype: {dtype}, shape: [4], data: {data}}}]
        """
        file = open_any_file(str(write(text)))
        series, numbers = Points(file).locate(0)
        formulas = Formulas(file, series, file.list_chips()[0])
        form = TensorForm(file.tensors[0], formulas)
        return form.make(formulas.evaluate(numbers))[0].data

    return run


@pytest.mark.parametrize(
    ("dtype", "data", "stored", "expected"),
    [
        ("int32", "[1k, n, -1]", "<i4", [1024, 3, -1, 1024]),
        ("int32", SQUARE.astype(">i8"), "<i4", [1, 2, 3, 4]),
        ("int32", np.asfortranarray(SQUARE * 1.0), "<i4", [1, 2, 3, 4]),
        ("int8", np.arange(1000), "i1", [0, 1, 2, 3]),
        ("int64", "[9007199254740993, 1.0]", "<i8", [2**53 + 1, 1] * 2),
        ("uint64", "[18446744073709551615, 1]", "<u8", [2**64 - 1, 1] * 2),
        ("fp32", "[scale, -inf, 25e-2, n]", "<f4", [0.5, -np.inf, 0.25, 3]),
        ("bf16", "1", "<u2", [0x3F80] * 4),
    ],
)
def test_values_fill_the_tensor(pack, dtype, data, stored, expected):
    assert np.frombuffer(pack(dtype, data), stored).tolist() == expected


@pytest.mark.parametrize(
    ("dtype", "data", "message"),
    [
        ("int32", SQUARE * 1.5, "int32 cannot hold the value 1.5"),
        ("int32", "[1, n << 70]", f"int32 cannot hold the value {3 << 70}"),
        ("uint8", "[-1]", "uint8 cannot hold the value -1"),
        ("fp16", "[1, 100000]", "fp16 cannot hold the value 100000"),
        ("fp32", SQUARE * 1j, "fp32 cannot hold the value 1j"),
        ("int32", "[]", "data is empty"),
        ("int32", "indices.bin", "one file that numpy.save wrote"),
        ("int32", "absent.npy", "No such file"),
        ("int32", np.array([1, None]), "no array as numpy.save writes them"),
        ("int32", np.array(["1"]), "no numbers"),
    ],
)
def test_values_that_would_change_are_refused(pack, dtype, data, message):
    with pytest.raises(InputError, match=rf"yaml:4: .*{re.escape(message)}"):
        pack(dtype, data)
