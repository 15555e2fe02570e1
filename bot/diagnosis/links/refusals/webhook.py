"""A webhook does not answer: from its configuration to its Service, and on to its pods."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.links.agent_health import agent_faults
from bot.diagnosis.links.refusals.webhook_faults import (
    FailingWebhook,
    WebhookBlocksItself,
    WebhookCertificate,
    WebhookHasNoPod,
    WebhookServiceGone,
    WebhookUnreachable,
)
from bot.diagnosis.links.rule import ask_for
from bot.diagnosis.reported_errors import CreationRefused
from bot.inventory.agents import Agent, agent_of
from bot.inventory.owners import top_owners, workload_of
from bot.inventory.refusals import rejection_of
from bot.model.chain import Link
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.selectors import LabelSelector
from bot.model.snapshot import Snapshot
from bot.model.webhooks import MutatingWebhooks, Service, ValidatingWebhooks, Webhook
from bot.signals.admission import AdmissionCheck
from bot.signals.admission_details import CallError, read_webhook_call

_KINDS = (Kind.MUTATING_WEBHOOKS, Kind.VALIDATING_WEBHOOKS, Kind.SERVICE)
_OF_CERTIFICATES = (CallError.EXPIRED, CallError.WRONG_NAME, CallError.UNTRUSTED)
_OF_THE_PATH = (CallError.TIMEOUT, CallError.REFUSED, CallError.NOT_ROUTABLE, CallError.NO_PORT)


def follow(refused: CreationRefused, case: Case) -> Iterator[Link]:
    if refused.rejection.check is AdmissionCheck.WEBHOOK_DOWN:
        yield from ask_for(case.snapshot, case.workload, *_KINDS)
        yield from _faults(refused.rejection.subject, refused.rejection.text, case.snapshot)


def _faults(name: str, message: str, snapshot: Snapshot) -> Iterator[Link]:
    call = read_webhook_call(message)
    configuration, webhook = _configured(name, snapshot)
    target = webhook.client_config.service if webhook else None
    ref = Ref(Kind.SERVICE, target.namespace, target.name) if target else call.service
    hook, about = (
        FailingWebhook(name, configuration, _siblings(configuration, ref, snapshot)),
        ref or configuration or Ref("Webhook", "", name),
    )
    service = snapshot.get(Service, about.namespace, about.name)
    # Every cluster has this one, so a dump without it holds the Services of only some namespaces.
    sees_all = snapshot.sees(Kind.SERVICE) and snapshot.get(Service, "default", "kubernetes")
    if not service and (call.error is CallError.NO_SERVICE or (target and sees_all)):
        yield WebhookServiceGone(about, hook)
        return
    backends = _backends(ref, service, snapshot) if ref else []
    ready = sum(pod.ready for backend in backends for pod in backend.pods)
    selector = service.spec.selector if service and snapshot.sees(Kind.POD) else {}
    if not ready and (
        selector or call.error is CallError.NO_ENDPOINTS or (backends and call.error is CallError.REFUSED)
    ):
        if any(_is_refused_by(name, backend, snapshot) for backend in backends):
            yield WebhookBlocksItself(about, hook)
            return
        yield WebhookHasNoPod(about, hook, "" if backends else str(LabelSelector(selector)))
        yield from agent_faults("the webhook's server", backends, snapshot)
    elif call.error and call.error in _OF_CERTIFICATES:
        owned = (backend.workload for backend in backends if backend.owner)
        yield WebhookCertificate(about, hook, call.error, next(owned, None) if service else None)
    elif call.error and call.error in _OF_THE_PATH and ref:
        ports = (p for p in (service.spec.ports if service else ()) if p.port == (target.port if target else 443))
        yield WebhookUnreachable(
            about, hook, call.error, ready, next((str(p.target_port or p.port) for p in ports), "")
        )


def _configured(name: str, snapshot: Snapshot) -> tuple[Ref | None, Webhook | None]:
    """Several configurations can have a webhook of one name. One whose Service is gone is the one that fails."""
    found = [
        (configuration.ref, webhook)
        for configuration in (*snapshot.every(MutatingWebhooks), *snapshot.every(ValidatingWebhooks))
        for webhook in configuration.webhooks
        if webhook.name == name and webhook.failure_policy != "Ignore"
    ]

    def is_served(pair: tuple[Ref, Webhook]) -> bool:
        target = pair[1].client_config.service
        return not target or bool(snapshot.get(Service, target.namespace, target.name))

    return min(found, key=is_served) if found else (None, None)


def _siblings(configuration: Ref | None, service: Ref | None, snapshot: Snapshot) -> tuple[Ref, ...]:
    """The other configurations whose every webhook calls this Service. They would refuse the pod next."""

    def calls_it(webhook: Webhook) -> bool:
        target = webhook.client_config.service
        return bool(target and service and (target.namespace, target.name) == (service.namespace, service.name))

    everything = (*snapshot.every(MutatingWebhooks), *snapshot.every(ValidatingWebhooks))
    same = (each.ref for each in everything if each.webhooks and all(map(calls_it, each.webhooks)))
    return tuple(sorted(ref for ref in same if configuration and ref != configuration))


def _backends(ref: Ref, service: Service | None, snapshot: Snapshot) -> list[Agent]:
    """The workloads behind the Service. If that was not read, the one of the same name."""
    owners = [owner for owner in top_owners(snapshot, ref.namespace) if owner.KIND is not Kind.JOB]
    if not service:
        names = (ref.name, ref.name.removesuffix("-svc"), ref.name.removesuffix("-service"))
        return [agent_of(owner.ref, snapshot) for owner in owners if owner.name in names]
    if not (wanted := service.spec.selector.items()):
        return []
    pods = (pod for pod in snapshot.objects_in(Pod, ref.namespace).values() if wanted <= pod.labels.items())
    workloads = {workload_of(pod, snapshot) for pod in pods if not pod.finished}
    workloads |= {owner.ref for owner in owners if wanted <= owner.spec.template.metadata.labels.items()}
    return [agent_of(workload, snapshot) for workload in sorted(workloads)]


def _is_refused_by(webhook: str, backend: Agent, snapshot: Snapshot) -> bool:
    found = rejection_of(backend.owner, snapshot) if backend.owner else None
    return found is not None and (found[0].check, found[0].subject) == (AdmissionCheck.WEBHOOK_DOWN, webhook)
