"""The three-way merge of `kubectl apply`: the manifest, the live object, and the manifest that was applied before."""

import json
from collections import Counter
from typing import Any

from bot.forecast.manifests.documents import Tree, mapping
from bot.model.json_tree import without_nulls

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# The lists that are merged item by item, and the field that tells their items apart. Any other is replaced whole.
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    **dict.fromkeys(("schedulingGates", "resourceClaims"), "name"),
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}
_RETAIN_KEYS = ("strategy", "volumes", "resourceClaims")  # unions, which keep only the keys that the manifest has


def merged(live: Tree, manifest: Tree, previous: Tree) -> Tree:
    """A field that the manifest leaves out keeps its live value, unless `previous` had it."""
    result = {key: value for key, value in live.items() if key in manifest or key not in previous}
    for key, value in manifest.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = _value(key, live.get(key), value, previous.get(key))
    return result


def previous_manifest(live: Tree) -> Tree | None:
    """What was applied last, or None if the object does not tell.

    Helm and server-side apply leave no annotation. They too remove what they set before, which managedFields shows.
    """
    annotations = mapping(live, "metadata", "annotations")
    by_helm = "meta.helm.sh/release-name" in annotations
    entries = [each for each in mapping(live, "metadata").get("managedFields") or () if isinstance(each, dict)]
    entries = [each for each in entries if not each.get("subresource")]
    if by_helm and (own := [each for each in entries if str(each.get("manager")).startswith("helm")]):
        return mapping(_owned(live, own[-1].get("fieldsV1")))
    if LAST_APPLIED in annotations:
        try:
            return mapping(json.loads(annotations[LAST_APPLIED]))
        except (TypeError, ValueError, RecursionError):
            return None
    if applied := [each for each in entries if each.get("operation") == "Apply"]:
        return mapping(_owned(live, max(applied, key=lambda each: len(str(each))).get("fieldsV1")))
    return None if by_helm else {}


def _value(key: str, live: Any, wanted: Any, previous: Any) -> Any:
    if isinstance(live, dict) and isinstance(wanted, dict):
        result = merged(live, wanted, mapping(previous))
        return {k: v for k, v in result.items() if k in wanted} if key in _RETAIN_KEYS and wanted else result
    if key in _MERGE_KEYS and _is_keyed(live, key) and _is_keyed(wanted, key):
        return _list(key, live, wanted, previous if _is_keyed(previous, key) else [])
    return without_nulls(wanted)


def _is_keyed(items: Any, key: str) -> bool:
    return isinstance(items, list) and all(isinstance(mapping(item).get(_MERGE_KEYS[key]), str | int) for item in items)


def _list(key: str, *lists: list[Tree]) -> list[Tree]:
    """In the manifest's order. An item that only the live object has stays before those that it was before."""
    live, wanted, previous = (_by_key(items, _MERGE_KEYS[key]) for items in lists)
    places = {name: index for index, name in enumerate(live)}
    others = [name for name in reversed(live) if name not in wanted and name not in previous]
    result = []
    for name, item in wanted.items():
        while others and places[others[-1]] < places.get(name, -1):
            result.append(live[others.pop()])
        result.append(_value(key, live.get(name), item, previous.get(name)))
    return result + [live[name] for name in reversed(others)]


def _by_key(items: list[Tree], field: str) -> dict[tuple[object, int], Tree]:
    """Items with one key, such as port 53 over TCP and over UDP, pair up in order."""
    seen: Counter[object] = Counter()
    found = {}
    for item in items:
        found[item[field], seen[item[field]]] = item
        seen[item[field]] += 1
    return found


def _owned(value: Any, fields: Any) -> Any:
    """The part of `value` that one entry of managedFields lists."""
    own = {key: inner for key, inner in mapping(fields).items() if key != "."}
    if own and isinstance(value, dict):
        return {key: _owned(inner, own[f"f:{key}"]) for key, inner in value.items() if f"f:{key}" in own}
    if own and isinstance(value, list):
        keyed = [(_item_key(key), inner) for key, inner in own.items()]
        return [
            _owned(item, inner) | key
            for item in value
            for key, inner in keyed
            if key and key.items() <= mapping(item).items()
        ]
    return value


def _item_key(key: str) -> Tree:
    try:
        return mapping(json.loads(key.removeprefix("k:")))
    except (ValueError, RecursionError):
        return {}
