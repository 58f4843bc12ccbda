"""The progress bar of a fit."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from cart._utils.optional_imports import import_extra

type Report = Callable[[float], object]  # Called now and then with the fraction that is done.


def progress_bar(is_shown: bool) -> AbstractContextManager[Report]:
    return _tqdm_bar() if is_shown else nullcontext(lambda fraction: None)


@contextmanager
def _tqdm_bar() -> Iterator[Report]:
    tqdm = import_extra("tqdm", "progress", "verbose=True").tqdm
    with tqdm(total=100, desc="Growing", bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda fraction: bar.update(int(100 * fraction) - bar.n)
        bar.update(100 - bar.n)
