"""The runbook: one YAML page of prose and command templates for each cause."""

import shlex
from collections.abc import Collection, Iterable
from functools import cache
from importlib.resources import files
from string import Formatter

import msgspec
from msgspec import Struct

from bot.model.cause import Cause
from bot.model.change import Command, Fix, FixKind, kubectl
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Ref
from bot.model.snapshot import Site

MAX_ADVICE = 3


class RunbookStep(Struct, frozen=True, forbid_unknown_fields=True):
    say: str = ""
    run: tuple[str, ...] = ()  # {name} stands for a fact; a reference also gives {name_namespace}
    run_confined: tuple[str, ...] = ()  # in place of `run`, for someone who may read only that namespace
    when: tuple[str, ...] = ()  # tags that must all hold: a cloud, a kind of error


class RunbookPage(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    meaning: str
    docs: str
    confirm: tuple[RunbookStep, ...]
    advice: tuple[RunbookStep, ...]
    prevent: tuple[RunbookStep, ...] = ()


@cache
def page_for(cause: Cause) -> RunbookPage:
    return msgspec.yaml.decode(files(__name__).joinpath(f"{cause}.yaml").read_bytes(), type=RunbookPage)


class Filler(Struct, frozen=True):
    """Fills a page's templates for one case."""

    site: Site
    facts: Facts
    tags: Collection[str]
    placeholders: bool = False  # show a missing fact as NAME; otherwise a kubectl command that needs it is dropped
    confined: bool = False

    def commands(self, steps: Iterable[RunbookStep]) -> tuple[Command, ...]:
        runs = ((self.confined and step.run_confined) or step.run for step in self._applying(steps))
        filled = (self._command(template) for run in runs for template in run)
        return tuple(dict.fromkeys(filter(None, filled)))

    def prose(self, steps: Iterable[RunbookStep]) -> str:
        return " ".join(step.say for step in self._applying(steps))

    def advice(self, steps: Iterable[RunbookStep]) -> list[Fix]:
        """The steps that apply, as fixes of kind ADVICE, the most specific first."""
        applying = sorted(self._applying(steps), key=lambda step: step.when in ((), ("unfixed",), ("unspecific",)))
        return [
            Fix(FixKind.ADVICE, step.say.removesuffix("."), tuple(c.line for c in self.commands([step])))
            for step in applying
        ]

    def _applying(self, steps: Iterable[RunbookStep]) -> list[RunbookStep]:
        return [step for step in steps if all(tag in self.tags for tag in step.when)]

    def _command(self, template: str) -> Command | None:
        """Fills in a command template.

        Facts are inserted after it is split into words, and then quoted, so a fact cannot add an argument.
        """
        names = [name for _, name, _, _ in Formatter().parse(template) if name]
        refs = {name: fact for name, fact in self.facts.items() if isinstance(fact, Ref)}
        words = {name: fact if isinstance(fact, str) else fact.name for name, fact in self.facts.items()}
        words |= {f"{name}_namespace": ref.namespace for name, ref in refs.items()}
        # A value that starts with "-" would be read as a flag, so it counts as missing.
        known = {name: word for name in names if (word := words.get(name)) and not word.startswith("-")}
        program, *arguments = shlex.split(template)
        # Cloud commands are kept, with placeholders: they are useful even if we do not know the cluster's name.
        if len(known) < len(set(names)) and program == "kubectl" and not self.placeholders:
            return None
        arguments = [word.format_map({n: n.upper() for n in names} | known) for word in arguments]
        line = kubectl(self.site, *arguments) if program == "kubectl" else shlex.join((program, *arguments))
        return Command(line, tuple(refs[name] for name in names if name in refs))


def runbook_tags(evidence: Iterable[Evidence]) -> set[str]:
    return {tag for each in evidence for tag in each.runbook_tags()} or {"unspecific"}


def runbook_facts(evidence: Iterable[Evidence]) -> dict[str, str | Ref]:
    """The facts of all the evidence. Later evidence is more specific, so its facts override earlier ones."""
    return {name: fact for each in evidence for name, fact in each.runbook_facts().items()}
