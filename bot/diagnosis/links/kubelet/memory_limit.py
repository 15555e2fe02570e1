"""A memory limit that a container, or its sandbox, cannot start within."""

import re
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.kubelet.template_edit import TemplateEdit
from bot.diagnosis.reported_errors import CannotStart, is_of_the_runtime
from bot.diagnosis.start_evidence import InitContainerFails
from bot.model.cause import Cause
from bot.model.chain import Fault, Link, Remedy
from bot.model.containers import Container
from bot.model.quantity import MEMORY, exact
from bot.signals.error_details import ErrorDetail

MI = 1024**2
NEVER_ENOUGH = 6 * MI  # Docker refuses less, and runc needs about as much
SELDOM_ENOUGH = 32 * MI
A_FAIR_START = "64Mi"
_OF_MEMORY = (ErrorDetail.OUT_OF_MEMORY, ErrorDetail.INIT_DIED)
_OF_STARTING = (Cause.CONTAINER_CONFIG, Cause.POD_NETWORK)
_WRONG_UNIT = re.compile(r"([1-9]\d{0,4})(m?)")


class MemoryLimitTooLow(Fault, frozen=True):
    container: str
    written: str
    meant: str  # "" if its unit is right
    request_too: bool
    edit: TemplateEdit

    def say(self) -> str:
        lead = f"The memory limit of {self.container} is {self.written}"
        if not self.meant:
            return f"{lead}, too little for the runtime to start it."
        return f"{lead}, and m means thousandths of a byte." if self.written.endswith("m") else f"{lead} bytes."

    def remedies(self) -> tuple[Remedy, ...]:
        limit = self.meant or A_FAIR_START
        action = f"Write the limit as {limit}" if self.meant else f"Raise the limit, to {limit} for a start"
        flags = (f"--limits=memory={limit}", *([f"--requests=memory={limit}"] if self.request_too else []))
        note = "The request is the same, so change both." if self.request_too else ""
        return (self.edit.by_set(action, "resources", "-c", self.container, *flags, note=note),)


class InitOutOfMemory(Fault, frozen=True):
    FACTOR: ClassVar[int] = 2
    container: str
    limit: int  # 0 if it has none
    edit: TemplateEdit

    def say(self) -> str:
        if not self.limit:
            return "It has no memory limit of its own, so the pod or the node ran out."
        return f"It needs more than its memory limit of {exact(MEMORY, self.limit)}."

    def remedies(self) -> tuple[Remedy, ...]:
        if not self.limit:
            return (Remedy(f"Give {self.container} a memory request for what it uses, so that it gets the room"),)
        limit = exact(MEMORY, max(self.limit * self.FACTOR, 2 * SELDOM_ENOUGH))
        change = {"initContainers": [{"name": self.container, "resources": {"limits": {MEMORY: limit}}}]}
        action = f"Raise the memory limit of {self.container}, to {limit} for a start"
        return (self.edit.by_patch(action, change, "We cannot see how much it needs."),)


def after_error(failure: CannotStart, case: Case) -> Iterator[Link]:
    error = failure.error
    unexplained = error.cause in _OF_STARTING and error.is_unclassified and not error.names_the_network
    if not (is_of_the_runtime(error) or unexplained) or error.detail not in (None, ErrorDetail.CGROUP, *_OF_MEMORY):
        return
    named = case.pod.spec.container_named(failure.container)
    limited = [each for each in ((named,) if named else case.pod.spec.all_containers) if each.limit_of(MEMORY)]
    lowest = min(limited, key=lambda each: each.limit_of(MEMORY), default=None)
    if lowest and lowest.limit_of(MEMORY) < (SELDOM_ENOUGH if error.detail in _OF_MEMORY else NEVER_ENOUGH):
        yield _too_low(lowest, case)


def after_exit(failure: InitContainerFails, case: Case) -> Iterator[Link]:
    container = case.pod.spec.container_named(failure.container)
    if not container or failure.ended.reason not in ("OOMKilled", "StartError", "ContainerCannotRun"):
        return
    if 0 < container.limit_of(MEMORY) < NEVER_ENOUGH:
        yield _too_low(container, case)
    elif failure.ended.reason == "OOMKilled":
        edit = TemplateEdit.of(case, container.name)
        yield InitOutOfMemory(case.pod.ref, container.name, container.limit_of(MEMORY), edit)


def _too_low(container: Container, case: Case) -> MemoryLimitTooLow:
    written = str(container.resources.limits[MEMORY])
    wrong_unit = _WRONG_UNIT.fullmatch(written)
    meant = f"{wrong_unit[1]}Mi" if wrong_unit and int(wrong_unit[1]) * MI >= NEVER_ENOUGH else ""
    request_too = container.resources.requests.get(MEMORY) == container.resources.limits[MEMORY]
    edit = TemplateEdit.of(case, container.name)
    return MemoryLimitTooLow(case.pod.ref, container.name, written, meant, request_too, edit)
