"""scikit-learn's tags and metadata routing. It is imported only when it calls these."""

from inspect import signature
from typing import Any, ClassVar, Self

from cart._estimators.get_set_params import Parameterised

UNCHANGED = "$UNCHANGED$"  # scikit-learn's own mark.
METADATA = ("sample_weight", "groups")


class SklearnEstimator(Parameterised):
    _estimator_type: ClassVar[str]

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
                own = getattr(request, method)
                own.requests[name] = None  # `add_request` would count as the user's own choice.
                if name == "sample_weight" and hasattr(own, "add_auto_request"):  # From 1.10.
                    own.add_auto_request(name)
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
