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


class Missing:
    """It may be passed around, as in an annotation or a table. Asking for its value fails."""

    def __init__(self, reason: str, dotted: str = "") -> None:
        self.missing_because, self._dotted = reason, dotted

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        dotted = f"{self._dotted}.{name}"
        return _ON_ASCEND.get(dotted, Missing(self.missing_because, dotted))

    def _refuse(self, *args: object, **keywords: object) -> NoReturn:
        raise MissingError(self.missing_because)

    __call__ = __bool__ = __index__ = __float__ = __str__ = __iter__ = __getitem__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = __len__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __rmod__ = _refuse
    __floordiv__ = __rfloordiv__ = __truediv__ = __rtruediv__ = __neg__ = _refuse

    def __hash__(self) -> int:
        return id(self)


def make_missing_module(name: str, reason: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__getattr__"] = Missing(reason, name).__getattr__
    return module
