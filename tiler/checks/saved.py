"""Does what a saved plan says still follow from its tiling?"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tiler.ir.check import Breach, Check, Values
from tiler.ir.expr import Expr, as_expr
from tiler.ir.fields import leaves
from tiler.ir.given import Given
from tiler.ir.kernel import Kernel

_FIX = "save the plan again with `tiler plan FILE -o FILE`, or, if it serves several shapes, remove"


def check_saved(
    kernel: Kernel, saved: Mapping[str, Given], left_open: Iterable[str] = ()
) -> Iterator[Check]:
    """`saved` is keyed `block_dim`, `tiling_data.br` and so on."""
    if not saved:
        return
    launch = {
        "block_dim": kernel.block_dim,
        "tiling_key": kernel.tiling_key,
        "workspace_bytes": kernel.chip.system_workspace + kernel.workspace,
    }
    fields = {f"tiling_data.{field.name}": field.value for field in leaves(kernel.fields)}
    for key, given in saved.items():
        check = _check_equal(given, {**launch, **fields}.get(key), key.partition(".")[0])
        unknown = sorted(check.holds.names.intersection(left_open))
        yield _leave_undecided(check, unknown[0]) if unknown else check


def _leave_undecided(check: Check, name: str) -> Check:
    message = f"{check.subject} depends on {name}, which the tiling leaves open"
    breach = Breach(message, f"add {name} to the tiling, or remove this line")
    return replace(check, rule="unresolved", holds=as_expr(False), explain=lambda _: breach)


def _check_equal(saved: Given, value: Expr | None, key: str) -> Check:
    def explain(values: Values) -> Breach:
        truth = (
            "there is no such field" if value is None else f"the tiling gives {value.at(values)}"
        )
        return Breach(f"{saved.name} is saved as {saved.value}, but {truth}", f"{_FIX} {key}")

    holds = as_expr(False)
    if value is not None and isinstance(saved.value, int | float):
        holds = value.eq(saved.value)
    return Check("require", f"the saved {saved.name}", holds, explain, saved.place, topic="saved")
