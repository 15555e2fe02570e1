import pytest

from bot.cluster.transform import Compactor
from bot.diagnosis.autoscaling import AutoscalerReport
from bot.diagnosis.selector_typos import UnmetRequirement
from bot.model.snapshot import Gap
from tests.answers import assert_holds, card, commands, evidence
from tests.builders import deployment, node, pod, spec
from tests.incidents.autoscalers import AUTOSCALERS, FAILURES, FULL, PROMISE, node_pool, nominated


@pytest.mark.parametrize("name", AUTOSCALERS)
def test_what_an_autoscalers_event_means(name):
    objects, state, expected, _ = AUTOSCALERS[name]

    diagnosis = card(objects)

    assert diagnosis.finding.autoscaler == state
    assert (diagnosis.finding.outlook == "clearing") is (state == "scaling-up")
    assert_holds(diagnosis, *expected)


def test_a_node_claim_that_we_may_not_read_is_not_gone():
    assert card(FULL, nominated(), gaps={"NodeClaim": Gap.FORBIDDEN}).finding.autoscaler == "scaling-up"


def test_a_pool_at_zero_is_no_typo_in_the_selector():
    nodes = [node("n1", labels={"karpenter.sh/nodepool": "spot-a"}), node_pool("spot-b")]

    diagnosis = card(nodes, deployment(spec(nodeSelector={"karpenter.sh/nodepool": "spot-b"})))

    assert not any(unmet.correction for unmet in evidence(diagnosis, UnmetRequirement))
    assert not any("kubectl patch deployment" in command for command in commands(diagnosis))


@pytest.mark.parametrize("failure", FAILURES.values(), ids=list(FAILURES))
def test_a_failed_scale_up_ends_the_promise(failure):
    diagnosis = card(node("n1", used="4"), pod(), PROMISE, Compactor().compact(failure))

    assert (diagnosis.finding.autoscaler, diagnosis.finding.outlook) == ("launch-failed", "needs-room")
    (report,) = evidence(diagnosis, AutoscalerReport)
    assert "out of resources" in (report.error or report.event.text)
