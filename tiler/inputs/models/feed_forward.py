"""The blocks that work on each token alone: a dense one, or a mixture of experts."""

from dataclasses import dataclass

from tiler.inputs.models.forward import Forward
from tiler.ir.errors import InputError


@dataclass(frozen=True)
class Dense:
    width: int
    is_gated: bool
    function: str
    """The nearest of elementwise's, for a block with no gate."""

    @property
    def title(self) -> str:
        return f"{'gated ' * self.is_gated}feed-forward: {self.width:,} wide"

    def name_first(self) -> str:
        return "gate_up" if self.is_gated else "up"

    def add_to(self, forward: Forward, part: str = "mlp") -> None:
        prefix = "" if part == "mlp" else f"{part}_"
        mine = forward.serving.share("the feed-forward width", self.width)
        forward.project(
            prefix + self.name_first(), mine * (1 + self.is_gated), forward.hidden, part
        )
        self.activate(forward, prefix, forward.serving.rows, mine)
        forward.project(f"{prefix}down", forward.hidden, mine, part)

    def activate(self, forward: Forward, prefix: str, rows: int, width: int) -> None:
        """Any gated activation is planned as SwiGLU, which moves the same bytes."""
        if self.is_gated:
            forward.launch(f"{prefix}activation", "swiglu", rows=rows, cols=2 * width)
        else:
            forward.map_elements(f"{prefix}activation", self.function, rows * width)


@dataclass(frozen=True)
class Experts:
    count: int
    active: int
    each: Dense
    shared: Dense | None = None
    latent: int = 0
    """The width that tokens are narrowed to before the experts, if they are."""

    @property
    def title(self) -> str:
        shared = f", and {self.shared.width:,} shared" if self.shared else ""
        return f"experts: {self.active} of {self.count}, {self.each.width:,} wide{shared}"

    def add_to(self, forward: Forward) -> None:
        """Tokens are taken to spread evenly over the experts."""
        serving, each, outer = forward.serving, self.each, self.latent or forward.hidden
        tp, ep = serving.tp, serving.ep
        if self.count % ep:
            raise InputError(f"--ep {ep} does not divide the {self.count:,} experts.")
        if max(tp, ep) % min(tp, ep):
            raise InputError(f"one of --tp {tp} and --ep {ep} must be a multiple of the other.")
        pieces = max(tp // ep, 1)
        if each.width % pieces:
            raise InputError(
                f"--tp {tp} does not divide the {each.width:,} of an expert's width. Add --ep {tp}."
            )
        if ep > tp:
            forward.remarks[
                f"{ep // tp} groups of devices share the experts, each with such a batch"
            ] = None
        groups, width = self.count // ep, each.width // pieces
        rows = -(-serving.rows * self.active // min(ep, tp))
        forward.project("router", self.count, forward.hidden)
        forward.leave_out("routing")
        if self.latent:
            forward.project("latent_down", self.latent, forward.hidden, "mlp")
        first = f"expert_{each.name_first()}"
        forward.project_experts(first, width * (1 + each.is_gated), outer, groups, rows)
        each.activate(forward, "expert_", rows, width)
        forward.project_experts("expert_down", outer, width, groups, rows)
        if self.latent:
            forward.project("latent_up", forward.hidden, self.latent, "mlp")
        if self.shared:
            self.shared.add_to(forward, "shared")
