"""The rows that a tree is grown on, with their targets and their weights in the engine's units.

The weights are scaled by a series of steps, each chosen from a summary of the weights before it.
Summaries can be merged, so the same steps serve data in one process and data on a cluster.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import take, to_array
from cart._input.class_weights import ClassFactors, class_factors, scoring_factors
from cart._input.targets import Targets
from cart._input.weights import Weights, WeightUnit

# The heaviest weight is scaled to 2 ** this. Sums cannot overflow, and products with light weights
# have room below.
WEIGHT_EXPONENT = 800

type Floats = NDArray[np.float64]
type Ids = NDArray[np.uint32]


class Sample(NamedTuple):
    ids: Ids | None  # The rows of positive weight, or None for all rows.
    n_rows: int
    targets: Floats  # This and the weights have an entry for every row of X.
    n_classes: int  # The most that any output has.
    weights: Weights = None  # None if they are all equal.
    total_weight: float = 0
    case_weights: Weights = None  # The weights before priors and costs, which surrogates use.
    weight_unit: WeightUnit = WeightUnit()
    class_factors: ClassFactors | None = None
    scoring_factors: Sequence[Floats] = ()

    @property
    def n_outputs(self) -> int:
        return 1 if self.targets.ndim == 1 else int(self.targets.shape[1])

    def targets_of(self, ids: Ids) -> Floats:
        """Return the targets as the kernels hold them. With several outputs, those are the ids."""
        return take(self.targets, ids) if self.targets.ndim == 1 else ids.astype(np.float64)

    def copy_rows(self) -> tuple[Ids, Floats]:
        ids = np.arange(self.n_rows, dtype=np.uint32) if self.ids is None else self.ids.copy()
        is_all = self.ids is None and self.targets.ndim == 1
        return ids, to_array(self.targets, np.float64) if is_all else self.targets_of(ids)


class WeightStep(NamedTuple):
    """Multiplies the weights by 2 ** exponent, or by a factor for each class of one output."""

    name: str  # The parameter that the step comes from.
    exponent: int = 0
    output: int = 0
    factors: Floats | None = None
    n_classes: int = 0  # If this is not 0, the summary needs the weight of each class.

    def apply(self, weights: Floats, targets: Floats) -> Floats:
        if self.factors is None:
            return np.ldexp(weights, self.exponent) if self.exponent else weights
        factors = self.factors[targets.reshape(len(weights), -1)[:, self.output].astype(np.intp)]
        n_positive = np.count_nonzero(np.logical_and(weights, factors))
        with np.errstate(under="ignore"):
            factors *= weights
        if np.count_nonzero(factors) < n_positive:
            raise _too_wide(self.name)
        return factors

    def summarise(self, weights: Floats, targets: Floats) -> WeightSummary:
        labels = targets.reshape(len(weights), -1).T if self.n_classes else ()
        totals = np.array(
            [np.bincount(own.astype(np.intp), weights, self.n_classes) for own in labels]
        )
        lightest = weights.min(where=weights > 0, initial=math.inf)
        with np.errstate(over="ignore"):  # Before the first scaling, the total is not used.
            total = weights.sum()
        return WeightSummary(int(np.count_nonzero(weights)), total, lightest, weights.max(), totals)


class WeightSummary(NamedTuple):
    n_rows: int  # Those of positive weight.
    total: float
    lightest: float
    heaviest: float
    class_totals: Any


def merge_summaries(*summaries: WeightSummary) -> WeightSummary:
    n_rows, totals, lightest, heaviest, by_class = zip(*summaries, strict=True)
    total = sum(map(float, totals))
    return WeightSummary(sum(n_rows), total, min(lightest), max(heaviest), sum(by_class))


def has_class_factors(parameters: Mapping[str, Any]) -> bool:
    return any(parameters[name] is not None for name in ("class_weight", "priors", "cost_matrix"))


def weights_of_rows(weights: Weights, rows: NDArray[np.intp] | None, n_rows: int) -> Floats:
    """Return the weight of every row, counting each as often as it occurs in `rows`."""
    if rows is None:
        return np.ones(n_rows) if weights is None else weights
    counts = np.bincount(rows, minlength=n_rows).astype(np.float64)
    return counts if weights is None else counts * weights


def scale_weights(
    take_step: Callable[[WeightStep], WeightSummary],
    targets: Targets,
    parameters: Mapping[str, Any],
) -> tuple[Sample, bool]:
    """Return a sample that lacks its ids and weights, and whether those weights are all equal.

    `take_step` applies a step to the weights, wherever they are, and summarises the result.
    """
    n_classes, exponent = max(map(len, targets.classes), default=0), 0

    def rescale(step: WeightStep, n_classes: int = 0) -> WeightSummary:
        nonlocal exponent
        summary = take_step(step)
        if not summary.n_rows:
            raise ValueError(
                f"{step.name} leaves every training row a weight of zero. Make some positive."
            )
        shift = WEIGHT_EXPONENT - math.frexp(summary.heaviest)[1]
        if math.frexp(summary.lightest)[1] + shift < -WEIGHT_EXPONENT:
            raise _too_wide(step.name)
        exponent -= shift
        return take_step(WeightStep(step.name, shift, n_classes=n_classes))

    is_by_class = has_class_factors(parameters)
    summary = rescale(WeightStep("sample_weight"), n_classes if is_by_class else 0)
    factors, scoring = None, []
    if is_by_class:
        pairs = zip(summary.class_totals, targets.classes, strict=True)
        totals = [own[: len(classes)] for own, classes in pairs]
        by_output, factors = class_factors(parameters, targets.classes, totals)
        scoring = scoring_factors(by_output, factors)
        steps = [("class_weight", output, own) for output, own in enumerate(by_output)]
        if factors and (parameters["priors"] is not None or parameters["cost_matrix"] is not None):
            steps.append(("priors", 0, factors.priors * factors.costs))
        for name, output, own in steps:
            shift = math.frexp(own.max())[1]
            exponent += shift
            with np.errstate(under="ignore"):
                scaled = np.ldexp(own, -shift)
            summary = rescale(WeightStep(name, 0, output, scaled))

    are_equal, unit, total = (
        summary.lightest == summary.heaviest,
        WeightUnit(1.0, exponent),
        summary.total,
    )
    if are_equal:
        factor, shift = math.frexp(summary.heaviest)
        unit, total = WeightUnit(factor, exponent + shift), summary.n_rows
    return Sample(
        None, summary.n_rows, targets.values, n_classes, None, total, None, unit, factors, scoring
    ), are_equal


def make_sample(
    targets: Targets,
    weights: Weights,
    parameters: Mapping[str, Any],
    rows: NDArray[np.intp] | None = None,
) -> Sample:
    """Return the sample of data in this process. `rows` are sorted, and may repeat."""
    n_rows, n_classes = len(targets.values), max(map(len, targets.classes), default=0)
    if (
        weights is None
        and not has_class_factors(parameters)
        and (rows is None or np.diff(rows).all())
    ):
        ids, n_rows = (None, n_rows) if rows is None else (rows.astype(np.uint32), len(rows))
        return Sample(ids, n_rows, targets.values, n_classes, total_weight=n_rows)
    scaled, case_weights = weights_of_rows(weights, rows, n_rows), None

    def take_step(step: WeightStep) -> WeightSummary:
        nonlocal scaled, case_weights
        if step.name == "priors" and case_weights is None:
            case_weights = scaled
        scaled = step.apply(scaled, targets.values)
        return step.summarise(scaled, targets.values)

    sample, are_equal = scale_weights(take_step, targets, parameters)
    final = None if are_equal else scaled
    return sample._replace(
        ids=None if sample.n_rows == n_rows else np.flatnonzero(scaled).astype(np.uint32),
        weights=final,
        case_weights=final if case_weights is None else case_weights,
    )


def _too_wide(name: str) -> ValueError:
    return ValueError(
        f"With {name}, the weights span more than 480 orders of magnitude. Set the lightest to 0."
    )
