"""Evaluates a CEL selector on a device. The library is loaded only when the first selector is met."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from bot.model.devices import Attribute, Capacity, Device
from bot.scheduling.devices import cel_text, cel_values

if TYPE_CHECKING:
    from cel_expr_python.cel import Env, Expression

MAX_COST = 500_000  # of one evaluation
_NO_KEY = re.compile(r'Key not found in map : "(\w+)"')
_MAX_VERDICTS = 1024

# All that a selector can read of a device: its driver, and its attributes and capacities by name.
Properties = tuple[str, tuple[tuple[str, Attribute | Capacity], ...]]


class NoSuchKey(Struct, frozen=True):
    """The selector reads what the device lacks. The scheduler fails on that too."""

    key: str


CelResult = bool | NoSuchKey | None  # None if we cannot tell: the scheduler has functions that our library lacks


def properties_of(driver: str, device: Device, names: frozenset[str] | None) -> Properties:
    entries: list[tuple[str, Attribute | Capacity]] = [*device.attributes.items(), *device.capacity.items()]
    return driver, tuple([entry for entry in entries if names is None or entry[0].rpartition("/")[2] in names])


class Selector:
    def __init__(self, expression: str) -> None:
        self.text = cel_text.read(expression)
        self._program = _compile(self.text.source) if self.text.cost <= MAX_COST else None
        self._verdicts: dict[Properties, CelResult] = {}

    def verdict(self, properties: Properties) -> CelResult:
        try:
            return self._verdicts[properties]
        except KeyError:
            if len(self._verdicts) >= _MAX_VERDICTS:
                self._verdicts = {}
            verdict = self._verdicts[properties] = self._evaluate(properties)
            return verdict

    def _evaluate(self, properties: Properties) -> CelResult:
        if self._program is None:
            return None
        try:
            result = self._program.eval(data={"device": self._input(properties)})
            if (type_ := result.type().name()) == "BOOL":
                return bool(result.value())
        except (RuntimeError, ValueError):
            return None
        missing = _NO_KEY.search(result.value()) if type_ == "ERROR" else None
        return NoSuchKey(missing[1]) if missing else None

    def _input(self, properties: Properties) -> dict[str, object]:
        """A name with no domain is in the driver's. A domain that the device lacks is an empty map."""
        driver, entries = properties
        sections: dict[str, dict[str, dict[str, object]]] = {section: {} for section in cel_text.SECTIONS}
        for qualified, entry in entries:
            domain, _, name = qualified.rpartition("/")
            section = sections["capacity" if isinstance(entry, Capacity) else "attributes"]
            section.setdefault(domain or driver, {})[name] = _value(entry)
        empty: dict[str, dict[str, object]] = {domain: {} for domain in self.text.domains}
        or_empty = {f"{name}OrEmpty": empty | section for name, section in sections.items()}
        return {"driver": driver, "allowMultipleAllocations": False, **sections, **or_empty}


selector = lru_cache(maxsize=512)(Selector)


def _value(entry: Attribute | Capacity) -> object:
    if isinstance(entry, Capacity):
        return cel_values.quantity(str(entry.value))
    if entry.value is None or abs(entry.integer or 0) >= 2**63:
        raise ValueError("an attribute of an unknown type")
    return entry.value if entry.version is None else cel_values.semver(entry.version)


def _compile(source: str) -> "Expression | None":
    try:
        return _environment().compile(source)
    except (RuntimeError, ValueError, TypeError, ImportError):
        return None


@cache
def _environment() -> "Env":
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

    known = cel.Type
    types = {dict: known.Map(known.STRING, known.DYN), str: known.STRING, int: known.INT, bool: known.BOOL}
    overloads: dict[str, list[cel.Overload]] = {}
    for number, (name, result, arguments, function) in enumerate(cel_values.FUNCTIONS):
        signature = types.get(result, known.DOUBLE), [types[each] for each in arguments]
        overload = cel.Overload(f"{name}_{number}", *signature, is_member=arguments[0] is dict, impl=function)
        overloads.setdefault(name, []).append(overload)
    return cel.NewEnv(
        variables={"device": types[dict]},
        extensions=[ext_strings.ExtStrings(), ext_bindings.ExtBindings(), ext_optional.ExtOptional()],
        functions=[cel.FunctionDecl(name, own) for name, own in overloads.items()],
    )
