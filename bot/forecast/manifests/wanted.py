"""A manifest's objects, checked and given their namespaces before the cluster is read."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from bot.forecast.manifests.documents import Document, Tree, is_name, mapping
from bot.forecast.manifests.relevance import CRON_JOB, MAKE_PODS, Hook, hook_of, played_kind
from bot.model.catalog import TYPE_OF
from bot.model.json_tree import without_nulls
from bot.model.kinds import Kind, Ref
from bot.model.meta import Object

_NAMESPACE = re.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_ERROR_PATH = re.compile(r" - at (?:`key` in )?`\$([\w.\[\]]*)`$")
_EXPECTED = re.compile(r"Expected `(str|int|bool|array|object)")
_TYPE_WORDS = {"str": "text", "int": "a whole number", "bool": "true or false", "array": "a list", "object": "a map"}


class WantedObject(Struct, frozen=True):
    """One object of a kind that is played."""

    document: Document
    kind: Kind
    ref: Ref
    body: Tree  # without status, and without the metadata that the server sets
    runs_once: bool  # a hook or a CronJob's run, which is made anew whatever exists

    def __repr__(self) -> str:
        return f"<wanted {self.ref}>"


def namespace_of(document: Document, default: str) -> str:
    namespace = document.metadata.get("namespace") or default
    if not (isinstance(namespace, str) and _NAMESPACE.fullmatch(namespace)):
        raise document.broken("its namespace is not a valid name", ("metadata", "namespace"))
    return namespace


def wanted_objects(documents: Iterable[Document], namespace: str) -> list[WantedObject]:
    """Raises Refusal for one that cannot be read."""
    kinds = ((document, played_kind(document)) for document in documents if hook_of(document) is not Hook.IDLE)
    return [_wanted(document, kind, namespace) for document, kind in kinds if kind]


def _wanted(document: Document, kind: Kind, default: str) -> WantedObject:
    hook, name = hook_of(document) is Hook.RUNS and kind in (Kind.JOB, Kind.POD), document.name
    if not is_name(name):
        raise document.broken("it has no valid metadata.name", ("metadata", "name"))
    namespace = namespace_of(document, default) if kind.namespaced else ""
    metadata = {key: value for key, value in document.metadata.items() if key in ("labels", "annotations")}
    body = {key: value for key, value in document.body.items() if key != "status"}
    body["metadata"] = metadata | {"name": name, "namespace": namespace}
    prefix: tuple[str, ...] = ()
    if document.kind == CRON_JOB:
        prefix, name = ("spec", "jobTemplate"), f"{name}-next-run"
        paused = {"suspend": True} if mapping(body, "spec").get("suspend") is True else {}
        body = {"metadata": {"name": name, "namespace": namespace}, "spec": mapping(body, *prefix, "spec") | paused}
    elif kind in MAKE_PODS and not mapping(body, "spec"):
        raise document.broken("it has no spec")
    found = WantedObject(
        document, kind, Ref(kind, namespace, name), body, hook or bool(prefix) or _is_generated(document)
    )
    decoded(found, body, prefix)
    return found


def _is_generated(document: Document) -> bool:
    return not document.metadata.get("name")


def decoded(wanted: WantedObject, tree: Tree, prefix: tuple[str, ...] = ()) -> Object:
    """The decoder's own message may quote a value, so only its path and the type that it expected are passed on."""
    try:
        return msgspec.convert(without_nulls(tree), TYPE_OF[wanted.kind])
    except msgspec.ValidationError as error:
        where, expected = _ERROR_PATH.search(str(error)), _EXPECTED.match(str(error))
        steps = re.findall(r"\w+", where[1]) if where else []
        field = ".".join((*prefix, where[1].lstrip(".").replace("[...]", ""))) if where else "a field"
        if expected:
            why = f"{'a value in ' if '[...]' in str(error) else ''}{field} must be {_TYPE_WORDS[expected[1]]}"
        else:
            why = (
                f"{field} has an amount that is not valid" if "not an amount" in str(error) else f"{field} is not valid"
            )
        path = [int(step) if step.isdecimal() else step for step in steps]
        raise wanted.document.broken(why, (*prefix, *path)) from None
