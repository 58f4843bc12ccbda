"""The report of a fit's progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cart._utils.optional_imports import import_extra

Report = Callable[[float], object]  # Is told the share done, now and then.


@contextmanager
def progress_bar() -> Iterator[Report]:
    tqdm = import_extra("tqdm", "progress", "verbose=True").tqdm
    with tqdm(total=100, desc="Growing", bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda share: bar.update(int(100 * share) - bar.n)
        bar.update(100 - bar.n)
