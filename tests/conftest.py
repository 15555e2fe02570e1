import os
import tempfile

import pytest
from xdist.scheduler import LoadFileScheduling

from tests.rig import programs
from tests.rig.child import wait_for
from tests.rig.controlplane import ControlPlane
from tests.rig.process import Bot
from tests.rig.slack import Slack
from tests.rig.world import World

# Slack's WebSocket client ignores NO_PROXY, so loopback is reached only with no proxy at all.
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
CREDENTIALS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "KUBERNETES_SERVICE_HOST")
BUTTONS = "tests/e2e/buttons/"


def pytest_configure(config):
    """Lets child processes share bytecode in a temporary folder, or each bot would compile all that it imports."""
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", ""):
        folder = tempfile.TemporaryDirectory(prefix="pendingbot-bytecode-", ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["PYTHONPYCACHEPREFIX"] = folder.name


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "plane" in item.fixturenames:
            item.add_marker(pytest.mark.cluster)
    # Files that need a control plane take longest. The quick ones come last, and even out the workers' ends.
    slow = {item.path for item in items if item.get_closest_marker("cluster")}
    items.sort(key=lambda item: item.path not in slow)


class _ByFile(LoadFileScheduling):
    """The tests of buttons share three bots, so their files go to one worker."""

    def _split_scope(self, nodeid):
        return BUTTONS if nodeid.startswith(BUTTONS) else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _ByFile(config, log)


def pytest_terminal_summary(terminalreporter):
    skipped = [report for report in terminalreporter.stats.get("skipped", []) if "cluster" in report.keywords]
    if skipped:
        terminalreporter.section(f"{len(skipped)} TESTS ON A REAL CONTROL PLANE WERE SKIPPED", "!", red=True, bold=True)


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """No test reaches the developer's own cluster or workspace by default."""
    for name in (*PROXIES, *CREDENTIALS):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("KUBECONFIG", os.devnull)


def _install_or_skip(install):
    try:
        return install()
    except programs.NoBuild as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def kubectl_program():
    return _install_or_skip(programs.kubernetes) / "kubectl"


@pytest.fixture(scope="session")
def helm_program():
    return _install_or_skip(programs.helm)


@pytest.fixture(scope="session")
def promtool_program():
    return _install_or_skip(programs.promtool)


@pytest.fixture(scope="session")
def plane():
    with _install_or_skip(ControlPlane) as started:
        yield started


@pytest.fixture
def world(plane):
    plane.start_api_server()
    empty = World(plane)
    empty.reset()
    return empty


@pytest.fixture
def slack():
    with Slack() as workspace:
        yield workspace
    # The bot may fall back on plain text and so hide that a card was rejected.
    assert workspace.breaches == []


@pytest.fixture
def start_bot(world, slack, tmp_path):
    """Starts `pendingbot run` against the control plane and the stand-in. `mode` is socket, http or no-slack."""
    started = []

    def start(config=None, kubeconfig=None, mode="socket", ready=True, environment=None):
        tokens, arguments = ({}, ["--no-slack"]) if mode == "no-slack" else (slack.environment(mode), [])
        variables = world.plane.environment(kubeconfig) | tokens | {"POD_NAME": f"pendingbot-{len(started)}"}
        connected = set(slack.sockets.connections)
        started.append(bot := Bot(tmp_path, config or {}, variables | (environment or {}), arguments))
        if mode == "http":
            slack.deliver_to(bot.events_url)
        if ready:
            bot.wait_until_ready()
        if ready and mode == "socket":
            wait_for(lambda: set(slack.sockets.connections) - connected, "Socket Mode connection")
        return bot

    yield start
    for bot in started:
        bot.kill()
        print(bot.output())  # pytest shows it if the test failed
