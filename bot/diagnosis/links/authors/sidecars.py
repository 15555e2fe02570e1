"""A webhook that is older than native sidecars drops their restartPolicy, and the pod then waits for them to exit."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.links.authors import written
from bot.diagnosis.links.rule import ask_for
from bot.diagnosis.start_evidence import InitContainerRuns
from bot.model.chain import Fault, Link, Remedy
from bot.model.kinds import Kind, Ref


class SidecarLostRestartPolicy(Fault, frozen=True):
    container: str
    webhooks: tuple[Ref, ...]

    def say(self) -> str:
        who = f"a mutating webhook{written.suspects(self.webhooks)}"
        return f"The template makes {self.container} a sidecar, but {who} removed its restartPolicy: Always."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Upgrade that webhook to a release built for Kubernetes 1.28 or later"
        return (Remedy(action, written.show_webhooks(self.webhooks), written.RECREATE),)


def follow(running: InitContainerRuns, case: Case) -> Iterator[Link]:
    template = written.written_spec(case)
    meant = template.container_named(running.container) if template else None
    if meant and meant.restarts_always and not running.sidecar:
        yield SidecarLostRestartPolicy(case.workload, running.container, written.mutating_webhooks(case))
        yield from ask_for(case.snapshot, case.workload, Kind.MUTATING_WEBHOOKS)
