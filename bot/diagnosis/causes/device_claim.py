"""No candidate can give the pod the devices that it claims."""

from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Details
from bot.diagnosis.causes.candidates import AboutCandidates, blocked, candidates_of
from bot.diagnosis.causes.rule import CauseRule
from bot.inventory.owners import workload_of
from bot.model.cause import Cause
from bot.model.devices import ResourceSlice
from bot.model.diagnosis import Root
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Kind, Ref
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.sentences import Text, joined, listed_texts, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.words import capital, clipped, count, listed
from bot.scheduling.devices.blockers import (
    AllocatedElsewhere,
    DeviceBlocker,
    DevicesTainted,
    DevicesTaken,
    NoDevicesOfClass,
    NotAlike,
    SelectorFails,
    SelectorUnmet,
    TooFewDevices,
    Unmet,
    holders_of,
    values_read,
)
from bot.scheduling.devices.demand import PodClaim, demand_of

_SAMPLE = 200
_MAX_EXPRESSION = 160
# The blocker of the nodes that came furthest decides the headline.
_PROGRESS = (
    *(AllocatedElsewhere, NoDevicesOfClass, SelectorUnmet, TooFewDevices, NotAlike),
    *(DevicesTainted, DevicesTaken, SelectorFails),
)


class AboutClaim(Evidence, frozen=True):
    source: Ref  # the claim or template that the pod names, or the class that serves its resource
    resource: str
    device_class: str

    @property
    def subject(self) -> str:
        if self.resource:
            return f"its request for {self.resource}"
        return f"its claim {'template ' if self.source.known is Kind.RESOURCE_CLAIM_TEMPLATE else ''}{self.source.name}"

    def runbook_facts(self) -> Facts:
        return {"source": self.source.kubectl_name, "class": self.device_class}


class NoDriver(AboutClaim, frozen=True):
    TAG: ClassVar[str] = "no-device-driver"
    drivers: tuple[str, ...]  # those that publish a slice anywhere
    incomplete_pool: str

    def describe(self) -> str:
        lead = f"{capital(self.subject)} needs a device of class {self.device_class}"
        if self.incomplete_pool:
            return f"{lead}, but the pool {self.incomplete_pool} lacks a ResourceSlice, so the scheduler skips it."
        if not self.drivers:
            return f"{lead}, but no driver publishes a ResourceSlice."
        return f"{lead}, but no ResourceSlice offers one to a node that it can use."


class SelectorMatchesNothing(AboutClaim, frozen=True):
    TAG: ClassVar[str] = "device-selector"
    expression: str
    present: str

    def describe(self) -> str:
        selector = clipped(self.expression, _MAX_EXPRESSION)
        return f"No {self.device_class} device matches {self.subject}: {selector}. The devices have {self.present}."


class SelectorError(AboutClaim, frozen=True):
    TAG: ClassVar[str] = "device-selector-error"
    expression: str
    key: str
    node: str
    present: tuple[str, ...]
    in_class: bool

    def describe(self) -> str:
        whose = f"the class {self.device_class}" if self.in_class else self.subject
        has = f"It has {listed(self.present, 6)}. " if self.present else ""
        return (
            f"A selector of {whose} reads {self.key}, which a device on {self.node} lacks. {has}"
            "That error ends the scheduler's whole attempt."
        )

    def runbook_facts(self) -> Facts:
        wrong = f"deviceclass/{self.device_class}" if self.in_class else self.source.kubectl_name
        return {"source": wrong, "class": self.device_class}


class MoreThanANodeHas(AboutClaim, frozen=True):
    TAG: ClassVar[str] = "device-count"
    number: int
    most: int

    def describe(self) -> str:
        lead = f"{capital(self.subject)} needs {count(self.number, 'device')} on one node"
        if self.most >= self.number:
            return f"{lead}, and no node has enough for all its requests at once."
        return f"{lead}, and no node that it can use has more than {self.most:,} that match."


class ConstraintUnmet(AboutClaim, frozen=True):
    TAG: ClassVar[str] = "device-constraint"
    attribute: str
    node: str
    values: str

    def describe(self) -> str:
        lead = f"{capital(self.subject)} needs devices with the same {self.attribute}"
        return f"{lead}, and no node has enough of them. On {self.node}: {self.values}."


class DeviceTaintUntolerated(AboutClaim, frozen=True):
    TAG: ClassVar[str] = "device-taint"
    taint: Taint

    def describe(self) -> str:
        return f"The devices that match {self.subject} have the taint {self.taint}, which it does not tolerate."


class DevicesInUse(AboutCandidates, frozen=True):
    TAG: ClassVar[str] = "devices-taken"
    device_class: str
    number: int

    def describe(self) -> str:
        what = f"{'no free' if self.number == 1 else 'too few free'} {self.device_class} device"
        what += "" if self.number == 1 else f"s for the {self.number:,} that it needs"
        return self.nodes.say(f"has {what}", f"have {what}")


class ClaimPinsIt(AboutClaim, frozen=True):
    TAG: ClassVar[str] = "allocated-elsewhere"
    place: str

    def describe(self) -> str:
        return f"{capital(self.subject)} already has its devices on {self.place}, where this pod cannot go."


class DeviceHolders(Evidence, frozen=True):
    holders: tuple[tuple[Ref, int], ...]  # a workload, or a claim that no pod uses, with its number of devices

    def describe(self) -> Text:
        def one(ref: Ref, number: int) -> Text:
            unused = ", a claim that no pod uses" if ref.known is Kind.RESOURCE_CLAIM else ""
            return joined((mention(ref), f"({number:,}{unused})"))

        holders = listed_texts((one(*each) for each in self.holders), 4)
        return sentence("The devices are held by {holders}. Preemption never frees a device.", holders=holders)


