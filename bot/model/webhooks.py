"""Admission webhooks, and the Services behind them."""

from typing import ClassVar

from msgspec import field

from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Labels, Resource
from bot.model.selectors import LabelSelector


class ServicePort(ApiStruct, frozen=True):
    port: int = 0
    target_port: int | str = 0


class ServiceSpec(ApiStruct, frozen=True):
    selector: Labels = field(default_factory=dict)
    ports: tuple[ServicePort, ...] = ()


class Service(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.SERVICE
    spec: ServiceSpec = ServiceSpec()


class ServiceRef(ApiStruct, frozen=True):
    namespace: str = ""
    name: str = ""
    port: int = 443


class ClientConfig(ApiStruct, frozen=True):
    """`url` is not decoded, because its path can hold a token."""

    service: ServiceRef | None = None


class WebhookRule(ApiStruct, frozen=True):
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()

    @property
    def matches_new_pods(self) -> bool:
        return bool(
            {"", "*"} & {*self.api_groups}
            and {"pods", "pods/*", "*", "*/*"} & {*self.resources}
            and {"CREATE", "*"} & {*self.operations}
        )


class Webhook(ApiStruct, frozen=True):
    name: str = ""
    client_config: ClientConfig = ClientConfig()
    rules: tuple[WebhookRule, ...] = ()
    failure_policy: str = "Fail"
    namespace_selector: LabelSelector = LabelSelector()
    object_selector: LabelSelector = LabelSelector()

    @property
    def sees_new_pods(self) -> bool:
        return any(rule.matches_new_pods for rule in self.rules)


class WebhookConfiguration(Resource, frozen=True):
    webhooks: tuple[Webhook, ...] = ()


class MutatingWebhooks(WebhookConfiguration, frozen=True):
    KIND: ClassVar[Kind] = Kind.MUTATING_WEBHOOKS


class ValidatingWebhooks(WebhookConfiguration, frozen=True):
    KIND: ClassVar[Kind] = Kind.VALIDATING_WEBHOOKS
