import json
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")


@pytest.mark.parametrize(
    "words",
    [
        "matmul --m 300 --n 500 --k 70000 --bias --chip 910b",
        "flash-attn --seq 5000 --causal --chip 910b",
        "cross-entropy --rows 4M --vocab 3 --chip 950",
    ],
)
def test_the_header_compiles_and_holds_the_plans_values(cli, tmp_path, words):
    plan = json.loads(cli(f"plan {words} --json").out)
    assert cli(f"emit {words} --as struct -o", tmp_path / "tiling.h").status == 0
    space = plan["op"].replace("-", "_") + "_plan"
    checks = [f"static_assert({space}::kBlockDim == {plan['block_dim']});"]
    for name, value in plan["tiling_data"].items():
        checks.append(f"static_assert({space}::kTilingData.{name} == {value});")
    (tmp_path / "use.cpp").write_text("\n".join(['#include "tiling.h"', *checks]))
    command = ["g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "use.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)
