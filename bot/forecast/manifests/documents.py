"""Cuts a manifest into its objects. It may hold secrets, so an error gives a place and never quotes the text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import yaml
from msgspec import Struct

from bot.model.errors import Refusal
from bot.model.words import listed
from bot.model.workloads import WORKLOAD_TYPES

if TYPE_CHECKING:
    from yaml import SafeLoader as _SafeLoader
else:
    _SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

Tree = dict[str, Any]
FieldPath = Sequence[str | int]
MAX_BYTES = 16 * 2**20  # all files together
MAX_OBJECTS = 5000
MAX_ALIASED = 200_000  # values that aliases add to one file
MAX_DEPTH = 100
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_KIND = re.compile(r"[A-Z][A-Za-z0-9]{0,62}")
_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]{0,252}/)?v\d[a-z0-9]{0,20}")
_SPELLINGS = {kind.lower(): kind for kind in (*map(str, WORKLOAD_TYPES), "Pod", "CronJob")}
_SPACE = re.compile(r"\s*")


class _Loader(_SafeLoader):
    """Kubernetes reads a date, or a lone = or <<, as text."""


for _tag in ("timestamp", "value", "merge", "binary"):
    _Loader.add_constructor(
        f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value if isinstance(node.value, str) else None
    )


class Document(Struct, frozen=True):
    source: str
    number: int
    line: int
    body: Any
    node: yaml.Node | None = None  # for the line of a field; JSON has none

    def __repr__(self) -> str:
        return f"<document {self.number} of {self.source}>"

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def api_version(self) -> str:
        return str(self.body["apiVersion"])

    @property
    def metadata(self) -> Tree:
        return mapping(self.body, "metadata")

    @property
    def name(self) -> str:
        """Empty unless it is a usual name, and so fit to be shown."""
        name = self.metadata.get("name") or str(self.metadata.get("generateName") or "").rstrip("-")
        return name if is_name(name) else ""

    def broken(self, why: str, path: FieldPath = ()) -> Refusal:
        node = _node_at(self.node, path) if path else None
        return _broken(self.source, self.number, node.start_mark.line + 1 if node else self.line, why)


def is_name(name: object) -> bool:
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


def mapping(tree: object, *path: str) -> Tree:
    """The map at that path, or an empty one."""
    for key in path:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree if isinstance(tree, dict) else {}


def too_large() -> Refusal:
    return Refusal(f"The manifests are larger than the limit of {MAX_BYTES // 2**20} MiB.")


def read_documents(files: Iterable[tuple[str, str]]) -> tuple[Document, ...]:
    """The objects in each (name, text), with Lists opened."""
    found: list[Document] = []
    sources = []
    for source, text in files:
        sources.append(source)
        for document in _json_documents(source, text) or _yaml_documents(source, text):
            found += _objects(document)
            if len(found) > MAX_OBJECTS:
                raise Refusal(f"The manifests hold more than the limit of {MAX_OBJECTS:,} objects.")
    if not found:
        raise Refusal(f"There is no Kubernetes object in {listed(sources)}.")
    return tuple(found)


def _broken(source: str, number: int, line: int, why: str) -> Refusal:
    return Refusal(f"Cannot read document {number} of {source}, at line {line}: {why}.")


def _json_documents(source: str, text: str) -> list[Document]:
    """Empty unless all of it is JSON. YAML would take one value, but not several in a row as jq writes them."""
    found: list[Document] = []
    at, line, counted = 0, 1, 0
    while (space := _SPACE.match(text, at)) and (at := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            body, at = json.JSONDecoder().raw_decode(text, at)
        except json.JSONDecodeError as error:
            if found and text[at] == "{":
                raise _broken(source, len(found) + 1, error.lineno, "it is not valid JSON") from None
            return []
        except (ValueError, RecursionError):
            return []
        if not isinstance(body, dict | list) or _too_deep(body):
            return []
        found.append(Document(source, len(found) + 1, line, body))
    return found


def _too_deep(tree: object, left: int = MAX_DEPTH) -> bool:
    children = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    return left < 0 or any(_too_deep(child, left - 1) for child in children)


def _yaml_documents(source: str, text: str) -> Iterator[Document]:
    _check_limits(source, text)
    loader, number, line = _Loader(text), 1, 1
    try:
        while loader.check_node():
            if node := loader.get_node():
                line = node.start_mark.line + 1
                if again := _second_kind(node):
                    raise _broken(source, number, again.start_mark.line + 1, "two objects have no --- between them")
                yield Document(source, number, line, loader.construct_document(node), node)
            number += 1
    except (yaml.YAMLError, ValueError, LookupError, RecursionError) as error:
        raise _not_yaml(source, number, line, text, error) from None


def _check_limits(source: str, text: str) -> None:
    """Uses parser events, because PyYAML's loaders limit neither depth nor aliases."""
    sizes: dict[str | None, tuple[int, int]] = {}  # by anchor: its values, and its depth
    opened: list[tuple[str | None, int, int]] = []
    values = aliased = deepest = 0
    number = line = 1
    try:
        for event in yaml.parse(text, _Loader):
            line = event.start_mark.line + 1 if event.start_mark else line
            if isinstance(event, yaml.ScalarEvent):
                values, sizes[event.anchor] = values + 1, (1, 0)
            elif isinstance(event, yaml.CollectionStartEvent):
                sizes.pop(event.anchor, None)
                opened.append((event.anchor, values, deepest))
                values, deepest = values + 1, len(opened)
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, values_before, deepest_before = opened.pop()
                sizes[anchor] = values - values_before, deepest - len(opened)
                deepest = max(deepest, deepest_before)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in sizes:
                    raise _broken(source, number, line, "an alias has no finished anchor before it")
                size, depth = sizes[event.anchor]
                values, aliased, deepest = values + size, aliased + size, max(deepest, len(opened) + depth)
            elif isinstance(event, yaml.DocumentEndEvent):
                number += 1
            if aliased > MAX_ALIASED:
                raise _broken(source, number, line, f"its aliases expand past the limit of {MAX_ALIASED:,} values")
            if deepest > MAX_DEPTH:
                raise _broken(source, number, line, f"it is nested past the limit of {MAX_DEPTH} levels")
    except (yaml.YAMLError, ValueError) as error:
        raise _not_yaml(source, number, line, text, error) from None


