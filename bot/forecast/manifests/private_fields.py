"""The fields of a manifest that can hold a secret. To say whether one has changed would confirm a guess at it."""

from typing import Any

_PRIVATE = frozenset({"command", "args", "annotations", "httpGet", "options", "volumeAttributes", "parameters"})


def without_private(tree: Any, key: str = "") -> Any:
    """`key` is the field that holds the tree."""
    if isinstance(tree, list):
        return [without_private(item, key) for item in tree]
    if not isinstance(tree, dict):
        return tree
    private = {"value"} if key == "env" else _PRIVATE
    return {name: without_private(value, name) for name, value in tree.items() if name not in private}
