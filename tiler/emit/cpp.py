"""What every emitted C++ file shares."""

import re
import shlex
import textwrap

from tiler.model.operator import option_flag
from tiler.model.plan import Plan

WIDTH = 100


def comment(text: str) -> str:
    """`//` lines. Whatever the text holds, none of it can become code."""
    printable = "".join(c if c.isprintable() and c != "\\" else "?" for c in text)
    lines = textwrap.wrap(
        printable.replace("??/", "?/"), WIDTH - 3, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(f"// {line}" for line in lines)


def camel(words: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", words))


def command(plan: Plan, form: str) -> str:
    """The command that makes this file again, even after tiler's model has changed."""
    problem = plan._problem
    words = ["tiler", "emit", plan.op]
    for name, value in plan.shape.items():
        if value is not False:
            words += [option_flag(name)] if value is True else [option_flag(name), str(value)]
    words += ["--chip", problem.chip.file or problem.chip.name]
    if plan.policy != problem.operator.policies[0]:
        words += ["--policy", plan.policy]
    for name, choice in plan.tiling.items():
        words += ["--set", f"{name}={choice}"]
    return shlex.join([*words, "--as", form])
