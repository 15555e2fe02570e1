"""`pendingbot doctor`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from bot.cluster.api import Api, connect, connect_own
from bot.cluster.errors import ApiError
from bot.config import ClusterConfig, Config, ConfigError, load_config
from bot.model.errors import Refusal
from bot.model.words import count
from bot.render.text import line
from bot.services.doctor.cluster_checks import check_cluster, check_home, connection_failure
from bot.services.doctor.findings import CheckResult, Grade
from bot.services.doctor.slack_checks import check_config, check_slack
from bot.slack.web import web_client
from handlers.slack.tokens import read_tokens

_COLOURS = {Grade.OK: "green", Grade.WARN: "yellow", Grade.FAIL: "bold red"}


def doctor(config_path: Path | None, kubeconfig: str) -> int:
    console, grades = Console(highlight=False, soft_wrap=True), Counter[Grade]()
    for heading, checks in _sections(config_path, kubeconfig):
        console.print(Text(line(heading), "bold"))
        for check in checks:
            grades[check.grade] += 1
            console.print(Text.assemble("  ", (f"{check.grade:<6}", _COLOURS[check.grade]), line(check.found)))
            if check.remedy:
                console.print(Text(f"        → {line(check.remedy)}"))
        console.print()
    console.print(f"{count(grades[Grade.FAIL], 'failure')}, {count(grades[Grade.WARN], 'warning')}.")
    return 1 if grades[Grade.FAIL] else 0


def _sections(config_path: Path | None, kubeconfig: str) -> Iterator[tuple[str, Iterable[CheckResult]]]:
    try:
        config = load_config(config_path)
    except ConfigError as error:
        yield (
            "Config",
            [CheckResult(Grade.FAIL, str(error), "Mend it; the other checks need it. See docs/configuration.md.")],
        )
        return
    read = f"{config_path} is valid." if config_path else "No --config was given, so the defaults apply."
    yield "Config", [CheckResult(Grade.OK, read), *check_config(config)]
    yield from _clusters(config, kubeconfig)
    yield "Slack", _slack(config)


def _clusters(config: Config, kubeconfig: str) -> Iterator[tuple[str, Iterable[CheckResult]]]:
    reached: dict[str, Api | None] = {}
    for cluster in config.clusters or (ClusterConfig(),):
        name = cluster.name if config.clusters else ""
        try:
            api = connect(cluster.context or None, kubeconfig)
            name = api.site(config, name).cluster
            version = api.version()
        except ApiError as error:
            reached[name] = None
            yield f"Cluster {name}", [connection_failure(error)]
        else:
            reached[name] = api
            yield f"Cluster {name}", check_cluster(api, version, name, config)
    if home := connect_own() or next(iter(reached.values())):
        yield f"The bot's own namespace, {home.namespace}", check_home(home, list(reached), config)


def _slack(config: Config) -> Iterator[CheckResult]:
    try:
        tokens = read_tokens()
    except Refusal as refusal:
        yield CheckResult(Grade.FAIL, str(refusal), "docs/slack.md shows where Slack keeps each token.")
    else:
        yield from check_slack(web_client(tokens.bot, os.environ.get("SLACK_API_URL")), tokens.app, config)
