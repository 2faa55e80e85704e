"""What emitted code keeps to where it takes the place of one of the vendor's kernels."""

from tiler.ir.operator import DropIn
from tiler.ir.problem import Problem
from tiler.search.narrow import narrowed


def find_drop_in(problem: Problem) -> DropIn:
    """An operator that replaces nothing has its inputs in the order of its tensors."""
    if problem.operator.drop_in:
        return problem.operator.drop_in(problem)
    names = [tensor.name for tensor in problem.kernel.tensors if tensor.role == "input"]
    return DropIn({name: index for index, name in enumerate(names)})


def hold_to_vendor(problem: Problem) -> Problem:
    """The problem, less the tilings that the vendor's kernel would not follow."""
    needs = find_drop_in(problem).needs
    return narrowed(problem, "the vendor's kernel", {}, needs) if needs else problem
