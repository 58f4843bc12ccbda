"""The part of scikit-learn's estimator protocol that deals with parameters."""

from inspect import signature
from typing import Any, ClassVar, Self


class Parameterised:
    """An object whose constructor only stores each argument under its own name."""

    _defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        parameters = sorted(signature(cls).parameters.items())
        cls._defaults = {name: parameter.default for name, parameter in parameters}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name.

        Parameters
        ----------
        deep : bool, default=True
            Accepted for scikit-learn. No parameter is itself an estimator.
        """
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters by name, and return the estimator. `fit` checks their values."""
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

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, given its locals()."""
        vars(self).update((name, value) for name, value in arguments.items() if name != "self")

    def __repr__(self) -> str:
        defaults = self._defaults
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"
