"""Finds what a sentence or another tool's alert is about, by looking up its words among the clusters' names.

A person means the names that they use. An alert also holds words that are names only by chance, so there the surest
kind of word wins, and a doubtful one never leads to an all-clear.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct, structs

from bot.explain.common_words import KINDS, LABEL_NAMESPACES, LABEL_VALUES, TOOLS, is_common
from bot.explain.groups import GroupKind
from bot.explain.names import Bearer, Names
from bot.explain.words import Role, Word, words_of
from bot.model.diagnosis import Question
from bot.model.snapshot import Snapshot
from bot.model.words import listed
from bot.signals.paste.subject import find_subjects

MAX_UNKNOWN = 3  # each costs a request to the API server
MAX_TYPOS_TRIED = 12
MAX_NAMESPACES = 100
_ALERT = re.compile(r"\[(?:FIRING|RESOLVED|Triggered)|\bKube[A-Z]|alertname|\bjob ?= ?\w|severity\W{1,4}\w|\n.*\n.*\n")
_VALUES_ONLY = re.compile(r"\[(?:FIRING|RESOLVED)|\bKube[A-Z]")
_NAME = re.compile(r"(?=.*[a-z])[a-z0-9][a-z0-9.-]{0,252}")
_EXPORTER = "kube-state-metrics"


class Topic(Struct, frozen=True):
    questions: tuple[Question, ...] = ()  # those about something stuck first. One with no name is about a namespace.
    stuck: int = 0  # how many of them are
    clusters: tuple[str, ...] = ()  # as the text names them, so perhaps none of ours
    notes: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()  # the words that are neither common nor names
    places: tuple[str, ...] = ()  # the nodes and zones that it names


class _Match(Struct, frozen=True):
    word: Word
    bearers: tuple[Bearer, ...]

    @property
    def stuck(self) -> bool:
        return any(bearer.stuck for bearer in self.bearers)


def topic_of(text: str, snapshots: Sequence[Snapshot], *, from_bot: bool = False, in_thread: bool = False) -> Topic:
    """The snapshots must hold only what the reader may see. `in_thread` is for a reply, where "status?" is no name."""
    return _Reading(text, snapshots, from_bot or bool(_ALERT.search(text)), in_thread).topic()


class _Reading:
    def __init__(self, text: str, snapshots: Sequence[Snapshot], is_alert: bool, in_thread: bool) -> None:
        self.is_alert, self.values_only = is_alert, bool(_VALUES_ONLY.search(text))
        self.subjects = find_subjects(text)
        in_order = [word for word in words_of(text) if _NAME.fullmatch(_singular(word.text))]
        words = list(dict.fromkeys(in_order))
        self.terse = len(text.split()) <= (0 if in_thread else 2)
        texts = {form for word in words for form in (word.text, _singular(word.text), word.namespace) if form}
        self.names = Names(snapshots, texts | {subject.name for subject in self.subjects})
        seen = {word.text for word in words}
        words += [
            Word(s.name, Role.SUBJECT, s.namespace, KINDS.get(s.kind)) for s in self.subjects if s.name not in seen
        ]
        if not is_alert:
            meant = {word: self._as_meant(word) for word in words}
            in_order = self._with_listed_places([each for word in in_order for each in meant[word]])
            words = list(
                dict.fromkeys((*in_order, *(each for word in words if word.text not in seen for each in meant[word])))
            )
        self.words = words
        self.homes = {} if is_alert else self._paired(in_order)
        self.stated = [word.text for word in self.words if self._states_namespace(word)]
        self.stated += [s.namespace for s in self.subjects if s.namespace and not is_common(s.namespace)]
        self.namespaces = list(dict.fromkeys(self.stated or self._bare_namespaces()))[:MAX_NAMESPACES]
        self.clusters = list(dict.fromkeys(word.text for word in self.words if self._states_cluster(word)))

    def topic(self) -> Topic:
        matches = [match for word in self.words if (match := self._match(word)).bearers]
        matches = self._surest(matches) if self.is_alert else matches
        matches = self._without_namespaces(matches)
        unknown = [word for word in self.words if self._is_unknown(word)]
        found = _questions(matches)
        missing = [*self._missing(matches), *([] if self.is_alert else self._typos(unknown, bool(found)))]
        questions = [*sorted(found, key=lambda each: not found[each]), *list(dict.fromkeys(missing))[:MAX_UNKNOWN]]
        return Topic(
            tuple(dict.fromkeys(questions or (Question("", namespace) for namespace in self.namespaces))),
            sum(found.values()),
            tuple(self.clusters or self._bare_clusters(matches)),
            tuple(dict.fromkeys(self._notes(matches, [] if missing and not found else unknown))),
            tuple(word.text for word in unknown),
            tuple(sorted(self.names.places)),
        )

    def _as_meant(self, word: Word) -> list[Word]:
        """People write "the workers", "checkout's pods", and "checkout/cart" for both."""
        if word.namespace not in self.names.namespaces and all(map(self.names.bearers, (word.namespace, word.text))):
            return [Word(word.namespace), Word(word.text)]
        known = self.names.bearers(word.text) or word.text in self.names.namespaces or is_common(word.text)
        singular = _singular(word.text)
        return [structs.replace(word, text=singular) if not known and self.names.bearers(singular) else word]

    def _with_listed_places(self, words: list[Word]) -> list[Word]:
        """In "web in blog and shop", shop is a place too, unless it is also a workload."""
        for at in range(2, len(words)):
            word, listed_on = words[at], words[at - 2].role is Role.PLACE and words[at - 1].text in ("and", "or")
            if listed_on and word.role is Role.PLAIN and self._is_namespace(word) and not self.names.bearers(word.text):
                words[at] = structs.replace(word, role=Role.PLACE)
        return words

    def _paired(self, words: Sequence[Word]) -> dict[str, list[str]]:
        """Each name's own namespaces, where names and namespaces take turns: "web in blog and cart in shop"."""
        names = (
            w for w in words if self._states_namespace(w) or (self.names.bearers(w.text) and not is_common(w.text))
        )
        runs = [(stated, [word.text for word in run]) for stated, run in groupby(names, self._states_namespace)]
        homes: dict[str, list[str]] = {}
        if len(runs) > 2 and len(runs) % 2 == 0:
            for one, other in zip(runs[::2], runs[1::2], strict=True):
                (_, own), (_, namespaces) = sorted((one, other))
                homes |= {name: list(dict.fromkeys((*homes.get(name, ()), *namespaces))) for name in set(own)}
        return homes

    def _states_namespace(self, word: Word) -> bool:
        if word.role is Role.NAMESPACE:
            return word.text in self.names.namespaces or (word.labelled and not is_common(word.text))
        return word.role is Role.PLACE and not self.is_alert and self._is_namespace(word)

    def _is_namespace(self, word: Word) -> bool:
        return word.text in self.names.namespaces and (self.terse or not is_common(word.text))

    def _bare_namespaces(self) -> list[str]:
        plain = (word for word in self.words if word.role in (Role.PLAIN, Role.PLACE) and self._is_namespace(word))
        named = [word.text for word in plain if not (self.is_alert and word.capital)]
        if not self.is_alert:
            return [name for name in named if name != "default" or self.terse]
        sure = [name for name in named if name not in LABEL_NAMESPACES | LABEL_VALUES and not TOOLS.search(name)]
        return sure or (named if self.values_only else [])

    def _states_cluster(self, word: Word) -> bool:
        if word.role is Role.PLACE:
            return word.text in self.names.clusters - self.names.namespaces
        return word.role is Role.CLUSTER and (
            word.text in self.names.clusters or (word.labelled and not is_common(word.text))
        )

    def _bare_clusters(self, matches: Sequence[_Match]) -> list[str]:
        """A cluster's name among the words counts if it names nothing else, and all that was named is there."""
        named = {word.text for word in self.words} - {*self.namespaces, *(match.word.text for match in matches)}
        return [
            cluster
            for cluster in sorted(self.names.clusters & named)
            if all(any(bearer.cluster == cluster for bearer in match.bearers) for match in matches)
        ] or [subject.cluster.lower() for subject in self.subjects[:1] if subject.cluster]

    def _match(self, word: Word) -> _Match:
        """What the word names, in the namespaces and clusters that the text gives."""
        bearers = self.names.bearers(word.text)
        if word.role in (Role.NAMESPACE, Role.CLUSTER) and word.text in (*self.namespaces, *self.clusters):
            bearers = []
        if is_common(word.text) and not self.terse:
            bearers = [b for b in bearers if word.labelled or word.namespace or b.kind == word.kind]
        if (word.labelled or word.namespace or self.is_alert) and word.kind:
            is_group = word.kind is GroupKind.INSTANCE
            bearers = [b for b in bearers if is_group or b.kind == word.kind or b.generated] or bearers
        if ours := self.names.clusters.intersection(self.clusters):
            bearers = [bearer for bearer in bearers if bearer.cluster in ours]
        if word.kind is GroupKind.INSTANCE and self.is_alert and any(isinstance(b.kind, GroupKind) for b in bearers):
            # The namespace beside an application may be that of Argo CD or Flux.
            return _Match(word, tuple([b for b in bearers if b.namespace in self.namespaces] or bearers))
        given = [word.namespace] if word.namespace else self.homes.get(word.text, self.namespaces)
        within = [bearer for bearer in bearers if bearer.namespace in given]
        doubtful = self.is_alert and not LABEL_NAMESPACES.issuperset(given) and not any(b.generated for b in bearers)
        return _Match(word, tuple(within if within or word.namespace or self.stated or doubtful else bearers))

    def _surest(self, matches: Sequence[_Match]) -> list[_Match]:
        """The words that an alert gives as its subject; else its other words; else its labels and tools, if stuck."""
        sure: list[_Match] = []
        plain: list[_Match] = []
        doubtful: list[_Match] = []
        for match in matches:
            word = match.word
            generated = any(bearer.generated for bearer in match.bearers)
            stated = word.role is Role.SUBJECT and not (word.capital and not word.labelled)
            if TOOLS.search(word.text) or word.text in LABEL_VALUES | LABEL_NAMESPACES:
                # Prometheus labels each alert with the exporter's pod, and with its own NAMESPACE/NAME.
                if (word.kind and word.namespace) or (_EXPORTER not in word.text and (generated or word.kind)):
                    sure.append(match)
                elif match.stuck and match.bearers[0].namespace in self.namespaces and word.role is not Role.LABEL:
                    doubtful.append(match)
            elif word.role is Role.LABEL or (word.capital and not stated):
                doubtful += [match] if match.stuck or not self.namespaces else []
            elif stated or generated:
                sure.append(match)
            elif match.stuck or not self.stated:  # beside a namespace label, a bare word is likely to be prose
                plain.append(match)
        unlabelled = [match for match in doubtful if match.word.role is not Role.LABEL]
        return sure or ([] if any(self._missing(())) else plain or unlabelled or doubtful)

    def _without_namespaces(self, matches: Sequence[_Match]) -> list[_Match]:
        """A namespace often has a workload of its own name. That is meant only if nothing else fits better."""

        def is_place(match: _Match) -> bool:
            return match.word.text in self.namespaces and match.word.role is not Role.SUBJECT

        places = [match for match in matches if is_place(match)]
        others = [match for match in matches if not is_place(match)]
        homes = {bearer.namespace for match in others for bearer in match.bearers}
        return others + [
            match
            for match in places
            if match.word.text not in homes and match.word.role is not Role.PLACE
            if match.stuck or match.word.text not in self.names.busy_namespaces
        ]

    def _missing(self, matches: Sequence[_Match]) -> Iterator[Question]:
        """What the text clearly gives as a name, though it is not there. Asking for it yields the reason."""
        subjects = {subject.name: subject.namespace for subject in self.subjects}
        for word in self.words:
            if is_common(word.text) or TOOLS.search(word.text) or self._match(word).bearers:
                continue
            elsewhere = bool(self.names.bearers(word.text))
            if word.text in (*self.namespaces, *self.clusters) or (word.capital and self.is_alert):
                continue
            if word.namespace and word.role is Role.SUBJECT:
                named = word.kind or word.namespace in self.names.namespaces - LABEL_NAMESPACES or elsewhere
                if named or "-" in word.text or len(self.words) == 1:
                    yield Question(word.text, word.namespace, _exact_kind(word))
            elif (
                (word.role is Role.SUBJECT and word.kind and (word.labelled or "-" in word.text))
                or word.text in subjects
                or (elsewhere and not self.is_alert and (not matches or word.text in self.homes))
            ):
                namespace = subjects.get(word.text) or next(iter(self.homes.get(word.text, self.stated)), "")
                yield Question(word.text, "" if word.kind is GroupKind.INSTANCE else namespace, _exact_kind(word))

    def _is_unknown(self, word: Word) -> bool:
        known = word.text in self.names.namespaces or word.text in self.names.clusters or self.names.bearers(word.text)
        return not (
            known
            or word.text in self.names.places
            or is_common(word.text)
            or word.text[0].isdigit()
            or "'" in word.text
        )

    def _typos(self, unknown: Sequence[Word], found: bool) -> Iterator[Question]:
        """Words that are nearly names. Asking for one yields "Did you mean", or what it is a prefix of."""
        namespace = self.namespaces[0] if len(self.namespaces) == 1 else ""
        for word in [word for word in unknown if not word.namespace][:MAX_TYPOS_TRIED]:
            alone = len(unknown) == 1 and not found
            if self.names.is_near_workload(word.text) or (alone and self._is_prefix(word)):
                yield Question(word.text, namespace)
            elif self.names.is_near_namespace(word.text):
                yield Question("", word.text)

    def _is_prefix(self, word: Word) -> bool:
        return len(word.text) > 3 and self.names.starts_workload(word.text)

    def _notes(self, matches: Sequence[_Match], unknown: Sequence[Word]) -> Iterator[str]:
        """What keeps an all-clear from misleading, should the wrong thing have been picked."""
        for match in matches:
            if match.stuck or match.word.role is Role.SUBJECT or match.bearers[0].generated:
                continue
            if stuck := sorted({self._place(each) for each in self.names.bearers(match.word.text) if each.stuck}):
                yield f"Another {match.word.text}, in {listed(stuck)}, is short of pods."
            elif self.is_alert and not any(other.stuck for other in matches):
                for namespace in self.names.busy_namespaces.intersection(self.namespaces):
                    yield f"Other pods in {namespace} are Pending; -n {namespace} lists them."
        first = next((word for word in self.words if not is_common(word.text)), None)
        if (
            first and first in unknown and self.namespaces and not (matches or self.is_alert)
        ):  # "is ledger down in shop?"
            yield f"I know no pod or workload named {first.text}."
        for word in unknown if matches and not self.is_alert else ():
            if word.role is Role.PLACE and not word.capital and not self.names.is_near_namespace(word.text):
                yield f"I know no namespace or cluster named {word.text}."

    def _place(self, bearer: Bearer) -> str:
        return f"{bearer.namespace} on {bearer.cluster}" if len(self.names.clusters) > 1 else bearer.namespace


