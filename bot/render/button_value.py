"""The value of a fix's button. It may come back hours later, to another replica or release, and is never trusted."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bot.config import Config
from bot.model.change import MAX_TARGETS, Fix, FixKind, Target, Tier
from bot.model.diagnosis import Diagnosis
from bot.model.errors import Refusal
from bot.model.kinds import Kind, Ref
from bot.model.plan import Plan
from bot.render.blocks import MAX_VALUE
from bot.render.card import Buttons

UNREADABLE = "This version of pendingbot cannot read that button; ask again with /pending."
TARGET_KINDS = {
    FixKind.UNCORDON: (Kind.NODE,),
    FixKind.RECREATE_POD: (Kind.POD,),
    FixKind.SET_REQUESTS: (Kind.DEPLOYMENT, Kind.DAEMON_SET),
}

# Names go into API paths, so they must be names that Kubernetes could have given.
_NAME = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
ObjectName = Annotated[str, Meta(pattern=rf"^{_NAME}\Z")]
Token = Annotated[str, Meta(min_length=1, max_length=128)]
WorkloadName = Annotated[str, Meta(pattern=rf"^[A-Za-z0-9]{{1,63}}/{_NAME}\Z")]
Objects = Annotated[tuple[tuple[Kind, ObjectName, Token], ...], Meta(min_length=1, max_length=MAX_TARGETS)]


class _Value(Struct, frozen=True, forbid_unknown_fields=True, tag_field="v"):
    cluster: str


class CardValue(_Value, frozen=True, tag=1):
    """For one workload."""

    namespace: ObjectName
    workload: WorkloadName
    fix: FixKind
    objects: Objects
    tier: Tier
    digest: Token

    @property
    def workloads(self) -> dict[str, tuple[str, ...]]:
        return {self.namespace: (self.workload,)}

    @property
    def targets(self) -> tuple[Target, ...]:
        """A target has no namespace of its own, so a button cannot reach outside its workload's."""
        return tuple(
            Target(Ref(kind, self.namespace if kind.namespaced else "", name), uid) for kind, name, uid in self.objects
        )


class PlanValue(_Value, frozen=True, tag=2):
    """For the workloads of a plan, by namespace. A namespace that names none stands for all that wait in it."""

    workloads: Annotated[dict[ObjectName, tuple[WorkloadName, ...]], Meta(min_length=1)]
    fix: FixKind
    objects: Objects
    tier: Tier
    digest: Token

    def __post_init__(self) -> None:
        if self.fix is not FixKind.UNCORDON:
            raise ValueError("a plan has no other button")

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(Target(Ref(kind, "", name), uid) for kind, name, uid in self.objects)


ButtonValue = CardValue | PlanValue


def encode(about: Diagnosis | Plan, fix: Fix) -> str | None:
    """The button's value, or None if the fix has no button or its names are too long for one."""
    if (button := fix.button) is None or len(button.targets) > MAX_TARGETS:
        return None
    objects = tuple((Kind(target.ref.kind), target.ref.name, target.uid) for target in button.targets)
    change = fix.kind, objects, button.tier, button.digest
    if isinstance(about, Plan):
        values: Iterable[ButtonValue] = (PlanValue(about.cluster, each, *change) for each in _shortened_lists(about))
    else:
        values = [CardValue(about.finding.cluster, about.finding.namespace, str(about.finding.workload), *change)]
    return next((text for value in values if len(text := msgspec.json.encode(value).decode()) <= MAX_VALUE), None)


def _shortened_lists(plan: Plan) -> Iterator[dict[str, tuple[str, ...]]]:
    """The plan's workloads, and then with the longest list of names left out each time."""
    names: dict[str, list[str]] = {}
    for workload in plan.counted:
        names.setdefault(workload.namespace, []).append(str(workload))
    workloads = {namespace: tuple(own) for namespace, own in names.items()}
    yield workloads
    for namespace in sorted(names, key=lambda each: -len(names[each])):
        yield (workloads := workloads | {namespace: ()})


def decode(text: str) -> ButtonValue:
    if len(text) > MAX_VALUE:
        raise Refusal(UNREADABLE)
    try:
        value: ButtonValue = msgspec.json.decode(text, type=ButtonValue)
    except (msgspec.DecodeError, UnicodeError):
        raise Refusal(UNREADABLE) from None
    refs = {target.ref for target in value.targets}
    if len(refs) < len(value.objects) or any(ref.kind not in TARGET_KINDS.get(value.fix, ()) for ref in refs):
        raise Refusal(UNREADABLE)
    return value


def offer(config: Config) -> Buttons:
    """Gives a fix's button value, or None if the config offers no such button."""

    def value(about: Diagnosis | Plan, fix: Fix) -> str | None:
        cluster = about.cluster if isinstance(about, Plan) else about.finding.cluster
        return encode(about, fix) if fix.kind in config.fixes.enabled and config.approvers_of(cluster) else None

    return value
