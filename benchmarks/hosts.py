"""The compiled host function against `plan`, on shapes that it was not built from."""

import random
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from timing import Targets

import tiler
from tiler.emit import cpp
from tiler.emit.forms import emitted
from tiler.inputs.cases import list_cases
from tiler.inputs.operators import all_operators
from tiler.inputs.request import Request

SHAPES = 1000
CHIP = "910b"
COMPILE = ("g++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "-pedantic")

_DRIVER = """
#include <chrono>
#include <cstdio>
#include "host.h"
using namespace %(space)s;

int main()
{
    Platform platform{0, 0, 0, %(workspace)d};
    Shape shape{};
    while (std::scanf("%(formats)s", &platform.cubeCores, &platform.vectorCores,
                      &platform.ubBytes%(sizes)s) > 0) {
        Launch launch{};
        const auto start = std::chrono::steady_clock::now();
        const bool found = ChooseTiling(shape, platform, launch);
        const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
        std::printf("%%d %%g %%u %%lu %%lu ", found, spent.count() * 1e6, launch.blockDim,
                    launch.tilingKey, launch.workspaceBytes);
        for (size_t i = 0; i < sizeof launch.data; ++i) {
            std::printf("%%02x", reinterpret_cast<unsigned char*>(&launch.data)[i]);
        }
        %(tiling)s
        std::puts("");
    }
}
"""


class Host:
    """An emitted host function, compiled."""

    def __init__(self, request: Request, folder: Path, *flags: str, variants: int = 8) -> None:
        self.problem = problem = list_cases(request, request.one_chip(), None)[0].problem
        (folder / "host.h").write_text(str(emitted(request, "host", "plain", variants)))
        parts = {
            "space": cpp.namespace(problem, "host"),
            "workspace": problem.chip.system_workspace,
            "formats": " %ld" * (3 + len(problem.sizes)),
            "sizes": "".join(f", &shape.{name}" for name in problem.sizes),
            "tiling": "".join(
                f'std::printf(" %ld", launch.tiling.{p.name});' for p in problem.kernel.params
            ),
        }
        (folder / "main.cpp").write_text(_DRIVER % parts)
        subprocess.run([*COMPILE, *flags, "main.cpp", "-o", "host"], cwd=folder, check=True)
        self._program = folder / "host"

    def ask(self, shapes: Sequence[Mapping[str, int]], platform: Sequence[int] = ()) -> list[Any]:
        """For each shape, what it sets or None. `platform` is cube cores, vector cores and UB."""
        chip, kernel = self.problem.chip, self.problem.kernel
        platform = platform or (chip.cores, chip.vector_cores, chip.memory("ub").capacity)
        rows = ([*platform, *(shape[name] for name in self.problem.sizes)] for shape in shapes)
        text = "\n".join(" ".join(map(str, row)) for row in rows)
        answers = []
        for line in subprocess.check_output([self._program], input=text, text=True).splitlines():
            found, us, block_dim, key, workspace, data, *values = line.split()
            answer = {
                **{"us": float(us), "block_dim": int(block_dim), "key": int(key)},
                **{"workspace": int(workspace), "data": bytes.fromhex(data)},
                "tiling": {
                    p.name: p.show(int(v)) for p, v in zip(kernel.params, values, strict=True)
                },
            }
            answers.append(answer if found == "1" else None)
        return answers


def measure(op: str) -> tuple[float, list[float], float]:
    """The share of shapes with a legal answer, each one's loss, and the median time of a call."""
    operator, rng = all_operators()[op], random.Random(1)
    swept = {size.name: size for size in operator.sizes if size.is_required}
    request = Request(operator).overridden(CHIP, dict.fromkeys(swept, "16:16384"))
    drawn: list[dict[str, Any]] = [
        {n: size.round_up(int(2 ** rng.uniform(4, 14))) for n, size in swept.items()}
        for _ in range(SHAPES)
    ]
    plans = [tiler.plan(op, chip=CHIP, **shape) for shape in drawn]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        answers = Host(request, folder, "-O2").ask([plan.basis.problem.sizes for plan in plans])
        found = [(plan, answer) for plan, answer in zip(plans, answers, strict=True) if answer]
        losses = []
        for index, (plan, answer) in enumerate(found):
            saved = {"op": op, "chip": CHIP, "shape": plan.shape, "tiling": answer["tiling"]}
            (folder / f"{index}.yaml").write_text(yaml.safe_dump(saved))
            chosen = tiler.plan(op, chip=CHIP, tiling=answer["tiling"], **drawn[plans.index(plan)])
            losses.append(chosen.time_us / plan.time_us - 1)
        failing = {finding.checked for finding in tiler.check(folder, strict=True).findings}
    calls = [answer["us"] for _, answer in found]
    return (len(found) - len(failing)) / SHAPES, losses, float(np.median(calls))


def main() -> int:
    targets, ops = Targets(), sys.argv[1:] or list(all_operators())
    with ProcessPoolExecutor() as pool:
        for op, (legal, losses, us) in zip(ops, pool.map(measure, ops), strict=True):
            targets.at_least(f"{op}: legal by check", 100 * legal, 100, "%")
            targets.at_most("  mean loss against plan", 100 * float(np.mean(losses)), 5, "%")
            print(f"  worst loss {max(losses):.0%}; {us:.1f} us a call")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
