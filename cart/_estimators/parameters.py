"""An estimator's constructor, generated from the parameters that its class declares."""

from dataclasses import make_dataclass
from inspect import get_annotations
from typing import dataclass_transform


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters[T](cls: type[T]) -> type[T]:
    """Give a class a constructor that stores its annotated attributes and those of its bases.

    The class itself must not be a dataclass. Dask identifies and copies a dataclass by its fields
    alone, so it would mistake one fitted model for another with the same parameters.
    """
    fields = {
        name: (name, annotation, getattr(cls, name, None))
        for base in reversed(cls.__mro__)
        for name, annotation in get_annotations(base).items()
        if not name.startswith("_")
    }
    template = make_dataclass(cls.__name__, fields.values(), kw_only=True, eq=False, repr=False)
    cls.__init__ = vars(template)["__init__"]  # type: ignore[method-assign]
    return cls
