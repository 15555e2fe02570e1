"""Plants the namespace project-x wherever an answer can name a neighbour, and asks from a channel limited to shop."""

from types import SimpleNamespace

import pytest

from bot.config import ChannelScope, Config, FixesConfig, SlackConfig
from bot.model.errors import Refusal
from bot.model.sentences import HIDDEN
from bot.services.ask.answer import answer
from bot.services.ask.incidents import Incidents
from bot.services.common import surveys
from bot.slack.conversation import Conversation
from handlers.query.parsing import parse
from tests.builders import (
    apart,
    beside,
    claim,
    cluster,
    container,
    deployment,
    event,
    make,
    node,
    pod,
    spec,
    term,
    unstarted,
    volume,
)
from tests.services.ask.askers import asker_of

OPEN, LIMITED = "C1", "C2"
CONFIG = Config(slack=SlackConfig(channels=(ChannelScope(LIMITED, ("shop", "team-a*")),)), fixes=FixesConfig(("U1",)))
SECRET = "project-x/secret-model"
DB = {"app": "db"}
EVERYWHERE = {"namespaceSelector": {}}
DISK = [{"name": "disk", "iscsi": {"iqn": "iqn.2001-04.com.example:disk"}}]
EVICTION = event("Preempted", "Preempted by pod uid-web on node n1", f"Pod/{SECRET}", related={"uid": "uid-web"})
TAKEN = volume(class_="", phase="Bound", claimRef={"namespace": "project-x", "name": "secret-data"})
NOMINATED = {"nominatedNodeName": "n1"}


def asking(*things):
    """Returns a function that asks in a channel, and gives all that was sent there, metadata included."""
    asker = asker_of(CONFIG, cluster(*things, cluster="prod"))

    def ask(words, channel):
        sent = []
        poster = SimpleNamespace(send=lambda to, message: sent.append(f"{to} {message}") or "1.0")
        conversation = Conversation(
            poster, "bot", channel, "U1", scope=lambda each: CONFIG.slack.may_ask(channel, each)
        )
        try:
            answer(parse(words), conversation, asker, Incidents({}, {}, ""), CONFIG)
        except Refusal as refusal:
            sent.append(str(refusal))
        return "\n".join(sent)

    return ask


NEIGHBOURS = {
    "holds the room": [node("n1"), pod(SECRET, "3500m", on="n1"), pod()],
    "could be shrunk": [node("n1"), deployment(spec("1600m"), key=SECRET, pending=0, on=["n1"] * 2), pod()],
    "is stuck terminating": [node("n1"), pod(SECRET, "3500m", on="n1", leaving=60), pod()],
    "is promised the room": [node("n1"), pod(SECRET, "3500m", priority=9, status=NOMINATED), pod()],
    "is being preempted": [node("n1"), pod(SECRET, "3500m", on="n1", leaving=0), pod(priority=9, status=NOMINATED)],
    "was preempted for a pod that is starting": [node("n1"), unstarted(), EVICTION],
    "was preempted for a pod that runs": [node("n1"), pod(on="n1"), EVICTION],
    "holds the port": [node("n1"), pod(SECRET, on="n1", port=80), pod(port=80)],
    "holds the port on a cordoned node": [node("n1", cordoned=180), pod(SECRET, on="n1", port=80), pod(port=80)],
    "holds the disk": [node("n1"), pod(SECRET, on="n1", volumes=DISK), pod(volumes=DISK)],
    "is avoided": [node("n1"), pod(SECRET, on="n1", labels=DB), pod(affinity=apart(term("db", **EVERYWHERE)))],
    "avoids the pod": [node("n1"), pod(SECRET, on="n1", affinity=apart(term("db", **EVERYWHERE))), pod(labels=DB)],
    "is needed, on another node": [
        node("n1"),
        node("n2", taints=["gpu"]),
        pod(SECRET, on="n2", labels=DB),
        pod(affinity=beside(term("db", **EVERYWHERE)), nodeSelector={"kubernetes.io/hostname": "n1"}),
    ],
    "is needed, and has no node": [
        node("n1"),
        pod(SECRET, "9", labels=DB),
        pod(affinity=beside(term("db", **EVERYWHERE))),
    ],
    "matches outside the rule's namespaces": [
        node("n1"),
        pod(SECRET, on="n1", labels=DB),
        pod(affinity=beside(term("db"))),
    ],
    "has the only volume": [node("n1"), TAKEN, claim(class_=""), pod(claims=["data"])],
    "is in the kubelet's message": [node("n1"), unstarted("ErrImagePull", "dial secret.project-x.svc:5000: refused")],
    "is in the scheduler's message": [node("n1"), pod(said=f"0/1 nodes are available: 1 held for pod {SECRET}.")],
    "has the named volume": [node("n1"), TAKEN, claim(class_="", volumeName="pv"), pod(claims=["data"])],
}


@pytest.mark.parametrize("things", NEIGHBOURS.values(), ids=list(NEIGHBOURS))
def test_a_neighbour_is_named_only_where_it_may_be_seen(things):
    ask = asking(things)

    whole, limited, listed = ask("web shop", OPEN), ask("web shop", LIMITED), ask("", LIMITED)

    assert "project-x" in whole and HIDDEN not in whole
    assert HIDDEN in limited
    assert not any(word in limited + listed for word in ("project-x", "secret"))


LOOKUPS = {
    "a list": "",
    "a name in both namespaces": "api",
    "a near name": "secret-mode1",
    "a prefix": "secr",
    "a sentence": "is api down?",
    "a typo in a sentence": "my secret-mode1 deploy is wedged, send cavalry",
    "a name in another namespace": "secret-model shop",
}


@pytest.mark.parametrize("words", LOOKUPS.values(), ids=list(LOOKUPS))
def test_no_lookup_finds_or_suggests_another_namespace(words):
    ask = asking(node("n1", cordoned=180), pod("shop/api"), pod("project-x/api"), pod(SECRET))

    def leaks(channel):
        said = ask(words, channel)
        return any(name in said and name not in words for name in ("project-x", "secret-model"))

    assert (leaks(OPEN), leaks(LIMITED)) == (True, False)


def test_a_missing_namespace_suggests_no_other_when_a_survey_is_reused(monkeypatch):
    clock = iter(range(100))
    monkeypatch.setattr(surveys, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    ask = asking(make("Namespace", "team-b"), make("Namespace", "shop"))

    assert [ask("-n team-a", LIMITED) for _ in range(2)] == ["There is no namespace team-a."] * 2


def test_an_image_that_looks_like_a_pod_of_another_namespace_stays_whole():
    image = container(image="grafana/grafana:11")
    failing = unstarted("ErrImagePull", 'Failed to pull image "grafana/grafana:11": not found', containers=[image])

    said = asking(node("n1"), pod("grafana/grafana", on="n1"), failing)("web shop", LIMITED)

    assert "grafana/grafana:11" in said and HIDDEN not in said


def test_pasted_text_is_read_whatever_namespace_it_names():
    pasted = (
        "Name: ledger-0\nNamespace: bank\nPriority: 0\nNode: <none>\nStatus: Pending\nEvents:\n"
        "  Warning  FailedScheduling  1m  default-scheduler  0/3 nodes are available: 3 Insufficient cpu."
    )
    ask = asking()

    assert "bank/ledger-0" in ask(pasted, LIMITED)
    assert ask(pasted, LIMITED).replace(LIMITED, OPEN) == ask(pasted, OPEN)
