"""The types behind the table of message patterns, and the search for those patterns in text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, StrEnum, auto
from typing import TypeVar

from msgspec import Struct

from bot.model.cause import AutoscalerState, Cause
from bot.signals.normalized_text import normalize, phrase

# Captures an object's name, quoted or not.
NAME = r'"?([a-z0-9._/-]{1,253}?)"?'
Meaning = TypeVar("Meaning", Cause, AutoscalerState)


class Component(StrEnum):
    """The program that prints a message."""

    SCHEDULER = "scheduler"
    KUBELET = "kubelet"
    CONTROLLER = "controller"
    KARPENTER = "Karpenter"
    CLUSTER_AUTOSCALER = "Cluster Autoscaler"


class PatternRole(Enum):
    """Where a pattern occurs in a message, which decides how a paste is split into messages."""

    PART = auto()  # may appear anywhere in a message
    LEAD = auto()  # starts a message
    HINT = auto()  # also occurs in unrelated text, so in a paste it gives a cause only if nothing else does


class Row(Struct, frozen=True):
    """One entry in the table of message patterns.

    `template` is the message as printed, with capitals for the parts that vary. It is matched literally unless `regex`
    is given.
    """

    template: str
    regex: str = ""
    versions: str = "all"
    role: PatternRole = PatternRole.PART


class MessagePattern(Struct, frozen=True):
    """A compiled Row with its source and meaning. `regex` is matched against `NormalizedText.lower`."""

    source: Component
    meaning: Cause | AutoscalerState
    template: str
    versions: str
    regex: re.Pattern[str]
    role: PatternRole


PatternMatch = tuple[MessagePattern, re.Match[str]]


def compile_table(source: Component, table: Mapping[Meaning, list[Row]]) -> Iterator[MessagePattern]:
    for meaning, rows in table.items():
        for row in rows:
            regex = phrase(row.regex or re.escape(normalize(row.template)))
            yield MessagePattern(source, meaning, row.template, row.versions, regex, row.role)


def find_all(patterns: Iterable[MessagePattern], normalized: str) -> list[PatternMatch]:
    """Find the patterns in normalized text, left to right, without overlaps.

    Of two matches that start at the same place, the longer wins.
    """
    found = [(pattern, match) for pattern in patterns for match in pattern.regex.finditer(normalized)]
    hits: list[PatternMatch] = []
    for hit in sorted(found, key=lambda hit: (hit[1].start(), -hit[1].end())):
        if not hits or hit[1].start() >= hits[-1][1].end():
            hits.append(hit)
    return hits
