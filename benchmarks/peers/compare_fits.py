"""Time cart and its peers on the main cases: python benchmarks/peers/compare_fits.py [CASE ...]"""

import argparse
import sys
from pathlib import Path

# Last on the path, so that the source folder does not hide the installed cart.
sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.cases import CASES
from benchmarks.libraries import PEERS, can_fit, fitter, training_loss
from benchmarks.measure import fastest


def measure_library(library, case, X, y, threads, seconds):
    fitter(library, case, X, y, threads, 1000)()  # Imports, and warms up.
    model, fit_time = fastest(fitter(library, case, X, y, threads), seconds)
    predictions, predict_time = fastest(lambda: model.predict(X), seconds / 5)
    return fit_time, predict_time, training_loss(predictions, y, case.classes)


def compare(name, libraries, threads, seconds):
    case = CASES[name]
    try:
        X, y = case.load()
    except NotImplementedError as reason:
        print(f"\n{name}: skipped; it {reason}")
        return
    print(f"\n{name}: {X.shape[0]:,} x {X.shape[1]}, depth {case.depth}, {threads} threads")
    print(f"{'':16}{'fit, s':>10}{'ratio':>8}{'predict, s':>12}{'ratio':>8}{'training loss':>15}")
    entries = [("cart", "cart", case, threads), ("cart, 1 thread", "cart", case, 1)]
    entries += [(peer, peer, case, threads) for peer in libraries if can_fit(peer, case, X)]
    if case.baseline is not None:
        entries.append(("cart, Gini", "cart", case._replace(options=case.baseline), threads))
    results = []
    for label, library, variant, n_threads in entries:
        results.append(measure_library(library, variant, X, y, n_threads, seconds))
        (fit, predict, loss), (cart_fit, cart_predict, _) = results[-1], results[0]
        print(
            f"{label:16}{fit:10.4g}{fit / cart_fit:8.1f}{predict:12.4g}"
            f"{predict / cart_predict:8.1f}{loss:15.6f}",
            flush=True,
        )
    if results[2:]:
        print(
            f"{min(results[2:])[0] / cart_fit:.1f} times the fastest peer; the goal is {case.goal}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=3, help="minimum time for each fit")
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        compare(name, arguments.peers, arguments.threads, arguments.seconds)


if __name__ == "__main__":
    main()
