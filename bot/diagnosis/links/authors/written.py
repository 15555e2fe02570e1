"""What a pod's template said, and which webhooks may have changed it."""

from bot.diagnosis.case import Case
from bot.inventory.owners import revision_hash, revisions
from bot.model.cause import Outlook
from bot.model.kinds import Ref
from bot.model.namespaces import Namespace
from bot.model.pod import PodSpec
from bot.model.webhooks import MutatingWebhooks
from bot.model.words import listed
from bot.model.workloads import Job

RECREATE = "Then delete the Pending pods, which keep what they were given."


def is_unplaced(case: Case) -> bool:
    return bool(case.pods) and not case.pod.spec.node_name and case.outlook is not Outlook.CLEARING


def written_spec(case: Case) -> PodSpec | None:
    """The spec that the pod was made from. None unless we are sure, or a later edit would pass for a mutation."""
    owner = case.owner
    if owner is None:
        return None
    own = (each.template for each in revisions(owner, case.snapshot) if each.template_hash == revision_hash(case.pod))
    unedited = isinstance(owner, Job) or owner.metadata.generation <= 1
    template = next(own, owner.spec.template if unedited else None)
    return template.spec if template and template.spec.containers else None


def mutating_webhooks(case: Case) -> tuple[Ref, ...]:
    """The configurations with a webhook that is called for this pod."""
    namespace = case.snapshot.get(Namespace, "", case.namespace)
    return tuple(
        sorted(
            configuration.ref
            for configuration in case.snapshot.every(MutatingWebhooks)
            if any(
                webhook.sees_new_pods
                and webhook.object_selector.matches(case.pod.labels)
                and (not namespace or webhook.namespace_selector.matches(namespace.labels))
                for webhook in configuration.webhooks
            )
        )
    )


def suspects(webhooks: tuple[Ref, ...]) -> str:
    """Such as " (a or b)", to follow the words "a mutating webhook"."""
    return f" ({listed((ref.name for ref in webhooks), joiner='or')})" if webhooks else ""


def show_webhooks(webhooks: tuple[Ref, ...]) -> tuple[tuple[str, ...], ...]:
    names = [ref.name for ref in webhooks[:3]]
    return (("describe" if names else "get", "mutatingwebhookconfigurations", *names),)