def _singular(word: str) -> str:
    return word.removesuffix("'s") if "'" in word else word.removesuffix("s")


def _exact_kind(word: Word) -> str | None:
    return None if word.kind is GroupKind.INSTANCE else word.kind


def _questions(matches: Sequence[_Match]) -> dict[Question, bool]:
    """One question for each workload or group, however many of its pods are named, and whether it is stuck."""
    questions: dict[Question, bool] = {}
    pods: dict[object, dict[str, Bearer]] = {}
    for match in matches:
        word = match.word
        for bearer in match.bearers:
            if bearer.generated and (bearer.stuck or not match.stuck):
                pods.setdefault((bearer.namespace, bearer.cron_job or bearer.workload), {})[word.text] = bearer
            elif not bearer.generated and (bearer.stuck or not match.stuck):
                exact = bearer.kind == word.kind and (word.labelled or word.namespace) and word.kind in KINDS.values()
                question = Question(word.text, bearer.namespace, word.kind if exact else None)
                questions[question] = questions.get(question, False) or bearer.stuck
    for named in pods.values():
        name, bearer = max(named.items(), key=lambda item: item[1].stuck)
        if not bearer.stuck or (len(named) == 1 and not bearer.placed):
            questions[Question(name, bearer.namespace)] = bearer.stuck
        elif bearer.cron_job:
            questions[Question(bearer.cron_job, bearer.namespace, GroupKind.CRON_JOB)] = True
        else:
            questions[Question(bearer.workload.name, bearer.namespace, bearer.workload.kind)] = True
    return questions