def _not_yaml(source: str, number: int, line: int, text: str, error: Exception) -> Refusal:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        line = error.problem_mark.line + 1
    elif isinstance(error, yaml.reader.ReaderError):
        line = text.encode(errors="replace").count(b"\n", 0, error.position) + 1
        return _broken(source, number, line, "it has a control character")
    written = "".join(text.split("\n", line)[line - 1 : line])
    if "{{" in written:
        return _broken(source, number, line, "it is a template; render it first, as `helm template` does")
    if written.startswith("```"):
        return _broken(source, number, line, "it has a Markdown fence around it")
    if ":\xa0" in text or "\xa0" in written:
        return _broken(source, number, line, "it has a no-break space, as text that is copied from a page may")
    if written.lstrip(" ").startswith("\t"):
        return _broken(source, number, line, "it is indented with a tab, which YAML forbids")
    return _broken(source, number, line, "it is not valid YAML or JSON")


def _second_kind(node: yaml.Node) -> yaml.Node | None:
    """A loader keeps the last of two equal keys, which would silently drop the first object."""
    keys = [key for key, _ in node.value if key.value == "kind"] if isinstance(node, yaml.MappingNode) else []
    return keys[1] if len(keys) > 1 else None


def _objects(document: Document) -> Iterator[Document]:
    body = document.body
    if body is None or body == {}:
        return
    if isinstance(body, list):
        yield from _members(document, body, (), {})
        return
    if not isinstance(body, dict):
        raise document.broken("it is not a Kubernetes object")
    if body.keys() <= {"Pulled", "Digest"}:  # `helm template` prints these before a chart from a registry
        return
    for key, form in (("kind", _KIND), ("apiVersion", _API_VERSION)):
        if not (isinstance(body.get(key), str) and form.fullmatch(body[key])):
            raise document.broken(f"its {key} is not valid" if key in body else f"it has no {key}", [key])
    if (spelt := _SPELLINGS.get(document.kind.lower(), document.kind)) != document.kind:
        raise document.broken(f"its kind must be spelt {spelt}", ["kind"])
    if document.kind == "Kustomization" and document.api_version.startswith("kustomize.config."):
        raise document.broken("it is a kustomization; pipe in the output of `kubectl kustomize` instead")
    if document.kind.endswith("List") and isinstance(items := body.get("items", 0), list | None):
        own = {"apiVersion": document.api_version, "kind": document.kind.removesuffix("List")}
        yield from _members(document, items or [], ("items",), own if own["kind"] else {})
    else:
        yield document


def _members(document: Document, items: list[Any], path: FieldPath, inherited: Tree) -> Iterator[Document]:
    for index, item in enumerate(items):
        node = _node_at(document.node, (*path, index))
        line = node.start_mark.line + 1 if node else document.line
        body = inherited | item if isinstance(item, dict) else item
        yield from _objects(Document(document.source, document.number, line, body, node))


def _node_at(node: yaml.Node | None, path: FieldPath) -> yaml.Node | None:
    """The node at that path, or the last one on the way to it."""
    for step in path:
        if isinstance(node, yaml.MappingNode):
            inner = next((value for key, value in reversed(node.value) if key.value == step), None)
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            inner = node.value[step]
        else:
            inner = None
        if inner is None:
            break
        node = inner
    return node
