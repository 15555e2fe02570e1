"""Decodes the API server's JSON into typed objects. If a page fails as a whole, its objects are decoded one by one.

Redaction happens here because every object passes through: from a list, a watch, a get, a dump or a snapshot file.
"""

from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from bot.cluster.errors import ApiError, Expired
from bot.cluster.redaction import redacted
from bot.model.catalog import TYPE_OF
from bot.model.json_tree import without_nulls
from bot.model.kinds import Kind
from bot.model.meta import Object

T = TypeVar("T")


class ListMeta(Struct, rename="camel"):
    resource_version: str = ""
    token: str = field(default="", name="continue")  # empty on the last page
    remaining_item_count: int = 0


class Listing(Struct, Generic[T]):
    metadata: ListMeta = field(default_factory=ListMeta)
    items: list[T] | None = None


class Page(Struct, frozen=True):
    metadata: ListMeta
    objects: list[Object]
    unreadable: list[tuple[str, str]]  # the namespace and name of each object that could not be decoded
    may_lag: bool = False  # on the last page: the list is from a watch cache that could not be proved current

    @property
    def size(self) -> int:
        return len(self.objects) + len(self.unreadable)

    @property
    def total(self) -> int:
        """Of a first page that is not the last: the length of the list, or 0 if the server does not say."""
        return self.metadata.remaining_item_count and self.size + self.metadata.remaining_item_count


class WatchEvent(Struct, frozen=True, gc=False):
    """One line of a watch. A bookmark has only a version."""

    version: str
    found: Object | None = None
    gone: bool = False
    unreadable: tuple[str, str] | None = None


class _WatchLine(Struct, Generic[T], gc=False):
    type: str
    object: T


class _Names(Struct):
    namespace: str = ""
    name: str = ""


class _Named(Struct):
    metadata: _Names


class _BookmarkOrStatus(Struct):
    metadata: ListMeta = field(default_factory=ListMeta)
    code: int = 0
    message: str = ""


@cache
def _decoder(kind: Kind, wrapper: Any = None) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(wrapper[TYPE_OF[kind]] if wrapper else TYPE_OF[kind])


def decode_watch_event(kind: Kind, line: bytes) -> WatchEvent:
    """Raises Expired or ApiError for an ERROR event."""
    try:
        change = _decoder(kind, _WatchLine).decode(line)
        if change.type in ("MODIFIED", "ADDED", "DELETED"):
            return WatchEvent(
                change.object.metadata.resource_version, redacted(change.object), change.type == "DELETED"
            )
    except msgspec.ValidationError:
        pass
    change = msgspec.json.decode(line, type=_WatchLine[Raw])
    envelope = msgspec.json.decode(change.object, type=_BookmarkOrStatus)
    if change.type == "ERROR":
        error = Expired if envelope.code == 410 else ApiError
        raise error(f"The watch of {kind.resource} ended: {envelope.message.rstrip('.')}.", envelope.code)
    if change.type == "BOOKMARK":
        return WatchEvent(envelope.metadata.resource_version)
    found = decode_object(kind, change.object)
    unreadable = None if found else identify(change.object)
    return WatchEvent(envelope.metadata.resource_version, found, change.type == "DELETED", unreadable)


def decode_page(kind: Kind, body: bytes | bytearray) -> Page:
    """Raises ValueError if the body is no list at all."""
    try:
        listing = _decoder(kind, Listing).decode(body)
        return Page(listing.metadata, [redacted(found) for found in listing.items or ()], [])
    except msgspec.ValidationError:
        listing = msgspec.json.decode(body, type=Listing[Raw])
    page = Page(listing.metadata, [], [])
    for raw in listing.items or ():
        if found := decode_object(kind, raw):
            page.objects.append(found)
        else:
            page.unreadable.append(identify(raw))
    return page


def decode_object(kind: Kind, raw: bytes | Raw) -> Object | None:
    """None for an object that does not fit its kind."""
    try:
        found: Object | None = _decoder(kind).decode(raw)
    except msgspec.ValidationError:
        found = _decode_leniently(kind, raw)
    return found and redacted(found)


def _decode_leniently(kind: Kind, raw: bytes | Raw) -> Object | None:
    """The slow path: a null counts as absent, and "3" or 3.0 as 3."""
    try:
        return msgspec.convert(without_nulls(msgspec.json.decode(raw)), TYPE_OF[kind], strict=False)
    except msgspec.ValidationError:
        return None


def identify(raw: bytes | Raw) -> tuple[str, str]:
    """The namespace and name of an undecoded object, or empty strings."""
    try:
        names = msgspec.json.decode(raw, type=_Named).metadata
    except msgspec.ValidationError:
        return "", ""
    return names.namespace, names.name
