import pytest

from bot.model.snapshot import Gap
from tests.answers import card
from tests.builders import pod

SAID = "0/3 nodes are available: 3 Insufficient memory."


@pytest.mark.parametrize(("gap", "where"), [(Gap.FORBIDDEN, "-n shop"), (Gap.MISSING, "-A")])
def test_someone_with_rights_in_one_namespace_gets_commands_for_it(gap, where):
    diagnosis = card(pod(said=SAID), gaps={"Pod": gap, "Node": gap})

    (top,) = (command for fix in diagnosis.fixes for command in fix.commands if " top " in command)
    assert f"top pods {where} " in top
