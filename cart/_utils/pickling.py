"""Pickles that name only `cart` itself, so that they still load after a private module moves."""

import copyreg
import sys
from abc import ABCMeta
from typing import Any


class Public(ABCMeta):
    """The metaclass of a class that pickles refer to by its name in `cart`.

    Setting its `__module__` to "cart" would do that too, but would break `inspect.getsource`.
    It extends ABCMeta so that a subclass can also inherit from abstract classes.
    """


def public_class(name: str) -> Any:
    """Pickles call this as `cart._public_class`, so that name must never change."""
    return getattr(sys.modules["cart"], name)


def _reduce_class(cls: type) -> Any:
    if getattr(sys.modules["cart"], cls.__name__, None) is cls:
        return public_class, (cls.__name__,)
    return cls.__qualname__  # A user's subclass is pickled in the usual way.


copyreg.pickle(Public, _reduce_class)
