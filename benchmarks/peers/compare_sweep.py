"""Time cart and its peers on the sweep: python benchmarks/peers/compare_sweep.py [TEXT ...]"""

import argparse
import math
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

# Last on the path, so that the source folder does not hide the installed cart.
sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.libraries import MODULES, PEERS, can_fit, first_rows, fitter
from benchmarks.measure import fastest
from benchmarks.sweep_cases import CALLS, FITS, GRID, GRID_CASE, INTERFACES, SHAPES, VALUES, table

THREADS = 2
ROUNDS = 3  # The libraries take turns, so that other load on the machine slows them all.
LONG_SECONDS = 2  # A call as long as this is made once.
TRIAL_VALUES = 1_000_000  # Peers are first timed on a part of the table with this many values.
MAX_SLOWDOWN = 2  # A peer this many times slower than the best in that trial is dropped.


class Result(NamedTuple):
    own: float
    peer: float
    peer_name: str

    @property
    def ratio(self):
        return self.peer / self.own


def measure_in_turns(calls, seconds):
    times = dict.fromkeys(calls, math.inf)
    for _ in range(ROUNDS):
        for library, call in calls.items():
            if times[library] == math.inf or times[library] < LONG_SECONDS:
                times[library] = min(fastest(call, seconds / ROUNDS)[1], times[library])
    own, peer = times.pop("cart"), min(times, key=times.get)
    return Result(own, times[peer], peer)


def compare_fit(case, seconds):
    X, y = case.load()
    peers = [peer for peer in PEERS if can_fit(peer, case, X)]
    trial_rows = max(TRIAL_VALUES // X.shape[1], X.shape[0] // 20)
    if 2 * trial_rows < X.shape[0]:
        times = [fastest(fitter(peer, case, X, y, THREADS, trial_rows), 0.1)[1] for peer in peers]
        limit = MAX_SLOWDOWN * min(times)
        peers = [peer for peer, time in zip(peers, times, strict=True) if time < limit]
    calls = {name: fitter(name, case, X, y, THREADS) for name in ["cart", *peers]}
    return measure_in_turns(calls, seconds)


def compare_call(call, seconds):
    X, y = call.case.load()
    rows, calls = first_rows(X, call.rows), {}
    for library in ["cart", *PEERS]:
        if library == "cart" or can_fit(library, call.case, X):
            model = fitter(library, call.case, X, y, THREADS, call.training_rows)()
            if method := getattr(model, call.method, None):
                calls[library] = partial(method, rows)
    return measure_in_turns(calls, seconds / 4)


def compare_grid_search(seconds):
    from lightgbm import LGBMClassifier
    from sklearn import model_selection, tree

    import cart

    X, y = GRID_CASE.load()
    models = {
        "cart": cart.DecisionTreeClassifier(),
        "scikit-learn": tree.DecisionTreeClassifier(),
        "LightGBM": LGBMClassifier(n_estimators=1, num_leaves=1024, n_jobs=1, verbose=-1),
    }
    search = partial(model_selection.GridSearchCV, n_jobs=THREADS, param_grid=GRID)
    calls = {name: partial(search(model).fit, X, y) for name, model in models.items()}
    for call in calls.values():
        call()  # Starts the workers, and imports the library there.
    return measure_in_turns(calls, seconds)


def compare_import(seconds):
    run = partial(subprocess.check_call, cwd=tempfile.gettempdir())
    calls = {
        name: partial(run, [sys.executable, "-c", f"import {MODULES[name]}"])
        for name in ["cart", *PEERS]
    }
    return measure_in_turns(calls, seconds)


COMPARISONS = (
    {name: partial(compare_fit, case) for name, case in FITS.items()}
    | {"GridSearchCV": compare_grid_search, "import": compare_import}
    | {name: partial(compare_call, call) for name, call in CALLS.items()}
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "texts", nargs="*", metavar="TEXT", help="run only the cases whose names contain this"
    )
    parser.add_argument("--seconds", type=float, default=1, help="minimum time for each fit")
    parser.add_argument("--chart", metavar="FILE", help="draw the ratios there")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # The peers warn a lot.
    for peer in PEERS:
        fitter(peer, table(100), *table(100).load(), THREADS)()  # Imports it.
    results = {}
    for name, compare in COMPARISONS.items():
        if any(text in name for text in arguments.texts or [""]):
            result = results[name] = compare(arguments.seconds)
            print(
                f"{name:34}{result.own:10.3g} s{result.peer:10.3g} s  {result.peer_name:13}"
                f"{result.ratio:7.1f}",
                flush=True,
            )
    worst = sorted(results, key=lambda name: results[name].ratio)[:5]
    print("Worst:", "; ".join(f"{name} ({results[name].ratio:.1f})" for name in worst))
    if arguments.chart:
        from benchmarks.peers.sweep_chart import draw

        interfaces = [*INTERFACES, "GridSearchCV", "import"]
        groups = {"Shapes": SHAPES, "Values": VALUES, "Interfaces": interfaces, "Prediction": CALLS}
        draw(groups, results, arguments.chart)


if __name__ == "__main__":
    main()
