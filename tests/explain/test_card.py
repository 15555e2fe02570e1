import shlex

import pytest

from bot.diagnosis.causes.insufficient_resources import NodesFull
from bot.diagnosis.node_table import OtherNodes
from bot.explain.diagnose import survey
from bot.fixes.rules.uncordon import UncordonNotEnough
from bot.model.cause import Cause
from tests.answers import Like, all_evidence, assert_holds, card, commands, fix_of
from tests.builders import cluster, deployment, node, pod, spec
from tests.incidents import INCIDENTS, ROWS


def test_every_cause_has_an_incident():
    assert set(INCIDENTS) == set(Cause)


@pytest.mark.parametrize("row", ROWS.values(), ids=list(ROWS))
def test_a_card_holds_the_evidence_for_its_cause(row):
    diagnosis = card(row.objects)

    assert (diagnosis.finding.cause, diagnosis.finding.outlook) == (row.cause, row.outlook)
    assert_holds(diagnosis, *row.evidence)


@pytest.mark.parametrize("row", ROWS.values(), ids=list(ROWS))
def test_what_holds_for_every_card(row):
    cause, objects = row.cause, row.objects
    diagnosis = card(objects, context="prod admin")

    assert survey(cluster(objects, context="prod admin"), "shop") == (diagnosis.finding,)
    assert diagnosis.finding.causes[0] == cause
    assert diagnosis.finding.since
    assert diagnosis.docs_url.startswith("https://kubernetes.io/docs/")
    assert diagnosis.confirm
    assert 1 <= len(diagnosis.fixes) <= 3
    for command in commands(diagnosis):
        assert not command.startswith("kubectl") or shlex.split(command)[-2:] == ["--context", "prod admin"]
    for fix in diagnosis.fixes:
        assert fix.clears != 0
        assert not fix.clears or (fix.commands and all(command.startswith("kubectl ") for command in fix.commands))


def test_a_thousand_nodes_make_as_short_a_card_as_five():
    def incident(size):
        full = [node(f"n{i}", used="3900m", labels={"pool": "general"}) for i in range(size)]
        return card(full, [node(f"x{i}") for i in range(size)], deployment(spec(nodeSelector={"pool": "general"})))

    few, many = incident(5), incident(1000)

    assert len(all_evidence(many)) <= len(all_evidence(few))
    assert len(many.nodes) == 2000
    assert_holds(many, Like(NodesFull, nodes__blocked=1000), Like(OtherNodes, nodes=1000))


def test_a_tempting_uncordon_that_would_fail_gets_a_line():
    diagnosis = card(node("n1", cordoned=60, used="3880m"), pod())

    assert_holds(diagnosis, Like(UncordonNotEnough, node="n1"))
    assert not fix_of(diagnosis, "uncordon")
