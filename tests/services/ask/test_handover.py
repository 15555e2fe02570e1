from types import SimpleNamespace

import pytest

from bot.alerts.state import State
from bot.config import Config
from bot.model.errors import NotPending
from bot.services.ask.answer import answer
from bot.services.ask.incidents import Incidents
from bot.services.ask.requests import AboutCluster
from bot.slack.conversation import Conversation
from tests.builders import cluster, node
from tests.services.ask.askers import asker_of


def test_an_all_clear_reads_the_state_once():
    reads = []
    incidents = Incidents({"prod": SimpleNamespace(read=lambda: reads.append(1) or State())}, {}, "")
    asker = asker_of(Config(), cluster(node("n1"), cluster="prod"))

    with pytest.raises(NotPending, match="Nothing is Pending"):
        answer(AboutCluster(), Conversation(None, "bot", "C1", "U1"), asker, incidents, Config())

    assert len(reads) == 1
