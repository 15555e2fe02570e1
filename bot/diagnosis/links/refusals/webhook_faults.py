"""The ways in which a webhook fails to answer. The link's object is its Service, where that is known."""

import msgspec
from msgspec import Struct

from bot.model.chain import Fault, Remedy
from bot.model.kinds import Ref
from bot.signals.admission_details import CallError

_LIST = ("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations")
_UNCHECKED = "Pods made meanwhile get none of its checks or changes. Set it back afterwards, and restart them."
_CERTIFICATE = {
    CallError.EXPIRED: "has expired",
    CallError.WRONG_NAME: "is not for the name of its Service",
    CallError.UNTRUSTED: "is not signed by the caBundle of its configuration",
}


class FailingWebhook(Struct, frozen=True):
    name: str
    configuration: Ref | None  # None if it was not read
    siblings: tuple[Ref, ...] = ()  # other configurations that call the same Service

    def bypass(self, opening: str) -> Remedy:
        action = f"{opening} set failurePolicy to Ignore on {self.configuration or f'the webhook {self.name}'}"
        if not self.configuration:
            return Remedy(action, (_LIST,), _UNCHECKED)
        patch = msgspec.json.encode({"webhooks": [{"name": self.name, "failurePolicy": "Ignore"}]}).decode()
        return Remedy(action, (("patch", self.configuration.kubectl_name, "-p", patch),), _UNCHECKED)

    def removal(self) -> Remedy:
        action = f"If it was uninstalled, delete the leftover {self.configuration or 'webhook configuration'}"
        action += f" and {len(self.siblings)} more that call the same Service" if self.siblings else ""
        names = (each.kubectl_name for each in (self.configuration, *self.siblings) if each)
        command = ("delete", *names) if self.configuration else _LIST
        return Remedy(action, (command,), "Save a copy first. All its webhooks stop checking and changing objects.")


class WebhookFault(Fault, frozen=True):
    hook: FailingWebhook

    @property
    def service(self) -> str:
        return f"Its Service {self.object.namespace}/{self.object.name}" if self.object.namespace else "Its Service"

    def _look(self) -> tuple[tuple[str, ...], ...]:
        namespace = self.object.namespace
        return (("get", "pods,endpoints", "-n", namespace, "-o", "wide"),) if namespace else ()


class WebhookServiceGone(WebhookFault, frozen=True):
    def say(self) -> str:
        return f"{self.service} does not exist, but its configuration is still there."

    def remedies(self) -> tuple[Remedy, ...]:
        return (self.hook.removal(), Remedy("If it is still wanted, install it again"))


class WebhookHasNoPod(WebhookFault, frozen=True):
    selector: str  # set if no pod and no workload matches it

    def say(self) -> str:
        if self.selector:
            return f"{self.service} selects {self.selector}, and no pod has those labels."
        return f"{self.service} has no Ready pod."

    def remedies(self) -> tuple[Remedy, ...]:
        back = Remedy("Bring the webhook's own pods back", self._look())
        return (back, self.hook.removal()) if self.selector else (back,)


class WebhookBlocksItself(WebhookFault, frozen=True):
    def say(self) -> str:
        return f"{self.service} has no Ready pod, and the webhook refuses its own pods too, so it cannot recover."

    def remedies(self) -> tuple[Remedy, ...]:
        lasting = f"Then leave {self.object.namespace} out of its namespaceSelector, so that this cannot recur"
        return (self.hook.bypass("Until its own pods run,"), Remedy(lasting))


class WebhookCertificate(WebhookFault, frozen=True):
    error: CallError
    backend: Ref | None

    def say(self) -> str:
        return f"Its certificate {_CERTIFICATE[self.error]}."

    def remedies(self) -> tuple[Remedy, ...]:
        backend = self.backend
        restart = (("rollout", "restart", backend.kubectl_name, "-n", backend.namespace),) if backend else ()
        action = "Issue its certificate again, put that CA in the configuration's caBundle, and restart its pods"
        note = "A restart alone helps only a webhook that makes its own. If cert-manager does, check its cainjector."
        return (Remedy(action, restart, note),)


class WebhookUnreachable(WebhookFault, frozen=True):
    error: CallError
    ready: int  # 0 if its pods are not known
    port: str  # on its pods; empty if it is not known

    def say(self) -> str:
        opening = "Its pods are Ready, but the" if self.ready else "The"
        if self.error is CallError.TIMEOUT:
            return f"{opening} API server's calls to it time out."
        if self.error is CallError.NOT_ROUTABLE:
            return f"{opening} control plane cannot route to pod addresses, as with an overlay network on EKS."
        if self.error is CallError.NO_PORT:
            return f"{self.service} does not have the port that its configuration calls."
        return f"{opening} connection to {f'port {self.port}' if self.port else 'it'} is refused."

    def remedies(self) -> tuple[Remedy, ...]:
        port = f"port {self.port}" if self.port else "the Service's targetPort"
        action = "Make the configuration's port, the Service's targetPort and the port that it listens on agree"
        note = ""
        if self.error is CallError.TIMEOUT:
            action = f"Let the control plane reach the webhook's pods on {port}"
            note = "Look at the nodes' security group or firewall, then at NetworkPolicies and the API server's proxy."
        elif self.error is CallError.NOT_ROUTABLE:
            action = "Run the webhook with hostNetwork: true, on a port that is free on the nodes"
        if not self.ready and self.error in (CallError.TIMEOUT, CallError.REFUSED):
            action = f"Check that the webhook's pods are Ready. If they are, {action[0].lower()}{action[1:]}"
        return (Remedy(action, self._look(), note),)
