"""The only requests that change a workload or a node, and the Event that records them."""

from datetime import datetime
from typing import Any

import msgspec

from bot.cluster.api import JSON_PATCH, Api, path_of
from bot.cluster.errors import NotFound
from bot.model.change import Delete, Target, WriteRequest
from bot.model.kinds import Kind
from bot.model.quantity import amount

COMPONENT = "pendingbot"


def send(api: Api, request: WriteRequest, *, dry_run: bool) -> None:
    """One attempt, which the server refuses with Conflict unless the precondition holds."""
    ref = request.ref
    path = path_of(Kind(ref.kind), ref.namespace, ref.name)
    if isinstance(request, Delete):
        # A DELETE that has a body takes its options from there, and ignores the query.
        precondition = {"uid": request.uid, "resourceVersion": request.version}
        api.call("DELETE", path, body={"preconditions": precondition, "dryRun": ["All"] if dry_run else []})
    else:
        query = {"fieldManager": COMPONENT} | ({"dryRun": "All"} if dry_run else {})
        api.call("PATCH", path, query=query, body=request.operations, content_type=JSON_PATCH)


def shows(api: Api, request: WriteRequest, uid: str) -> bool:
    """Whether the live object shows the request's effect. This settles a write that timed out."""
    ref = request.ref
    try:
        found = msgspec.json.decode(api.call("GET", path_of(Kind(ref.kind), ref.namespace, ref.name)))
    except NotFound:
        return isinstance(request, Delete)
    same = found["metadata"]["uid"] == uid
    if isinstance(request, Delete):
        return not same or "deletionTimestamp" in found["metadata"]
    edits = (operation for operation in request.operations if operation["op"] != "test")
    return same and all(_has_value(found, edit["path"], edit.get("value")) for edit in edits)


def _has_value(found: Any, pointer: str, wanted: object) -> bool:
    key = ""
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        found = next(iter(found[int(key) :]), None) if isinstance(found, list) else (found or {}).get(key)
    return _same(key, found, wanted)


def _same(key: str, found: Any, wanted: object) -> bool:
    """The server leaves out what is false or empty, and respells quantities: 1000m becomes 1."""
    if not wanted or not found:
        return not wanted and not found
    if isinstance(wanted, dict):
        return all(_same(name, found.get(name), wanted.get(name)) for name in {*wanted, *found})
    try:
        return bool(found == wanted) or amount(key, found) == amount(key, str(wanted))
    except ValueError:
        return False


def record(api: Api, about: Target, reason: str, message: str, at: datetime, *, dry_run: bool) -> None:
    """Creates an Event on the changed object."""
    ref, stamp = about.ref, f"{at:%Y-%m-%dT%H:%M:%SZ}"
    subject = {
        "apiVersion": Kind(ref.kind).api_versions[0],
        "kind": ref.kind,
        "namespace": ref.namespace,
        "name": ref.name,
    }
    event = {
        "metadata": {"generateName": f"{COMPONENT}-"},
        "involvedObject": subject | {"uid": about.uid},
        "type": "Normal",
        "reason": reason,
        "message": message,
        "source": {"component": COMPONENT},
        "firstTimestamp": stamp,
        "lastTimestamp": stamp,
        "count": 1,
    }
    # Kubernetes keeps the events of a node in `default`.
    path = path_of(Kind.EVENT, ref.namespace or "default")
    api.call("POST", path, query={"dryRun": "All"} if dry_run else {}, body=event)
