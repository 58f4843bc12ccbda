"""What SQL and ONNX both need to know about a column's categories."""

from collections.abc import Hashable, Iterable

from cart._input.features import Feature


def has_text(feature: Feature) -> bool:
    return any(isinstance(category, str) for category in feature.named_categories)


def check_distinct(feature: Feature, keys: Iterable[Hashable], export: str) -> None:
    """Refuse the model if two categories have the same key, which is their form in the export."""
    first_with_key: dict[Hashable, object] = {}
    for key, category in zip(keys, feature.named_categories, strict=True):
        if key in first_with_key:
            raise ValueError(
                f"{export} cannot tell apart the categories {first_with_key[key]!r} and "
                f"{category!r} of column {feature.name!r}. Convert the column to text and refit."
            )
        first_with_key[key] = category
