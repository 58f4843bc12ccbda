"""Refuses text that is really numbers or dates, which would otherwise become levels."""

import re
from collections import Counter

from cart._input.raw import Category

SAMPLED_LEVELS = 200
MIN_SHARE = 0.8
MIN_LEVELS_WITH_UNIT = 32  # "10th" and "2B" are fair levels; hundreds of "12.5 kg" are not.

_GAPS = {"", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "none", "null", "missing", "unknown"}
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


def refuse_unparsed(levels: list[Category], title: str) -> None:
    """`levels` are sorted, so that the answer does not depend on the order of the rows."""
    texts = [str(level).strip() for level in levels[:: len(levels) // SAMPLED_LEVELS + 1]]
    texts = [text for text in texts if text.lower() not in _GAPS]
    times = [text for text in texts if len(text) < 64 and _TIME.fullmatch(text)]
    matches = [match for text in texts if len(text) < 64 and (match := _NUMBER.fullmatch(text))]
    units: set[str | None] = {None}
    if matches and len(levels) >= MIN_LEVELS_WITH_UNIT:
        units.add(Counter(match["unit"] for match in matches).most_common(1)[0][0])
    numbers = [match.string for match in matches if match["unit"] in units]
    for found, what in ((times, "dates or times"), (numbers, "numbers")):
        if len(found) > max(1, MIN_SHARE * len(texts)):
            pattern = _NUMBER if found is numbers else _TIME
            odd = [
                level
                for level in levels[-SAMPLED_LEVELS:] + levels[:SAMPLED_LEVELS]
                if isinstance(level, str) and not pattern.fullmatch(level.strip()[:64])
            ]
            aside = f", and also {odd[0]!r}" if odd else ""
            raise ValueError(
                f"{title} holds text that looks like {what}, such as {found[-1]!r}{aside}. "
                f"Convert it to {what}, or list it in categorical_features if these are labels."
            )
