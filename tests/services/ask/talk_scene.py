"""Two clusters full of names that are also common words or an alert's own labels, many of them stuck."""

import re
from types import SimpleNamespace

from bot.config import ChannelScope, Config, SlackConfig
from bot.model.errors import Refusal
from bot.services.ask.answer import answer
from bot.services.ask.incidents import Incidents
from bot.slack.conversation import Conversation
from tests.builders import ago, cluster, deployment, make, node, owned_by, pod, spec
from tests.services.ask.askers import asker_of

OPEN, LIMITED = "C1", "C2"
CONFIG = Config(slack=SlackConfig(channels=(ChannelScope(LIMITED, ("shop",)),)))
HASH = "7d9f8c6b5"
CHECKOUT, CART, WEB = f"checkout-{HASH}-x2k4z", f"cart-{HASH}-x2k4z", f"web-{HASH}-x2k4z"
EXPORTER = f"kps-kube-state-metrics-{HASH}-x2k4z"


def app(key, stuck=True, **meta):
    """A Deployment with one pod, NAME-HASH-x2k4z."""
    name = key.partition("/")[2]
    return [
        deployment(key=key, pending=int(stuck), on=[] if stuck else ["n1"], meta=meta)[0],
        make("ReplicaSet", f"{key}-{HASH}", owned_by("Deployment", name)),
        pod(f"{key}-{HASH}-x2k4z", on="" if stuck else "n1", meta=owned_by("ReplicaSet", f"{name}-{HASH}")),
    ]


def run(key, kind="Job", suffix="x2k4z", **meta):
    """A Job or a StatefulSet with one Pending pod."""
    owner = make(kind, key, meta, spec={"template": {"spec": spec()}}, status={"active": 1, "replicas": 1})
    return [owner, pod(f"{key}-{suffix}", meta=owned_by(kind, owner.name))]


def helm(release, **more):
    return {"meta.helm.sh/release-name": release, **more}


def argo(application):
    return {"argocd.argoproj.io/tracking-id": f"{application}:apps/Deployment:any/any"}


NAMESPACES = ("shop", "blog", "pay", "quiet", "data", "default", "monitoring", "argocd", "flux-system", "ledger")
PROD = cluster(
    [make("Namespace", name) for name in NAMESPACES],
    node("n1", "100", cordoned=30),
    app("shop/checkout", annotations=argo("checkout-prod")),
    app("shop/cart", labels={"kustomize.toolkit.fluxcd.io/name": "storefront"}),
    app("blog/comments", labels={"kustomize.toolkit.fluxcd.io/name": "storefront"}),
    app("shop/web"),
    app("blog/web", stuck=False),
    app("shop/worker"),
    app("blog/worker"),
    app("shop/search", stuck=False, annotations=argo("argocd_search-prod")),
    app("shop/status"),
    run("shop/cache", "StatefulSet", "0"),
    [run(f"shop/prune-2931000{n}", creationTimestamp=ago(9 - n), **owned_by("CronJob", "prune")) for n in range(3)],
    app("pay/billing", stuck=False, annotations=helm("billing")),
    run("pay/db-migrate", annotations={"helm.sh/hook": "pre-upgrade"}),
    app("data/mq-broker", stuck=False, annotations=helm("mq")),
    app("data/etl-api", stuck=False, annotations=helm("etl")),
    run("data/etl-schema", annotations={"helm.sh/hook": "pre-upgrade"}),
    app("ledger/ledger", stuck=False),
    app("ledger/auditor"),
    app("quiet/docs", stuck=False),
    app("default/update-agent"),
    app("default/warning"),
    app("monitoring/kps-kube-state-metrics", stuck=False),
    app("monitoring/kube-state-metrics"),
    app("monitoring/prometheus"),
    app("monitoring/grafana"),
    cluster="prod",
)
STAGING = cluster(
    [make("Namespace", name) for name in ("shop", "lab")],
    node("n1", "100", cordoned=30),
    app("shop/checkout", stuck=False),
    app("lab/trainer"),
    cluster="staging",
)


def answered(request, channel=OPEN, incidents=None):
    """The workloads that get a card, or "list NAMESPACES" for a list, or else nothing; and all that was said."""
    sent = []
    poster = SimpleNamespace(send=lambda to, message: sent.append((to, message)) or "1.0")
    conversation = Conversation(poster, "bot", channel, "U1", "1.0", scope=lambda n: CONFIG.slack.may_ask(channel, n))
    try:
        answer(request, conversation, asker_of(CONFIG, PROD, STAGING), incidents or Incidents({}, {}, ""), CONFIG)
    except Refusal as refusal:
        return "", str(refusal)
    said, about = str([message for _, message in sent]), [to.metadata["event_payload"] for to, _ in sent]
    if not (about := [each for each in about if "workload" in each]):
        return " ".join(["list", *sorted(set(re.findall(r"(?:[🔴🟠⏸] |'text': ')([a-z]+)/", said)))]), said
    return " ".join(sorted(f"{each['namespace']}/{each['workload'].partition('/')[2]}" for each in about)), said
