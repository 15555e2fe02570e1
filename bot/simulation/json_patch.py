"""JSON Patch: written once, then applied to our own structs or given to kubectl."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from bot.model.kinds import Ref

T = TypeVar("T")
PatchOperation = dict[str, Any]
_LISTS = {"containers", "initContainers", "tolerations", "topologySpreadConstraints"}


def operation(op: str, *path: object, value: object = None) -> PatchOperation:
    pointer = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
    plain = msgspec.json.decode(msgspec.json.encode(value))
    return {"op": op, "path": pointer} | ({} if op == "remove" else {"value": plain})


def appended(path: tuple[str, ...], values: Sequence[object], *, exists: bool) -> list[PatchOperation]:
    """A patch cannot append to a list that is not there."""
    if exists:
        return [operation("add", *path, "-", value=value) for value in values]
    return [operation("add", *path, value=values)]


def patched(original: T, operations: tuple[PatchOperation, ...]) -> T:
    """Our structs leave out fields at their defaults, so a missing parent is made and a missing leaf is no error."""
    tree = msgspec.json.decode(msgspec.json.encode(original))
    for step in operations:
        *path, last = (part.replace("~1", "/").replace("~0", "~") for part in step["path"].split("/")[1:])
        parent = tree
        for part in path:
            if isinstance(parent, list):
                parent = parent[int(part)]
            else:
                parent = parent.setdefault(part, [] if part in _LISTS else {})
        if step["op"] == "remove":
            parent.pop(last, None)
        elif last == "-":
            parent.append(step["value"])
        elif step["op"] != "test":
            parent[last] = step["value"]
    return msgspec.convert(tree, type(original))


def patch_arguments(ref: Ref, operations: tuple[PatchOperation, ...]) -> tuple[str, ...]:
    patch = msgspec.json.encode(operations).decode()
    return ("patch", ref.kubectl_name, "-n", ref.namespace, "--type=json", "-p", patch)
