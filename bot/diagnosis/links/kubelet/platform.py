"""An image that is not built for its node's architecture or operating system."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.label_names import ARCH, OS
from bot.diagnosis.links.kubelet.siblings import nodes_of, running_image
from bot.diagnosis.links.kubelet.template_edit import TemplateEdit
from bot.diagnosis.reported_errors import CannotStart
from bot.diagnosis.start_evidence import InitContainerFails
from bot.model.chain import Fault, Link, Remedy
from bot.model.snapshot import Snapshot
from bot.signals.error_details import ErrorDetail
from bot.signals.kubelet import KubeletFault

_EXEC_FORMAT_EXITS = (126, 255)  # the message is in the log, which we do not read


class WrongPlatform(Fault, frozen=True):
    node: str
    platform: str  # such as linux/arm64
    label: str  # the one in which other nodes differ
    other: str  # its value there, or "" if there is no such node that the pod may select
    runs_there: bool
    edit: TemplateEdit

    def say(self) -> str:
        there = f", and the same image runs on {self.other} nodes" if self.runs_there else ""
        return f"{self.node} is {self.platform}{there}."

    def remedies(self) -> tuple[Remedy, ...]:
        build = Remedy(f"Use an image that is built for {self.platform}, or for several platforms")
        if not self.other:
            return (build,)
        note = "" if self.runs_there else f"First check that the image is built for {self.other}."
        selector = {"nodeSelector": {self.label: self.other}}
        select = self.edit.by_patch(f"Keep it on nodes with {self.label}={self.other}", selector, note)
        return (select, build) if self.runs_there or self.other == "linux" else (build, select)


def after_error(failure: CannotStart, case: Case) -> Iterator[Link]:
    error = failure.error
    mismatch = error.fault is KubeletFault.IMAGE_PLATFORM or error.detail is ErrorDetail.WRONG_FORMAT
    if mismatch and (fault := _compare(failure.container, case)):
        yield fault


def after_exit(failure: InitContainerFails, case: Case) -> Iterator[Link]:
    """An exit code alone proves nothing, so the image must run on the other platform, and never on this one."""
    suspect = failure.ended.exit_code in _EXEC_FORMAT_EXITS and failure.ended.reason == "Error"  # a reboot is Unknown
    fault = _compare(failure.container, case) if suspect else None
    if fault and fault.runs_there:
        yield fault


def _compare(name: str, case: Case) -> WrongPlatform | None:
    spec, nodes = case.pod.spec, case.snapshot.nodes
    node, container = nodes.get(spec.node_name), spec.container_named(name)
    if not (node and container and ARCH in node.labels):
        return None
    own = _platform(node.labels)
    working = {_platform(nodes[n].labels) for n in nodes_of(running_image(case, container.image)) if n in nodes}
    if own in working:
        return None
    others = sorted(each for each in working or case.snapshot.derived(_platforms) if each != own and each[1])
    system, arch = next((each for each in others if each[0] == own[0]), others[0] if others else own)
    label, value = (OS, system) if system != own[0] else (ARCH, arch)
    usable = others and (working or (value != "windows" and label not in spec.node_selector))
    other = value if usable else ""
    return WrongPlatform(
        case.pod.ref, node.name, "/".join(own), label, other, bool(working and other), TemplateEdit.of(case)
    )


def _platform(labels: dict[str, str]) -> tuple[str, str]:
    return labels.get(OS, "linux"), labels.get(ARCH, "")


def _platforms(snapshot: Snapshot) -> set[tuple[str, str]]:
    return {_platform(node.labels) for node in snapshot.nodes.values()}
