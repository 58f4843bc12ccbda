"""Detects text that is really numbers or dates, which would otherwise become categories."""

import heapq
import re
import zlib
from collections import Counter
from collections.abc import Collection

from cart._input.parsing.times import MISSING_MARKERS, parse_time
from cart._input.raw import Category

SAMPLE_SIZE = 200
MIN_FRACTION = 0.8
MIN_CATEGORIES_WITH_UNIT = 32  # "10th" and "2B" are categories; hundreds like "12.5 kg" are not.
MAX_LENGTH = 64

_PLACEHOLDERS = MISSING_MARKERS | {"-", "--", "?", ".", "missing", "unknown"}
_MONEY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)?\s*"
_NUMBER = re.compile(
    rf"[(<>~=\"']*\s*[-+\u2212]?{_MONEY}[-+\u2212]?"
    r"(?:\d[\d.,'\u2019_\s]*|[.,]\d+|inf)(?:e[-+]?\d+)?"
    rf"\s*%?{_MONEY}[-)\"]?\s*(?P<unit>[^\W\d][\w/°]{{0,7}}|°\w?)?",
    re.IGNORECASE,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    rf"(?:[a-z]+,\s*)?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}[-/][01]?\d"
    rf"|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-\s]*{_MONTH}[-,\s]*\d{{2,4}}|{_MONTH}\s*\d\d?\w*,?\s*\d{{4}})"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[-+]\d\d:?(?:\d\d)?)?"
_TIME = re.compile(rf"{_DAY}(?:[t,\s]\s*{_CLOCK})?|(?:\d+ days?,? )?{_CLOCK}", re.IGNORECASE)


def describe_unparsed(categories: Collection[Category]) -> str | None:
    """Say what most of the text looks like, or return None if it looks like categories."""
    # Sampling by checksum makes the answer independent of the order of the rows.
    sample = heapq.nsmallest(SAMPLE_SIZE, map(str, categories), key=_checksum)
    texts = [text.strip() for text in sample if text.strip().lower() not in _PLACEHOLDERS]
    short = [text for text in texts if len(text) < MAX_LENGTH]
    matches = [match for text in short if (match := _NUMBER.fullmatch(text))]
    units: set[str | None] = {None}
    if matches and len(categories) >= MIN_CATEGORIES_WITH_UNIT:
        units.add(Counter(match["unit"] for match in matches).most_common(1)[0][0])
    numbers = [match.string for match in matches if match["unit"] in units]
    times = [text for text in short if _TIME.fullmatch(text)]
    for found, what in ((times, "dates or times"), (numbers, "numbers")):
        if len(found) > max(1, MIN_FRACTION * len(texts)):
            # Name a value that stands out, since it may be why a reader left the column as text.
            example, pattern = max(found), _NUMBER if found is numbers else _TIME
            conforms = parse_time if parse_time(example) else pattern.fullmatch
            odd = (str(own) for own in categories if not conforms(str(own).strip()[:MAX_LENGTH]))
            outlier = max(
                odd, key=lambda text: (text.lower() not in MISSING_MARKERS, text), default=None
            )
            aside = "" if outlier is None else f", and also {outlier!r}"
            return f"text that looks like {what}, such as {example!r}{aside}"
    return None


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
