"""Splits pasted text into statements, each of which is one message from one component.

A message may be wrapped over many lines, and many may share one line, so line ends cannot be used. A statement runs
from a known message pattern to the next record (an event's row, a log line, a YAML key) or the next message.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct

from bot.model.cause import Cause
from bot.signals.kubelet import CAUSE_OF_REASON
from bot.signals.matching import Component, MessagePattern, PatternRole, find_all
from bot.signals.normalized_text import NormalizedText, phrase
from bot.signals.paste.cleaning import mask_prefixes
from bot.signals.patterns import PATTERNS
from bot.signals.scheduler import POST_FILTER, find_headers, is_ordinary_english


class StatementKind(Enum):
    RECORD = auto()  # only ends the statement before it
    LABEL = auto()  # an event's reason, or a pod's status, with no known message after it
    VERDICT = auto()  # the scheduler's message
    POST_FILTER = auto()  # the end of the scheduler's message, about preemption
    KUBELET = auto()
    CONTROLLER = auto()
    AUTOSCALER = auto()


class Statement(Struct, frozen=True):
    """One message in a paste.

    `head` is the text between the previous message and this one. `row` is the part of `head` in this message's own
    record, such as an event's type and age. `hint` is set if the pattern that matched has PatternRole.HINT.
    """

    kind: StatementKind
    cause: Cause | None
    text: str
    head: str
    row: str
    hint: bool


class _Mark(Struct, frozen=True):
    """A span of the text where a statement may start or end."""

    start: int
    end: int
    kind: StatementKind
    cause: Cause | None = None
    role: PatternRole = PatternRole.LEAD


_KINDS = {
    Component.SCHEDULER: StatementKind.VERDICT,
    Component.KUBELET: StatementKind.KUBELET,
    Component.CONTROLLER: StatementKind.CONTROLLER,
    Component.KARPENTER: StatementKind.AUTOSCALER,
    Component.CLUSTER_AUTOSCALER: StatementKind.AUTOSCALER,
}
CAUSE_OF_LABEL = CAUSE_OF_REASON | {
    "FailedScheduling": Cause.UNKNOWN,
    "FailedCreate": Cause.CREATION_REJECTED,
    "ProvisioningFailed": Cause.VOLUME_UNBOUND,
    "FailedBinding": Cause.VOLUME_UNBOUND,
    "FailedPrepareDynamicResources": Cause.DEVICE_CLAIM,
    "Init:Error": Cause.INIT_CONTAINER,
}
_LABEL = re.compile("|".join(sorted(CAUSE_OF_LABEL, key=len, reverse=True)) + "|OutOf(?=[a-z]{2,40}\\.[a-z]{2,20}/)")
_AUTOSCALER_LABEL = re.compile("NotTriggerScaleUp|TriggeredScaleUp")
_RECORD = re.compile(
    r"""\b(?:Warning|Normal)(?:\]|[ \t|,]{1,80}(?=[A-Z]))
      | \b[IWEF]\d{4}\ \d\d:\d\d:\d\d | \{\s{0,40}"level" | \bEvents: | \bEnvironment: | "env": | ```
      | ^[ \t>|-]{0,80}(?:
            (?:[Rr]eason|[Ss]tatus|[Tt]ype|phase|kind):\ +['"]?[A-Z]
          | (?:[Mm]essage|last[A-Z]\w{1,20}|metadata|name|image|env|hostIP|observedGeneration|Ready|Name|Node):(?!\S)
          | \$\ )
      | [,{]\s{0,80}"(?:reason|status|type|phase|message|metadata|commit|last[A-Z]\w{1,20})":
    """,
    re.MULTILINE | re.VERBOSE,
)
# The kubelet passes on whatever error the runtime had in creating a container.
_RUNTIME_ERROR = re.compile(r"\bWarning[ \t]+Failed[ \t][^\n]{0,400}?(?<=[ \t])(Error:) \S{1,200} \w")
_POST_FILTER_END = phrase(r"helpful for scheduling\.|for incoming pod\.")
_PARAGRAPH = re.compile(r"(?<=[.\"'])[ \t]*+\n\s*?\n")
_MESSAGE_PREFIX = re.compile(
    r"(?:(?<![/\w])(?<!\d\.)\d{1,9} +)?(?:node\(s\)[a-z' ]{0,50}"
    r"|(?:pod has|Node|Pod|pod|Scheduling is blocked due to) ?[a-z' ]{0,12}"
    r"|(?:error while )?running (?:\"|\w{1,12} )?|create (?:Pod|Claim) [\w. -]{1,300}|Skipping node group \S{1,253} "
    r"|Node group \S{1,253} is |Nodes |The |all available |\d{1,9}/\d{1,9} |(?:max|min)imum \S{1,80} "
    r"|request \S{1,80} )?\Z"
)
_MAX_PREFIX = 200
_MAX_HEAD = 1000


def find_statements(text: str) -> Iterator[Statement]:
    """Walk the marks in order: each one either continues the current statement or ends it."""
    normalized = NormalizedText(mask_prefixes(text))
    current: _Mark | None = None
    # Where the last match ends, where the current record starts, and where the previous statement's matches end.
    covered = record = previous = 0
    quoting = False  # the scheduler's phrases are being quoted, in its own preemption part or by an autoscaler
    for mark in [*_marks(text, normalized), _Mark(len(text), len(text), StatementKind.RECORD)]:
        is_phrase = mark.kind is StatementKind.VERDICT and mark.role is PatternRole.PART
        if mark.kind is StatementKind.POST_FILTER and current and current.kind is StatementKind.AUTOSCALER:
            continue
        if (is_phrase and quoting) or (current and _continues(current, mark, text.find("\n", covered, mark.start) < 0)):
            covered = max(covered, mark.end)
            continue
        if mark.kind is StatementKind.RECORD and mark.start < covered:
            continue
        start = _message_start(normalized.text, mark, covered)
        if current and not _is_superseded(current, mark):
            yield _statement(text, normalized.text, current, _end(text, covered, start), previous, record)
            previous = covered
        quoting = mark.kind in (StatementKind.POST_FILTER, StatementKind.AUTOSCALER)
        if mark.kind is StatementKind.RECORD:
            current, record = None, mark.start
        else:
            current, covered = _Mark(start, mark.end, mark.kind, mark.cause, mark.role), mark.end


def _marks(text: str, normalized: NormalizedText) -> list[_Mark]:
    """Every pattern, header, label and record boundary in the text, in order."""

    def mark(
        start: int, end: int, kind: StatementKind, cause: Cause | None = None, role: PatternRole = PatternRole.LEAD
    ) -> _Mark:
        return _Mark(normalized.origin(start), normalized.origin(end - 1) + 1, kind, cause, role)

    marks = [
        mark(*match.span(), _KINDS[pattern.source], _cause(pattern), pattern.role)
        for pattern, match in find_all(PATTERNS, normalized.lower)
        if not is_ordinary_english(normalized, match)
    ]
    marks += [
        mark(h.start, h.end, StatementKind.POST_FILTER if h.of_preemption else StatementKind.VERDICT)
        for h in find_headers(normalized.lower)
    ]
    marks += [mark(*match.span(), StatementKind.POST_FILTER) for match in POST_FILTER.finditer(normalized.lower)]
    marks += [
        mark(match.end() - 1, match.end(), StatementKind.RECORD)
        for match in _POST_FILTER_END.finditer(normalized.lower)
    ]
    matched = {found.start for found in marks}
    for match in _LABEL.finditer(normalized.cased):
        if normalized.origin(match.start()) not in matched:
            marks.append(
                mark(*match.span(), StatementKind.LABEL, CAUSE_OF_LABEL.get(match[0], Cause.INSUFFICIENT_RESOURCES))
            )
    marks += [
        mark(*match.span(), StatementKind.AUTOSCALER, role=PatternRole.HINT)
        for match in _AUTOSCALER_LABEL.finditer(normalized.cased)
    ]
    for pattern in (_RECORD, _PARAGRAPH):
        marks += [_Mark(match.start(), match.start(), StatementKind.RECORD) for match in pattern.finditer(text)]
    marks.sort(key=_span)
    return sorted([*marks, *_runtime_errors(text, marks)], key=_span)


def _span(mark: _Mark) -> tuple[int, int]:
    return mark.start, mark.end


def _runtime_errors(text: str, marks: list[_Mark]) -> Iterator[_Mark]:
    """Marks for the `Failed` events in whose record no pattern matched."""
    for match in _RUNTIME_ERROR.finditer(text):
        after = bisect_right(marks, match.start(1), key=lambda mark: mark.start)
        if all(mark.kind is StatementKind.RECORD for mark in marks[max(0, after - 1) : after + 1]):
            yield _Mark(*match.span(1), StatementKind.KUBELET, Cause.CONTAINER_CONFIG)


def _cause(pattern: MessagePattern) -> Cause | None:
    return pattern.meaning if isinstance(pattern.meaning, Cause) else None


def _continues(current: _Mark, mark: _Mark, same_line: bool) -> bool:
    """Whether the mark belongs to the current statement, rather than starting another."""
    if mark.kind is StatementKind.RECORD:
        return False
    quoted = same_line and mark.role is PatternRole.PART  # an error may pass on what the API server or a cloud said
    if current.kind is StatementKind.LABEL:
        return quoted and mark.cause is Cause.CREATION_REJECTED and current.cause is not mark.cause
    if (
        quoted
        and current.kind is StatementKind.KUBELET
        and mark.kind in (StatementKind.CONTROLLER, StatementKind.AUTOSCALER)
    ):
        return True
    if mark.kind is StatementKind.AUTOSCALER:
        return (
            current.kind is StatementKind.AUTOSCALER
            and current.role is not PatternRole.HINT
            and mark.role is PatternRole.PART
        )
    if mark.kind is StatementKind.POST_FILTER:
        return current.kind is StatementKind.POST_FILTER
    if mark.kind is StatementKind.VERDICT:
        return mark.role is PatternRole.PART or (
            mark.cause is not None and current.kind is StatementKind.VERDICT and not current.cause
        )
    if mark.role is PatternRole.HINT:
        return True
    return mark.role is PatternRole.PART and mark.cause is current.cause and current.role is not PatternRole.HINT


def _is_superseded(current: _Mark, mark: _Mark) -> bool:
    """Whether the current statement is only a label, and the mark starts the message that explains it."""
    if current.kind is not StatementKind.LABEL or mark.kind in (StatementKind.RECORD, StatementKind.LABEL):
        return False
    if current.cause is Cause.UNKNOWN:
        return mark.kind in (StatementKind.VERDICT, StatementKind.AUTOSCALER)
    if current.cause is Cause.POD_NETWORK:  # the sandbox has an image of its own
        return mark.cause in (Cause.POD_NETWORK, Cause.IMAGE_PULL)
    return mark.cause is current.cause and mark.role is not PatternRole.HINT


def _message_start(text: str, mark: _Mark, covered: int) -> int:
    """Where the message really starts. Patterns skip its first words, such as a count, but the quote needs them."""
    if mark.kind in (StatementKind.RECORD, StatementKind.LABEL, StatementKind.POST_FILTER):
        return mark.start
    prefix = _MESSAGE_PREFIX.search(text, min(mark.start, max(covered, mark.start - _MAX_PREFIX)), mark.start)
    return prefix.start() if prefix else mark.start


def _end(text: str, covered: int, following: int) -> int:
    """Where a statement ends. What precedes the next statement on its line, such as its age, is left out."""
    line_start = text.rfind("\n", covered, following)
    return following if line_start < 0 or following == len(text) else line_start


def _statement(text: str, masked: str, current: _Mark, end: int, previous: int, record: int) -> Statement:
    floor = min(current.start, max(previous, current.start - _MAX_HEAD))
    row_start = text.rfind("\n", floor, record if floor <= record <= current.start else current.start) + 1
    head, row = text[floor : current.start], text[max(floor, row_start) : current.start]
    return Statement(
        current.kind, current.cause, masked[current.start : end], head, row, current.role is PatternRole.HINT
    )
