"""Decoded JSON or YAML, before it is converted to a struct."""

from typing import Any


def without_nulls(tree: Any) -> Any:
    """The API server takes a null for a field that was left out, where msgspec would refuse it."""
    if isinstance(tree, dict):
        return {key: without_nulls(value) for key, value in tree.items() if value is not None}
    return [without_nulls(item) for item in tree if item is not None] if isinstance(tree, list) else tree
