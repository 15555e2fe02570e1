"""A proposed fix and its button, before the simulation has decided whether it is offered."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import msgspec
from msgspec import Struct

from bot.model.change import Button, FixKind, Target, Tier
from bot.model.meta import Object
from bot.simulation.changes import Change

Json: TypeAlias = "str | float | Sequence[Json] | Mapping[str, Json] | None"


class Candidate(Struct, frozen=True):
    kind: FixKind
    action: str  # an order with no full stop: "Uncordon node-1"
    changes: tuple[Change, ...]
    note: str = ""  # what it costs, in whole sentences
    button: Button | None = None
    mends: bool = False  # it corrects a plain mistake, and is worth showing even if it cannot be simulated


def button_for(
    label: str,
    changes: Iterable[Change],
    targets: Iterable[Object],
    *,
    what: Json,
    warning: str = "",
) -> Button:
    """`what` is all that an approver agrees to beyond the targets themselves. A warning asks for a confirmation."""
    named = tuple(Target(target.ref, target.uid) for target in targets)
    requests = tuple(request for change in changes if (request := change.request()))
    return Button(label, Tier.CONFIRM if warning else Tier.ONE_CLICK, warning, named, _digest(named, what), requests)


def _digest(targets: Iterable[Target], what: Json) -> str:
    """The keys are spelled out, so that a renamed field does not void the buttons of an earlier release."""
    objects = [
        {"ref": {"kind": each.ref.kind, "namespace": each.ref.namespace, "name": each.ref.name}, "uid": each.uid}
        for each in targets
    ]
    return hashlib.sha256(msgspec.json.encode((objects, what), order="sorted")).hexdigest()[:16]
