"""One step of AdamW on x, with the moments m and v. `amsgrad` also keeps the maximum of v."""

from typing import Any

import numpy as np

from tiler import describe as d

NAMES = ("adamw", "amsgrad")
RATE, DECAY, BETA1, BETA2, EPSILON, STEP = 0.1, 0.01, 0.9, 0.999, 1e-8, 10
"""What `verify` uses."""
UPDATED = {"x": "out", "m": "new m", "v": "new v", "v max": "new v max"}
"""The output that takes the place of each input."""

Op = d.Op


def update(given: d.Inputs, some: slice) -> dict[str, Any]:
    grad = given["grad"][some]
    m = BETA1 * given["m"][some] + (1 - BETA1) * grad
    v = top = BETA2 * given["v"][some] + (1 - BETA2) * grad**2
    if "v max" in given:
        top = np.maximum(v, given["v max"][some])
    change = m / (1 - BETA1**STEP) / (np.sqrt(top / (1 - BETA2**STEP)) + EPSILON)
    x = given["x"][some] * (1 - RATE * DECAY) - RATE * change
    return {"out": x, "new m": m, "new v": v, "new v max": top}


def list_ops(old: dict[str, d.View], new: dict[str, d.View]) -> list[Op]:
    """On fp32, by the names of the inputs. The gradient's slot serves as scratch."""
    grad, m, v, top = old["grad"], new["m"], new["v"], new.get("v max", new["v"])
    return [
        Op("muls", m, old["m"], BETA1 / (1 - BETA1)),
        Op("add", m, m, grad),
        Op("muls", m, m, 1 - BETA1),
        Op("mul", grad, grad, grad),
        Op("muls", grad, grad, 1 - BETA2),
        Op("muls", v, old["v"], BETA2),
        Op("add", v, v, grad),
        *([Op("max", top, v, old["v max"])] if "v max" in old else []),
        Op("sqrt", grad, top),
        Op("muls", grad, grad, (1 - BETA2**STEP) ** -0.5),
        Op("adds", grad, grad, EPSILON),
        Op("div", grad, m, grad),
        Op("muls", grad, grad, RATE / (1 - BETA1**STEP)),
        Op("muls", new["x"], old["x"], 1 - RATE * DECAY),
        Op("sub", new["x"], new["x"], grad),
    ]
