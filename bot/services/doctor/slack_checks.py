"""Checks of the config and of Slack: tokens, scopes, channels and approver groups. Nothing is posted."""

import os
from collections.abc import Iterator

from slack_sdk import WebClient

from bot.config import Config, SlackConfig
from bot.model.words import count, listed
from bot.services.doctor.findings import CheckResult, Grade
from bot.slack import probes
from bot.slack.approvers import UserGroups
from bot.slack.errors import BadCredentials, CannotPost, SlackFailure
from bot.slack.workspace import Workspace, identify

_NEEDED = ("commands", "chat:write", "app_mentions:read")
_HISTORY = ("channels:history", "groups:history")
_ADD_SCOPES = "Add them under OAuth & Permissions, then reinstall the app."
_BOT_TOKEN = "Set it to the Bot User OAuth Token (xoxb-…), from OAuth & Permissions."
_APP_TOKEN = "Set it to an App-Level Token (xapp-…) with connections:write, from Basic Information."
_NETWORK = "Check the way out to Slack (HTTPS_PROXY, SLACK_API_URL, a network policy), and try again."


def check_config(config: Config) -> Iterator[CheckResult]:
    if not (config.watchdog.channel or config.watchdog.routes):
        yield CheckResult(Grade.WARN, "No channel is set for alerts.", "Set watchdog.channel to a channel's ID.")
    if not _approvers(config):
        yield CheckResult(
            Grade.WARN, "There are no approvers, so cards have no buttons.", "List IDs in fixes.approvers."
        )
    if config.fixes.dry_run:
        yield CheckResult(Grade.WARN, "Buttons change nothing.", "Remove fixes.dryRun once you trust them.")
    if (token_file := config.http.metrics_token_file) and not os.access(token_file, os.R_OK):
        found = f"{token_file} cannot be read, so /metrics names no workload."
        yield CheckResult(Grade.WARN, found, "Mount the token there, or correct http.metricsTokenFile.")
    yield from _check_alert_scopes(config)


def _check_alert_scopes(config: Config) -> Iterator[CheckResult]:
    """Warns of each alert channel that slack.channels keeps from seeing namespaces that are routed to it."""
    default, routes = config.watchdog.channel, config.watchdog.routes
    remedy = "Add them to its entry in slack.channels, or route them to a channel that may see them."
    for route in routes:
        if hidden := [
            each for each in route.namespaces or ("*",) if not _may_see_all(config.slack, route.channel, each)
        ]:
            diverted = default and all(_may_see_all(config.slack, default, each) for each in hidden)
            result = f"go to {default} instead" if diverted else "may go out with their names hidden"
            which = listed(hidden, 6) if route.namespaces else "every namespace"
            found = f"A route sends {which} to {route.channel}, which may not see all of that: those alerts {result}."
            yield CheckResult(Grade.WARN, found, remedy)
    all_routed = any(not (route.clusters or route.namespaces or route.labels) for route in routes)
    if default and not all_routed and not _may_see_all(config.slack, default, "*"):
        allowed = listed(config.slack.namespaces_of(default) or (), 6)
        limit = f"only {allowed}" if allowed else "no namespace"
        found = (
            f"watchdog.channel {default} may see {limit}: alerts of other namespaces go there with their names hidden."
        )
        yield CheckResult(Grade.WARN, found, remedy)


def _may_see_all(slack: SlackConfig, channel: str, pattern: str) -> bool:
    """Whether the channel may see every namespace that matches `pattern`.

    It tries the shortest match and an overlong one, filled with a character that only a wildcard matches.
    """
    return all(slack.may_ask(channel, pattern.replace("?", "_").replace("*", "_" * length)) for length in (0, 64))


def check_slack(client: WebClient, app_token: str, config: Config) -> Iterator[CheckResult]:
    try:
        installation, workspace = probes.installation(client), identify(client)
    except SlackFailure as failure:
        yield _token_failure("SLACK_BOT_TOKEN", failure, _BOT_TOKEN)
        installation = None
    if installation and installation.bot:
        yield CheckResult(
            Grade.OK,
            f"SLACK_BOT_TOKEN is that of @{installation.bot} in {installation.workspace} ({workspace.team}).",
        )
    elif installation:
        yield CheckResult(Grade.FAIL, "SLACK_BOT_TOKEN is a person's token, not a bot's.", _BOT_TOKEN)
    yield _check_connection_mode(client, app_token)
    if installation:
        groups = [approver for approver in _approvers(config) if approver.startswith("S")]
        yield _check_scopes(installation.scopes, groups)
        yield from _check_grid(workspace, installation.scopes)
        channels = (config.watchdog.channel, *(rule.channel for rule in config.watchdog.routes))
        scoped = (scope.channel for scope in config.slack.channels)
        for channel in filter(None, dict.fromkeys((*channels, *scoped))):
            yield _check_channel(client, channel, installation, takes_alerts=channel in channels)
        yield from (_check_group(UserGroups(client, workspace), group) for group in groups)


