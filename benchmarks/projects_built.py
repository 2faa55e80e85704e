"""The share of real operator projects whose host and kernel build, with no edit and no flags.

python benchmarks/projects_built.py FOLDER...

A folder counts if its op_host/ has an OpDef that names a chip before the 950 and a tiling source,
and its op_kernel/ has a source, neither of them marked as the 950's. Each is built for the first
of CHIPS that it names, at its first dtypes and its first tiling key or selected instance.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from timing import Targets

import tiler
from tiler.frontends.dry_run import compiler, sources
from tiler.frontends.dry_run.host_keys import find_instance, make_first_key
from tiler.frontends.dry_run.operator_program import OperatorProgram
from tiler.frontends.dry_run.project_file import open_project_folder
from tiler.frontends.dry_run.records import Call, Tensor, Tiling, Variant
from tiler.ir.errors import TilerError

CHIPS = {
    "ascend910b": "910b",
    "ascend910_93": "a3",
    "ascend310p": "310p",
    "ascend310b": "310b",
    "ascend910": "910a",
}
FOR_950 = re.compile(r"arch35|regbase|_apt")
OP_DEF = re.compile(r"\bOP_ADD\b|\bOpDef\b")
KEY = re.compile(r"\bTILING_KEY_IS\s*\(\s*(\d+)")


def list_older_sources(folder: Path) -> list[Path]:
    files = map(Path, sources.walk_sources(folder))
    return [file for file in files if not FOR_950.search(str(file.relative_to(folder)))]


def find_projects(root: Path) -> Iterator[tuple[Path, str]]:
    """Each folder that counts, and the chip to build it for."""
    for kernel in sorted(root.rglob("op_kernel")):
        folder = kernel.parent
        if "tests" in folder.relative_to(root).parts or not list_older_sources(kernel):
            continue
        texts = [sources.read_code(str(file)) for file in list_older_sources(folder / "op_host")]
        op_defs = "".join(filter(OP_DEF.search, texts))
        chips = [chip for soc, chip in CHIPS.items() if f'"{soc}"' in op_defs]
        if chips and any("TilingContext" in text for text in texts):
            yield folder, chips[0]


def choose_variant(program: OperatorProgram) -> Variant:
    """One that the host could ask for, found without any shapes."""
    declarations = sorted(program.host.declarations, key=lambda each: not each["of_kernel"])
    if not declarations:
        code = program.code.preprocess(program.make_variant(0, Tiling("ok")))
        first = KEY.search(code)
        return program.make_variant(0, Tiling("ok", key=int(first[1]) if first else 0))
    definition = program.host.definition
    inputs, outputs = (
        tuple(tuple(Tensor(dtype, None) for dtype in port.dtypes[:1]) for port in ports)
        for ports in (definition.inputs, definition.outputs)
    )
    call = Call(inputs, outputs, ())
    key = make_first_key(declarations[0], call)
    instance = find_instance(declarations[0], key, call)
    tiling = Tiling(
        "ok",
        key=key,
        template=instance.arguments,
        template_struct=instance.struct,
        template_kernel_type=instance.kernel_type,
    )
    return program.make_variant(0, tiling)


def build(project: tuple[Path, str]) -> str:
    """The first error, or nothing."""
    folder, chip = project
    part = "host"
    try:
        program = OperatorProgram(open_project_folder(str(folder)), tiler.load_chip(chip))
        part = "kernel"
        program.close()
        program.build(choose_variant(program))
    except TilerError as error:
        return f"{part}: {str(error)[:200]}"
    return ""


def main() -> int:
    targets = Targets()
    for root in map(Path, sys.argv[1:]):
        projects = list(find_projects(root))
        if not projects:
            sys.exit(f"{root} holds no operator project for a chip before the 950")
        errors = compiler.map_in_threads(build, projects)
        found: Counter[str] = Counter()
        built: Counter[str] = Counter()
        for (folder, chip), error in zip(projects, errors, strict=True):
            name = folder.relative_to(root)
            family = str(name).partition("/")[0]
            found[family] += 1
            built[family] += not error
            if error:
                print(f"  {name} on {chip}: {error}")
        print(", ".join(f"{family} {built[family]}/{count}" for family, count in found.items()))
        share = 100 * built.total() / len(projects)
        targets.at_least(f"{root.name}: {built.total()} of {len(projects)} build", share, 75, "%")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
