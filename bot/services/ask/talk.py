"""Answers for all that a sentence, an alert or an earlier answer names."""

import re
from collections.abc import Iterable, Sequence

from bot.explain.offline import explain_text
from bot.explain.talk import Topic
from bot.model.diagnosis import Finding, Question
from bot.model.errors import NoSuchName, NotPending, Refusal
from bot.model.words import count, listed, sentences
from bot.services.ask.asker import MAX_WORKLOADS, Asker, Found, StillLoading
from bot.services.ask.caveats import with_caveats
from bot.services.ask.periods import looks_back
from bot.services.ask.requests import AboutCluster, AboutMessage, AboutTalk, AboutWorkload
from bot.signals.paste.reading import looks_pasted

MAX_QUESTIONS = 20
MAX_SENTENCES = 5
_NO_POD = "I found no pod in that message, and no output to read. Mention me with a name: web shop."
_NO_NAME = "I found no pod, workload, release or namespace that I know in that. Give a name, such as: web shop."
_ALL = re.compile(r"(?i)\b(?:anything|everything|on[- ]?call|hand-?o(?:ver|ff))\b")
_THE_REST = re.compile(r"(?i)\b(?:anything|everything|what)\b.{0,40}\b(?:else|except|besides|apart from|other than)\b")


def read_talk(request: AboutTalk, asker: Asker, channel: str) -> Topic:
    """What to answer a sentence with. It has at least one question."""
    topic = asker.topic(request.text, channel)
    if topic.questions and not (topic.questions[0].name and _THE_REST.search(request.text)):
        return topic
    if topic.questions or topic.places or not topic.unknown:  # "is anything stuck?"
        return _about_all(topic)
    if len(topic.unknown) == 1:  # it may be a moment old, or a typo too far from any name to be matched
        return Topic((Question(topic.unknown[0]),), clusters=topic.clusters)
    if _ALL.search(request.text) or looks_back(request.text):
        return Topic((Question(),), clusters=topic.clusters, notes=("I know no workload that this names.",))
    raise NoSuchName(sentences(_NO_NAME, *asker.blind_spots()))


def read_names(request: AboutCluster, asker: Asker, channel: str) -> Found:
    """Two bare words are a name and its namespace, or failing that two workloads, or a workload and its cluster."""
    try:
        return asker.ask(request, channel)
    except NoSuchName:
        first = request.readings[0]
        if not (request.cluster or first.namespace) and (topic := asker.topic(first.name, channel)).places:
            return ask_topic(_about_all(topic), asker, channel)
        if request.cluster or request.readings[1:] != (Question(first.namespace, first.name),) or not first.namespace:
            raise
        topic = asker.topic(f"{first.name} {first.namespace}", channel)
        if topic.unknown or len({each.name for each in topic.questions if each.name}) + len(topic.clusters) < 2:
            raise
        return ask_topic(topic, asker, channel)


def read_message(request: AboutMessage, asker: Asker, channel: str) -> Found:
    """Diagnoses what a message names in the live cluster or, failing that, from the message's own text."""
    topic = asker.topic(request.text, channel, from_bot=request.from_bot)
    try:
        if not topic.questions:
            raise NoSuchName(sentences(_NO_POD, *asker.blind_spots()))
        if not topic.questions[0].name and (pasted := _from_text(request.text, [])):
            return pasted  # it says more than a list of its namespace
        return ask_topic(topic, asker, channel)
    except StillLoading:
        raise
    except Refusal as why_not:
        if pasted := _from_text(request.text, [str(why_not)] if topic.questions else []):
            return pasted
        raise


def ask_each(
    requests: Sequence[AboutCluster | AboutWorkload],
    asker: Asker,
    channel: str,
    notes: Sequence[str] = (),
    brief: bool = False,
) -> Found:
    """One answer for all. What is not Pending or was not found becomes a note, or the refusal if nothing is left."""
    answers: list[Found] = []
    refusals: list[Refusal] = []
    for request in requests:
        try:
            answers.append(asker.ask(request, channel, brief))
        except StillLoading:
            raise
        except Refusal as refusal:
            refusals.append(refusal)
    refusals.sort(key=lambda each: (isinstance(each, NotPending), isinstance(each, NoSuchName)))
    said = list(dict.fromkeys(map(str, refusals)))
    more = [f"There is no card for {len(said) - MAX_SENTENCES} more."] if said[MAX_SENTENCES:] else []
    remarks = [*notes, *filter(None, [sentences(*said[:MAX_SENTENCES], *more)])]
    if not answers:
        raise type(refusals[0])(sentences(remarks[-1], *notes))
    return _merged(answers, remarks)


def _about_all(topic: Topic) -> Topic:
    notes = [f"I answer for workloads, so this is not only about {listed(topic.places)}."] if topic.places else []
    return Topic((Question(),), clusters=topic.clusters, notes=tuple(notes))


def ask_topic(topic: Topic, asker: Asker, channel: str) -> Found:
    notes, clusters = list(topic.notes), [cluster for cluster in topic.clusters if asker.knows(cluster)]
    # Monitoring may call one of our clusters by another name, or be speaking of one that we do not watch.
    if foreign := [cluster for cluster in topic.clusters if cluster not in clusters]:
        clusters = []
        notes.append(
            f"The message is about the cluster {listed(foreign)}, and I watch none by that name: this may be another."
        )
    if left := len(topic.questions[MAX_QUESTIONS:]):
        notes.append(f"I did not look at {count(left, 'more name')} in the message.")
    asked = [AboutCluster((each,), cluster) for each in topic.questions[:MAX_QUESTIONS] for cluster in clusters or [""]]
    return ask_each(asked, asker, channel, notes, brief=topic.stuck > MAX_WORKLOADS)


def _merged(answers: Sequence[Found], remarks: Sequence[str]) -> Found:
    """Two names may lead to one workload, which is then told of once."""
    ordered = list({_key(each.finding): each for answer in answers for each in answer.diagnoses}.values())
    findings = {_key(finding): finding for answer in answers for finding in answer.findings}
    notes = tuple(dict.fromkeys((*remarks, *(note for answer in answers for note in answer.notes))))
    if findings:
        return Found(findings=tuple((findings | {_key(d.finding): d.finding for d in ordered}).values()), notes=notes)
    return Found((with_caveats(ordered[0], remarks), *ordered[1:]), notes=notes)


def _key(finding: Finding) -> object:
    return finding.cluster, finding.workload, finding.cause, finding.pods


def _from_text(text: str, notes: Iterable[str]) -> Found | None:
    try:
        return Found((with_caveats(explain_text(text), notes),)) if looks_pasted(text) else None
    except Refusal:
        return None