def _approvers(config: Config) -> list[str]:
    own = (approver for cluster in config.clusters for approver in cluster.approvers)
    return list(dict.fromkeys((*config.fixes.approvers, *own)))


def _token_failure(variable: str, failure: SlackFailure, remedy: str) -> CheckResult:
    if isinstance(failure, BadCredentials):
        return CheckResult(Grade.FAIL, f"Slack refused {variable} ({failure.code}).", remedy)
    return CheckResult(Grade.FAIL, f"{variable} could not be checked. {failure}", _NETWORK)


def _check_connection_mode(client: WebClient, app_token: str) -> CheckResult:
    if not app_token:
        return CheckResult(
            Grade.WARN,
            "HTTP mode: SLACK_SIGNING_SECRET is set, but only a request from Slack can test it.",
            "Start the bot and type /pending help; a wrong secret shows in the log.",
        )
    try:
        probes.try_app_token(client, app_token)
    except SlackFailure as failure:
        return _token_failure("SLACK_APP_TOKEN", failure, _APP_TOKEN)
    return CheckResult(Grade.OK, "SLACK_APP_TOKEN may open Socket Mode connections.")


def _check_scopes(granted: frozenset[str], groups: list[str]) -> CheckResult:
    needed = (*_NEEDED, *(["usergroups:read"] if groups else []))
    missing = [scope for scope in (*needed, *_HISTORY) if scope not in granted]
    if not missing:
        return CheckResult(Grade.OK, "The app has the scopes that it needs.")
    grade = Grade.WARN if granted.issuperset(needed) else Grade.FAIL
    return CheckResult(grade, f"The app lacks these scopes: {listed(missing, 6)}.", _ADD_SCOPES)


def _check_grid(workspace: Workspace, granted: frozenset[str]) -> Iterator[CheckResult]:
    if not (organisation := workspace.organisation):
        return
    try:
        if organisation.org_wide and not organisation.workspaces():
            remedy = "Add it to workspaces in the organisation's settings, under Integrations."
            yield CheckResult(Grade.FAIL, "The app is installed in the organisation, but in no workspace.", remedy)
    except SlackFailure as failure:
        yield CheckResult(Grade.FAIL, f"The app's workspaces could not be listed. {failure}", _NETWORK)
    if "users:read" in granted:
        yield CheckResult(Grade.OK, f"People of the whole organisation {organisation.id} may ask and click.")
    else:
        yield CheckResult(
            Grade.WARN,
            "Without the scope users:read, colleagues from workspaces that the app is not in may be refused.",
            "Add it under OAuth & Permissions and reinstall the app, or list their workspaces in slack.teams.",
        )


def _check_channel(
    client: WebClient, channel: str, installation: probes.Installation, takes_alerts: bool
) -> CheckResult:
    invite = f"In that channel, type /invite @{installation.bot or 'pendingbot'}."
    try:
        probes.try_channel(client, channel)
    except CannotPost as failure:
        if failure.code != "not_in_channel":
            return CheckResult(Grade.FAIL, f"{channel} does not exist, or is private.", f"Check the ID. {invite}")
        fatal = takes_alerts and "chat:write.public" not in installation.scopes
        return CheckResult(Grade.FAIL if fatal else Grade.WARN, f"The bot is not in {channel}.", invite)
    except BadCredentials:
        return CheckResult(Grade.WARN, f"{channel} cannot be checked without the history scopes.", _ADD_SCOPES)
    except SlackFailure as failure:
        return CheckResult(Grade.FAIL, f"{channel} could not be checked. {failure}", _NETWORK)
    return CheckResult(Grade.OK, f"The bot is in {channel}.")


def _check_group(groups: UserGroups, group: str) -> CheckResult:
    try:
        members = groups.members(group)
    except SlackFailure as failure:
        return CheckResult(
            Grade.FAIL,
            f"The approver group {group} cannot be looked up, so its members are denied. {failure}",
            "Check the ID on the group's page. User groups need usergroups:read and a paid plan.",
        )
    if not members:
        return CheckResult(Grade.WARN, f"The approver group {group} is empty.", "Add people to it.")
    return CheckResult(Grade.OK, f"The approver group {group} has {count(len(members), 'member')}.")
