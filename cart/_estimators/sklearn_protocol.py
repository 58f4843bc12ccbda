"""scikit-learn's parameters, tags and metadata routing, without a dependency on it."""

from functools import cache
from inspect import signature
from typing import Any, ClassVar, Self

from cart._utils.pickling import Public

UNCHANGED = "$UNCHANGED$"  # scikit-learn's marker for a request that is left as it is.
METADATA = ("sample_weight", "groups")


class SklearnEstimator(metaclass=Public):
    _estimator_type: ClassVar[str]

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        # From the signature, so that a subclass may write its own constructor.
        parameters = sorted(signature(cls).parameters.items())
        return {name: p.default for name, p in parameters if p.kind != p.VAR_KEYWORD}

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
        return {name: getattr(self, name) for name in self._defaults()}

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
        known = self._defaults()
        if unknown := parameters.keys() - known.keys():
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}. "
                f"Its parameters are {', '.join(known)}."
            )
        for name, value in parameters.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(self._defaults()[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        is_classifier = self._estimator_type == "classifier"
        return utils.Tags(
            estimator_type=self._estimator_type,
            target_tags=utils.TargetTags(required=True, multi_output=True),
            classifier_tags=utils.ClassifierTags(multi_label=True) if is_classifier else None,
            regressor_tags=None if is_classifier else utils.RegressorTags(),
            input_tags=utils.InputTags(sparse=True, allow_nan=True),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "tree_" in vars(self)

    def get_metadata_routing(self) -> Any:
        """Return the metadata that `fit` and `score` ask for, as scikit-learn's routers need.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if "_metadata_request" in vars(self):
            return get_routing_for_object(vars(self)["_metadata_request"])
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name in self._metadata_of(method):
                # `add_request` would count as the user's choice, and override the automatic one.
                getattr(request, method).requests[name] = None
                if name == "sample_weight":
                    getattr(request, method).add_auto_request(name)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say which metadata routers pass to `fit`, and return the estimator.

        Parameters
        ----------
        **aliases : bool, str or None
            For `sample_weight` or `groups`: True to pass it, False not to, or its name.

        Returns
        -------
        self
        """
        return self._request("fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Say which metadata routers pass to `score`, and return the estimator.

        Parameters
        ----------
        **aliases : bool, str or None
            As for `set_fit_request`.

        Returns
        -------
        self
        """
        return self._request("score", aliases)

    def _metadata_of(self, method: str) -> list[str]:
        return [name for name in METADATA if name in signature(getattr(self, method)).parameters]

    def _request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "Metadata routing is off. Call sklearn.set_config(enable_metadata_routing=True)."
            )
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in self._metadata_of(method):
                raise TypeError(f"{method} takes no metadata named {name!r}.")
            if alias != UNCHANGED:
                getattr(request, method).add_request(param=name, alias=alias)
        vars(self)["_metadata_request"] = request  # scikit-learn's clone copies this name.
        return self
