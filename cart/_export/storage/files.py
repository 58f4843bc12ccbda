"""Saving a model as JSON, and loading it without running any code from the file."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import numpy as np

from cart._estimators.base import LEARNED, BaseTree
from cart._estimators.cross_validated import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from cart._estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from cart._export.storage.json_values import Decoder, encode
from cart._export.storage.validation import check_model, check_state
from cart._input.class_weights import read_costs
from cart._inspect.splits import fitted_tree
from cart._model.state import FORMAT_VERSION
from cart._model.validation import require
from cart._utils.checks import is_by_name

type Estimator = (
    DecisionTreeClassifier
    | DecisionTreeClassifierCV
    | DecisionTreeRegressor
    | DecisionTreeRegressorCV
)
ESTIMATORS = {kind.__name__: kind for kind in get_args(Estimator.__value__)}
BY_COLUMN = ("monotonic_cst", "categorical_features")
MAX_FILE_BYTES = 1 << 32
# What a value of the wrong type or size can raise. RuntimeError includes RecursionError.
DAMAGE_ERRORS = ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError


def save(model: BaseTree, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as versioned JSON. If that fails, an earlier file is unchanged.

    Parameters
    ----------
    model : fitted estimator
        A parameter that is code, such as a splitter given as `cv`, is saved as its `repr`.
    path : str or path

    Examples
    --------
    >>> import cart, tempfile
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cart.save(model, f"{folder}/model.json")
    """
    fitted_tree(model)
    name = next(name for name, kind in ESTIMATORS.items() if isinstance(model, kind))
    state, known = model.__getstate__(), _attributes_of(ESTIMATORS[name]())
    attributes = {key: _encode_attribute(model, key) for key in state["attributes"] if key in known}
    document = {"estimator": name, **state, "attributes": attributes, "tree": encode(state["tree"])}
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    _check_size(len(text), "Prune the model, or pickle it.")
    _write_atomically(Path(path), text)


def load(path: str | os.PathLike[str]) -> Estimator:
    """Return the model in a file that `save` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    fitted estimator

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, is over 4 GiB, or is of a newer format.

    Examples
    --------
    >>> import cart, tempfile
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cart.save(model, f"{folder}/model.json")
    ...     cart.load(f"{folder}/model.json").predict([[7]]).tolist()
    ['yes']
    """
    _check_size(Path(path).stat().st_size, "`save` cannot have written it.")
    content = Path(path).read_bytes()
    try:
        state = json.loads(content, object_hook=Decoder(len(content)))
        require(state["format"] in range(1, FORMAT_VERSION + 1), "format")
        model: Estimator = ESTIMATORS[state["estimator"]]()
        require(set(state["attributes"]) <= _attributes_of(model), "attributes")
        check_state(state["tree"])
        model.__setstate__(state)
        check_model(model)
    except DAMAGE_ERRORS as error:
        cause = f"no entry {error}" if isinstance(error, KeyError) else str(error)
        problem = f"is damaged, or is not a cart model. Save the model again. The cause: {cause}"
        if _is_newer(content):
            problem = f"has a newer format than this cart reads ({FORMAT_VERSION}). Upgrade cart."
        raise ValueError(f"The file {os.fspath(path)!r} {problem}") from error
    return model


def _check_size(n_bytes: int, remedy: str) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise ValueError(
            f"The model's file has {n_bytes:,} bytes. The limit is {MAX_FILE_BYTES:,}. {remedy}"
        )


def _is_newer(content: bytes) -> bool:
    # Parse without the Decoder, since a newer file may hold types that it does not know.
    try:
        return bool(json.loads(content)["format"] > FORMAT_VERSION)
    except DAMAGE_ERRORS:
        return False


def _attributes_of(model: BaseTree) -> set[str]:
    from_cv = ("ccp_alpha_", "cv_results_") if hasattr(model, "cv") else ()
    return {*model.get_params(), *LEARNED, *from_cv}


def _encode_attribute(model: Any, name: str) -> Any:
    value = getattr(model, name)
    try:
        return encode(_without_pandas(model, name, value))
    except TypeError as error:
        if name in LEARNED:
            message = f"{name} cannot be saved: {error}. Use text or numbers as labels."
            raise TypeError(message) from None
        return repr(value)


def _without_pandas(model: Any, name: str, value: Any) -> Any:
    """Convert a Series or DataFrame to a dict or an array that means the same to `fit`."""
    if name == "class_weight" and isinstance(value, list):
        return [_without_pandas(model, name, own) for own in value]
    if not hasattr(value, "loc"):
        is_array = hasattr(value, "__array__") and not isinstance(value, np.generic)
        return np.asarray(value) if is_array else value
    if name == "cost_matrix":
        with suppress(ValueError):
            if len(value) == len(model.classes_):
                return read_costs(value, model.classes_)
        return value.T.to_dict()
    is_by_label = name in ("priors", "class_weight") or (name in BY_COLUMN and is_by_name(value))
    return value.to_dict() if is_by_label else np.asarray(value)


def _write_atomically(path: Path, text: str) -> None:
    path = path.resolve()  # Write through a symbolic link instead of replacing it.
    temporary = path.with_name(f".cart-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("x", encoding="ascii") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
