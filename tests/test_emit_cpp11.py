"""Every C++ form compiles alone, as C++11 for hosts and as C++17 for kernels.

Operators' hosts are compiled as C++11 in test_emit_host.py.
"""

import shutil
import subprocess

import pytest
from conftest import ROOT, WARNINGS
from problems import OPS

from tiler.inputs.operators import all_operators

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

WITH_TCUBE = """
    chip: 910b
    name: my
    params: {n: [16, 32]}
    buffers: [{name: x, memory: ub, dtype: fp16, shape: [n], phase: 'ends in ???/'}]
    fields:
      first: {type: u8, value: 1, help: 'ends in ???/'}
      cube: {type: TCubeTiling, fields: {baseM: n, BatchNum: 7}}
      inner: {type: Inner, fields: {again: {type: TCubeTiling, fields: {baseN: 48}}}}
"""


def compile_alone(header):
    for standard in ("c++11", "c++17"):
        flags = [f"-std={standard}", *WARNINGS, f"-I{ROOT}/tests/cann", "-fsyntax-only"]
        subprocess.run(
            ["g++", *flags, "-xc++", "-"], input=f'#include "{header}"\n', text=True, check=True
        )


@pytest.mark.parametrize("op", OPS)
def test_an_operators_forms(op, cli, tmp_path):
    operator = all_operators()[op]
    for form in ("struct", "macro", *operator.forms):
        header = tmp_path / f"{form}.h"
        shape = operator.example
        if (op, form) == ("flash-attn", "catlass"):
            shape += " --page-size 128"
        assert cli(f"emit {op} {shape} --chip 910b --as {form} -o", header).status == 0
        compile_alone(header)


@pytest.mark.parametrize("form", ["struct", "macro", "host"])
def test_a_kernel_files_forms(form, cli, write, tmp_path):
    header = tmp_path / "out.h"
    assert cli(f"emit --set n=32 --as {form}", write(WITH_TCUBE), "-o", header).status == 0
    compile_alone(header)


@pytest.mark.parametrize("standard", [11, 17])
def test_headers_meet_and_hold_their_values(standard, cli, cpp, write, tmp_path):
    forms = ("macro", "struct", "host")
    for form in forms:
        cli(f"emit --set n=32 --as {form}", write(WITH_TCUBE), "-o", tmp_path / f"{form}.h")
    cli("emit matmul --m 4k --n 2k --k 1k --chip 910b --as tcube -o", tmp_path / "tcube.h")
    statements = """
        const auto& data = my_plan::kTilingData;
        printf("%d %d %d ", data.cube.baseM, data.cube.BatchNum, data.inner.again.baseN);
        printf("%d ", matmul_tcube::kCubeTiling.Kb);
        gert::TilingContext context({24, 48, 196352, 0}, {});
        if (optiling::TilingFunc(&context) != ge::GRAPH_SUCCESS) return 1;
        printf("%d", context.GetTilingData<MyTilingData>()->cube.baseM);
        #if __cplusplus >= 201402L
        static_assert(matmul_tcube::kCubeTiling.N == 2048, "");
        static_assert(my_plan::kTilingData.cube.baseM == 32, "");
        static_assert(my_host::BuffersOf({32}, {}, {}).ubX.bytes == 64, "");
        #endif
    """
    headers = [f"{form}.h" for form in (*forms, "tcube")]
    assert cpp(headers, statements, standard) == "32 7 48 1024 32"
