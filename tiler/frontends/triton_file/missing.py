"""Stands for what a kernel's file names, but that is not loaded: torch, above all."""

from types import ModuleType
from typing import Any, NoReturn

_ON_ASCEND: dict[str, Any] = {
    "torch.npu.is_available": lambda: True,
    "torch.cuda.is_available": lambda: False,
    "torch.xpu.is_available": lambda: False,
    "torch.version.cuda": None,
    "torch.version.hip": None,
}
"""What files ask to tell which hardware they are on."""


class MissingError(BaseException):
    """Something needed the value of a Missing.

    It is no Exception, so that the user's `except Exception` cannot turn it into a guess.
    """

    def __init__(self, reason: str, call: str = "") -> None:
        super().__init__(reason)
        self.call = call
        """The function of the user's whose result would do instead, if there is one."""


class Missing:
    """It may be passed around, as in an annotation or a table. Asking for its value fails."""

    def __init__(self, reason: str, dotted: str = "", call: str = "") -> None:
        self.missing_because, self._dotted, self.missing_call = reason, dotted, call

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        dotted = f"{self._dotted}.{name}"
        return _ON_ASCEND.get(dotted, Missing(self.missing_because, dotted, self.missing_call))

    def _refuse(self, *args: object, **keywords: object) -> NoReturn:
        raise MissingError(self.missing_because, self.missing_call)

    __call__ = __bool__ = __index__ = __float__ = __str__ = __iter__ = __getitem__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = __len__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __rmod__ = _refuse
    __floordiv__ = __rfloordiv__ = __truediv__ = __rtruediv__ = __neg__ = _refuse

    def __hash__(self) -> int:
        return id(self)

    def __instancecheck__(self, value: object) -> bool:
        """Heuristics ask `isinstance(args["x"], torch.Tensor)`, which the file's types answer."""
        if self._dotted != "torch.Tensor":
            self._refuse()
        return type(value) is Argument and value.type_name.startswith("*")


class Argument(Missing):
    """An argument of which the file gives only the type, as a heuristic sees it."""

    def __init__(self, name: str, type_name: str) -> None:
        super().__init__(f"the value of {name}")
        self.type_name = type_name

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this, so a number passes for one of Python's."""
        if self.type_name.startswith("*"):
            return Argument
        if self.type_name == "i1":
            return bool
        return int if self.type_name.startswith(("i", "u")) else float


def make_missing_module(name: str, reason: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__getattr__"] = Missing(reason, name).__getattr__
    return module