class ClassAndDrivers(Evidence, frozen=True):
    device_class: str
    selectors: tuple[str, ...]
    drivers: tuple[str, ...]

    def describe(self) -> str:
        rule = clipped(" && ".join(self.selectors), _MAX_EXPRESSION) or "any device"
        slices = f" The cluster's ResourceSlices are from {listed(self.drivers)}." if self.drivers else ""
        return f"The class {self.device_class} selects {rule}.{slices}"


class ServedByClass(Evidence, frozen=True):
    resource: str
    device_class: str

    def describe(self) -> str:
        return f"The DeviceClass {self.device_class} serves {self.resource} on nodes that have no device plugin for it."


def _furthest(analysis: NodeAnalysis) -> list[tuple[str, DeviceBlocker]]:
    rows = analysis.replay.rows
    found = [(name, b) for name in analysis.closest for b in rows[name] if isinstance(b, _PROGRESS)]
    best = max({type(blocker) for _, blocker in found}, key=_PROGRESS.index, default=None)
    return [each for each in found if type(each[1]) is best]


def _about(blocker: Unmet, analysis: NodeAnalysis) -> tuple[Ref, str, str]:
    own: PodClaim = demand_of(analysis.pod, analysis.snapshot).claims[blocker.wanted.claim]
    return own.source, own.resource, blocker.wanted.device_class


def _drivers(snapshot: Snapshot) -> tuple[str, ...]:
    return tuple(sorted({each.spec.driver for each in snapshot.every(ResourceSlice)}))


def selector_error(node: str, blocker: SelectorFails, analysis: NodeAnalysis) -> SelectorError:
    _, device = next(blocker.devices.of(blocker.among))
    present = tuple(name.rpartition("/")[2] for name in (*device.attributes, *device.capacity))
    if blocker.key in present:  # the domain is what is wrong
        own = next(blocker.devices.of(blocker.among)).slice.driver
        present = tuple(name if "/" in name else f"{own}/{name}" for name in (*device.attributes, *device.capacity))
    in_class = blocker.expression in blocker.wanted.class_selectors
    return SelectorError(*_about(blocker, analysis), blocker.expression, blocker.key, node, present, in_class)


def _headline(analysis: NodeAnalysis) -> Evidence:
    if not (found := _furthest(analysis)):
        return blocked(analysis)
    node, first = found[0]
    match first:
        case AllocatedElsewhere():
            return ClaimPinsIt(first.claim.ref, "", "", first.place)
        case NoDevicesOfClass():
            pools = (b.incomplete_pool for _, b in found if isinstance(b, NoDevicesOfClass))
            return NoDriver(*_about(first, analysis), analysis.snapshot.derived(_drivers), max(pools))
        case SelectorUnmet():
            same_selector = [b for _, b in found if isinstance(b, SelectorUnmet) and b.expression == first.expression]
            devices = (
                each for b in same_selector[:: len(same_selector) // _SAMPLE + 1] for each in b.devices.of(b.among)
            )
            return SelectorMatchesNothing(
                *_about(first, analysis), first.expression, values_read(first.expression, devices)
            )
        case SelectorFails():
            return selector_error(node, first, analysis)
        case TooFewDevices():
            best = max(
                (b for _, b in found if isinstance(b, TooFewDevices)), key=lambda b: b.among.bit_count() - b.number
            )
            return MoreThanANodeHas(*_about(best, analysis), best.number, best.among.bit_count())
        case NotAlike():
            return ConstraintUnmet(*_about(first, analysis), first.attribute, node, first.values())
        case DevicesTainted():
            return DeviceTaintUntolerated(*_about(first, analysis), first.taint)
    assert isinstance(first, DevicesTaken)
    return DevicesInUse(candidates_of(analysis), first.wanted.device_class, first.number)


def _holders(analysis: NodeAnalysis) -> Iterator[Evidence]:
    snapshot, numbers = analysis.snapshot, Counter[Ref]()
    claims = {claim.ref: claim for b in analysis.blockers(DevicesTaken, analysis.candidates) for claim in b.claims}
    for claim in claims.values():
        holder = holders_of([claim])[0]
        pod = snapshot.get(Pod, holder.namespace, holder.name) if holder.known is Kind.POD else None
        numbers[workload_of(pod, snapshot) if pod else holder] += len(claim.held)
    if numbers:
        yield DeviceHolders(tuple(sorted(numbers.items(), key=lambda entry: (-entry[1], entry[0]))))


def _details(analysis: NodeAnalysis) -> Details:
    snapshot, why = analysis.snapshot, list[Evidence]()
    for _, blocker in _furthest(analysis)[:1]:
        if isinstance(blocker, Unmet) and (resource := _about(blocker, analysis)[1]):
            why.append(ServedByClass(resource, blocker.wanted.device_class))
        if isinstance(blocker, NoDevicesOfClass):
            wanted = blocker.wanted
            why.append(ClassAndDrivers(wanted.device_class, wanted.class_selectors, snapshot.derived(_drivers)))
    return Details(tuple(why), tuple(_holders(analysis)))


def _root(analysis: NodeAnalysis) -> Root | None:
    for _, blocker in _furthest(analysis)[:1]:
        if isinstance(blocker, DevicesTaken):
            return Root(f"devices:{(name := blocker.wanted.device_class)}", f"Too few {name} devices are free")
        if isinstance(blocker, NoDevicesOfClass) and not analysis.snapshot.derived(_drivers):
            return Root("devices:", "No driver publishes a ResourceSlice")
    return None


RULE = CauseRule(Cause.DEVICE_CLAIM, _headline, _details, _root)
