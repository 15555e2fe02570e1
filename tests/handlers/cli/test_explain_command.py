"""With no name, `explain` prints each card before it computes the next."""

import json
from types import SimpleNamespace

import pytest

from bot.cluster import api, dumps
from bot.explain import diagnose
from bot.model.diagnosis import Question
from bot.services.ask import one_shot
from bot.services.ask.requests import AboutCluster
from handlers.cli.explain_command import from_request
from handlers.cli.source import Source
from tests.builders import cluster, node, pod

NAMES = ["first", "second", "third"]


@pytest.fixture(params=[[], ["dump.json"]], ids=["live", "from a dump"])
def printed(request, monkeypatch, capsys):
    """Runs the command. Returns what it printed before each card was computed, and after the last."""

    def run(names, as_json=False):
        snapshot, pieces, real = cluster(node("n1", cordoned=60), [pod(name) for name in names]), [], diagnose.offer
        server = SimpleNamespace(namespace="default", site=lambda: snapshot.site, version=str, now=lambda: snapshot.now)
        server.retrying = str
        monkeypatch.setattr(api, "connect", lambda *_: server)
        monkeypatch.setattr(one_shot, "lister_for", lambda *_: SimpleNamespace(snapshot=snapshot, may_lag=False))
        monkeypatch.setattr(dumps, "read_dumps", lambda *_: snapshot)
        monkeypatch.setattr(diagnose, "offer", lambda case: pieces.append(capsys.readouterr().out) or real(case))
        from_request(AboutCluster((Question(),)), Source(dumps=request.param), as_json)
        return [*pieces, capsys.readouterr().out]

    return run


def test_cards_are_printed_as_they_come(printed):
    shown = [[name for name in NAMES if f"shop/{name}" in piece] for piece in printed(NAMES)]

    assert shown == [[], ["first"], ["second"], ["third"]]


def test_json_is_one_document_at_the_end(printed):
    *early, document = printed(NAMES, as_json=True)

    assert not any(early)
    assert [each["pods"] for each in json.loads(document)["diagnoses"]] == [[name] for name in NAMES]


def test_no_card_is_an_all_clear(printed):
    assert printed([]) == ["Nothing is Pending.\n"]
