"""From a request to messages in Slack."""

from dataclasses import replace
from datetime import timedelta
from itertools import groupby

from bot.config import Config
from bot.explain.offline import explain_cause, explain_text
from bot.explain.talk import Topic
from bot.model.cause import Cause
from bot.model.diagnosis import Diagnosis, Question
from bot.model.errors import NotPending
from bot.model.kinds import Ref
from bot.model.sentences import everything
from bot.render.blocks import notice
from bot.render.button_value import offer
from bot.render.help import help_message
from bot.render.history import KEPT_FOR, history
from bot.render.listing import listing
from bot.services.ask.asker import MAX_WORKLOADS, Asker, Found
from bot.services.ask.incidents import Incidents
from bot.services.ask.periods import looks_back, period_in
from bot.services.ask.requests import (
    AboutCause,
    AboutCluster,
    AboutMessage,
    AboutTalk,
    AboutText,
    AboutWorkload,
    AboutWorkloads,
    Help,
    History,
    Request,
)
from bot.services.ask.talk import ask_each, ask_topic, read_message, read_names, read_talk
from bot.slack.conversation import Conversation


def answer(request: Request, conversation: Conversation, asker: Asker, incidents: Incidents, config: Config) -> None:
    """Raises Refusal where the answer is one sentence."""
    match request:
        case Help():
            conversation.reply_privately(help_message([cluster.name for cluster in config.clusters]))
            return
        case History():
            _post_history(request.name, period_in(request.period, asker.now()), conversation, incidents)
            return
        case AboutCluster(readings=(Question(name="", namespace=""),)):
            _hand_over(request, conversation, asker, incidents)
            return
        case AboutCause():
            found = Found((explain_cause(request.cause),))
        case AboutText():
            found = Found((explain_text(request.text),))
            if found.diagnoses[0].finding.cause is Cause.UNKNOWN:  # such as `get pods`, which only names the pod
                found = read_message(AboutMessage(request.text), asker, conversation.channel)
        case AboutMessage():
            found = read_message(request, asker, conversation.channel)
        case AboutTalk():
            topic = read_talk(request, asker, conversation.channel)
            if looks_back(request.text):  # the present follows, since what began last night may still be open
                _post_past(topic, period_in(request.text, asker.now()), conversation, incidents)
            if topic.questions == (Question(),) and not (topic.notes or topic.clusters):
                _hand_over(AboutCluster(), conversation, asker, incidents)
                return
            found = ask_topic(topic, asker, conversation.channel)
        case AboutCluster():
            found = read_names(request, asker, conversation.channel)
        case AboutWorkload():
            found = asker.ask(request, conversation.channel)
        case AboutWorkloads():
            found = ask_each(request.workloads, asker, conversation.channel)
    if found.diagnoses and found.diagnoses[0].now is None:
        # No cluster was read, so the answer names only what the asker supplied, which may be from any cluster.
        conversation = replace(conversation, scope=everything)
    workloads = [list(same) for _, same in groupby(found.diagnoses, key=_workload)]
    if 0 < len(workloads) <= MAX_WORKLOADS:
        for diagnoses in workloads:
            conversation.post_diagnoses(diagnoses, offer(config))
    else:
        findings = found.findings or [each.finding for each in found.diagnoses]
        alerts = incidents.open(findings, conversation.scope)
        conversation.post_message(listing(findings, asker.now(), found.notes, conversation.scope, alerts))


def _post_history(name: str, period: timedelta | None, conversation: Conversation, incidents: Incidents) -> None:
    within = min(period, KEPT_FOR) if period else None
    past = incidents.past(conversation.channel, name, conversation.scope, within)
    conversation.post_message(history(past, name, conversation.scope, within))


def _post_past(topic: Topic, period: timedelta | None, conversation: Conversation, incidents: Incidents) -> None:
    for question in topic.questions[:MAX_WORKLOADS]:
        name = "/".join(filter(None, (question.namespace, question.name))) or next(iter(topic.clusters), "")
        try:
            _post_history(name, period, conversation, incidents)
        except NotPending as none:
            if period:  # or else the present would pass for the answer
                conversation.post_message(notice(str(none)))


def _hand_over(request: AboutCluster, conversation: Conversation, asker: Asker, incidents: Incidents) -> None:
    """An alert can be open while no pod waits, as a CronJob's is between its runs."""
    blind_spots, all_clear = asker.blind_spots(), None
    try:
        found = asker.ask(request, conversation.channel)
    except NotPending as nothing:
        found, all_clear = Found(), nothing
    alerts = incidents.open(found.findings, conversation.scope, idle_in=None if blind_spots else request.cluster)
    if all_clear and not alerts:
        raise all_clear
    conversation.post_message(listing(found.findings, asker.now(), found.notes, conversation.scope, alerts))


def _workload(diagnosis: Diagnosis) -> tuple[str, Ref | None]:
    return diagnosis.finding.cluster, diagnosis.finding.workload
