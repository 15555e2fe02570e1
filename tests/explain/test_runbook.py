"""The runbook's prose and the code agree, and the pages made from it are current."""

from importlib.resources import files
from string import Formatter

import pytest

from bot.explain import runbook
from bot.explain.offline import explain_cause, explain_text
from bot.explain.runbook import Filler, RunbookStep, page_for
from bot.model.cause import Cause
from bot.model.change import Command
from bot.model.kinds import Ref
from bot.model.snapshot import Gap, Site
from tests import queues
from tests.answers import card, commands, text
from tests.builders import HOST, ZONE, ago, bound, budget, claim, event, node, pod, quota, storage_class, unstarted
from tests.explain.test_offline import FITTING
from tests.incidents import ROWS, auto_mode
from tests.incidents.parts import EKS, FORBIDDEN, USES_DATA, pulling, rejected
from tests.signals.detailed_errors import DETAILED
from tools.causes_doc import DOCS, outdated, pages

EPHEMERAL = pod(volumes=[{"name": "tmp", "ephemeral": {}}])
NOWHERE = [{"matchLabelExpressions": [{"key": ZONE, "values": ["z"]}]}]
# With the incidents, these reach every step of the runbook.
RARER = [
    *auto_mode.INCIDENTS,
    [node("n1", labels={HOST: "n1.internal"}), USES_DATA, bound(at={HOST: "n1"})],
    [node("n1"), EPHEMERAL],
    [node("n1"), EPHEMERAL, claim("web-tmp")],
    [node("n1"), USES_DATA, claim(meta={"deletionTimestamp": ago(1)})],
    [node("n1"), USES_DATA, bound()[0]],
    [node("n1"), USES_DATA, claim(), storage_class(allowedTopologies=NOWHERE)],
    [node("n1", taints=["node.cilium.io/agent-not-ready"]), pod()],
    [node("n1", taints=["karpenter.sh/disrupted"]), pod()],
    [node("n1", labels=EKS, taints=["eks.amazonaws.com/compute-type=fargate"]), pod()],
    [node("n1", labels={"pool": "a"}, cordoned=60), pod()],
    *(
        [
            node("n1", zone="a", labels={label: "a"}, cordoned=60, kubelet="v1.32.1"),
            node("n2", labels={label: "a"}, used="4", kubelet="v1.33.1", changed=90),
            pod(),
        ]
        for label in ("eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool")
    ),
    [node("n1", cordoned=60), pod(), pod("db", on="n1", labels={"app": "db"}), budget("db", "db")],
    [node("n1"), pod(schedulerName="fargate-scheduler", said="Misconfigured Fargate Profile: no role")],
    [node("n1"), unstarted("InvalidImageName")],
    [node("n1"), unstarted("ErrImageNeverPull")],
    [node("n1"), unstarted("CreateContainerConfigError", "container has runAsNonRoot and image will run as root")],
    [node("n1"), unstarted("CreateContainerError", "no command specified")],
    [node("n1"), unstarted(), event("FailedMount", "configmap references non-existent config key: a")],
    [node("n1"), unstarted(), event("FailedMount", "Unable to attach or mount volumes: timed out")],
    pulling("no match for platform in manifest"),
    pulling("something new"),
    pulling("403 Forbidden", "europe-docker.pkg.dev/shop/web:9"),
    pulling("401 Unauthorized", "shop.azurecr.io/web:9"),
    [node("n1"), unstarted("CreateContainerError", "something new")],
    [node("n1"), unstarted(), event("FailedCreatePodSandBox", "plugin is not ready")],
    *([node("n1"), unstarted(), event(reason, message)] for reason, message, _ in DETAILED),
    [rejected(FORBIDDEN + "failed quota: small: must specify limits.cpu for: app"), quota()],
    rejected(FORBIDDEN + "no PriorityClass with name urgent was found"),
    rejected(FORBIDDEN + "ValidatingAdmissionPolicy 'owners' with binding 'all' denied request: no owner"),
    rejected('admission webhook "a.example.com" denied the request: no'),
    rejected(FORBIDDEN + "namespace shop is being terminated"),
]
PASTES = (
    "pod didn't trigger scale-up: 1 max node group size reached",
    'Failed to schedule pod, incompatible requirements, label "tier" does not have known values',
    "Scale-up failed for group blue: no capacity",
    "Pod should schedule on: nodeclaim/spot-x",
    "pod didn't trigger scale-up: 1 node(s) had volume node affinity conflict",
    *(paste for paste, _ in FITTING.values()),
)
ARN = "arn:aws:eks:eu-west-1:123456789012:cluster/prod"


def steps_of(cause):
    found = page_for(cause)
    return *found.confirm, *found.advice, *found.prevent


def test_there_is_one_page_for_each_cause():
    names = {entry.name.removesuffix(".yaml") for entry in files(runbook).iterdir() if entry.name.endswith(".yaml")}

    assert names == set(Cause)


@pytest.fixture(scope="module")
def reached():
    """By cause, the tags and facts of each card made. They are seen as the runbook is filled."""
    found, commands_of = {cause: [] for cause in Cause}, Filler.commands
    with pytest.MonkeyPatch.context() as patch:
        fillers = []
        patch.setattr(Filler, "commands", lambda self, steps: fillers.append(self) or commands_of(self, steps))
        for objects in [*(row.objects for row in ROWS.values()), *RARER]:
            for context in "", ARN:
                found[card(objects, context=context).finding.cause].append(fillers[-1])
        card(node("n1"), USES_DATA, bound(at={HOST: "n0"}), gaps={"Node": Gap.UNREADABLE})
        found[Cause.VOLUME_ZONE].append(fillers[-1])
        for held in (queues.workload(key="web"), queues.pod_group("web")):
            found[card(held).finding.cause].append(fillers[-1])
        for paste in PASTES:
            found[explain_text(paste).finding.cause].append(fillers[-1])
        for cause in Cause:
            explain_cause(cause)
            found[cause].append(fillers[-1])
    return found


@pytest.mark.parametrize("cause", Cause)
def test_every_tag_and_fact_is_one_that_the_code_makes(cause, reached):
    tags = {tag for filler in reached[cause] for tag in filler.tags}
    facts = {name for filler in reached[cause] for name, fact in filler.facts.items() if fact}
    facts |= {
        f"{name}_namespace" for filler in reached[cause] for name, fact in filler.facts.items() if isinstance(fact, Ref)
    }

    for step in steps_of(cause):
        assert set(step.when) <= tags
        assert {name for template in step.run for _, name, _, _ in Formatter().parse(template) if name} <= facts


@pytest.mark.parametrize("cause", Cause)
def test_a_cause_has_a_card_with_no_cluster(cause):
    diagnosis = explain_cause(cause)

    assert diagnosis.why and diagnosis.fixes and diagnosis.confirm
    assert not any(command.startswith(("aws", "gcloud", "az")) for command in commands(diagnosis))
    assert "None" not in text(diagnosis)


def test_a_fact_that_could_pass_for_a_flag_drops_its_command():
    step = RunbookStep(run=("kubectl describe node {node}", "kubectl get nodes"))

    assert Filler(Site(), {"node": "--all"}, ()).commands([step]) == (Command("kubectl get nodes"),)


def test_the_pages_are_current():
    assert outdated(DOCS) == [], "run `make docs`"


def test_an_edited_or_missing_page_is_noticed(tmp_path):
    (tmp_path / "causes.md").write_text(pages()["causes.md"] + "An edit.", encoding="utf-8")

    assert outdated(tmp_path) == ["causes.md", "decision-tree.md"]
