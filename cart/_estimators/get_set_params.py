"""The part of scikit-learn's estimator protocol that deals with parameters."""

from dataclasses import make_dataclass
from functools import cache
from inspect import get_annotations, signature
from typing import Any, Self, dataclass_transform


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters[T](cls: type[T]) -> type[T]:
    """Give a class a constructor that stores its annotated attributes and those of its bases.

    The class itself must not be a dataclass. Dask identifies and copies a dataclass by its fields
    alone, so it would mistake one fitted model for another with the same parameters.
    """
    fields = {
        name: (name, annotation, getattr(cls, name))
        for base in reversed(cls.__mro__)
        for name, annotation in get_annotations(base).items()
        if name in vars(base) and not name.startswith("_")
    }
    template = make_dataclass(cls.__name__, fields.values(), kw_only=True, eq=False, repr=False)
    cls.__init__ = vars(template)["__init__"]  # type: ignore[method-assign]
    return cls


@cache
def defaults_of(kind: Any) -> dict[str, Any]:
    # From the signature, so that a subclass may write its own constructor.
    parameters = sorted(signature(kind).parameters.items())
    return {name: each.default for name, each in parameters if each.kind != each.VAR_KEYWORD}


class Parameterised:
    """An object whose constructor only stores each argument under its own name."""

    @property
    def _defaults(self) -> dict[str, Any]:
        kind: Any = type(self)
        return defaults_of(kind)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name.

        Parameters
        ----------
        deep : bool, default=True
            Accepted for scikit-learn. No parameter is itself an estimator.

        Returns
        -------
        dict
        """
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters by name, and return the estimator. `fit` checks their values.

        Parameters
        ----------
        **parameters
            Any of the constructor's.

        Returns
        -------
        self
        """
        known = self._defaults
        for name in parameters:
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(self).__name__}. "
                    f"Its parameters are {', '.join(known)}."
                )
        for name, value in parameters.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"
