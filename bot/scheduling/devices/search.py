"""Chooses devices for requests. A set of a node's devices is an integer with one bit a device.

The scheduler backtracks over single devices. We go through the alternatives and the values of each constraint, and
solve what is left as a matching, which finds a choice whenever there is one.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

DeviceSet = int
MAX_PER_CLAIM = 32
MAX_STEPS = 600  # for one node


class Slot(NamedTuple):
    """One alternative of a request, on one node."""

    claim: int
    number: int
    devices: DeviceSet  # those that it could take
    constraints: tuple[int, ...]  # indexes of those that bind it


Choice = tuple[tuple[int, DeviceSet], ...]  # for each request, the index of its alternative and its devices


class SearchResult(NamedTuple):
    choice: Choice | None
    gave_up: bool = False


def members(devices: DeviceSet) -> Iterator[int]:
    while devices:
        lowest = devices & -devices
        yield lowest.bit_length() - 1
        devices ^= lowest


@lru_cache(maxsize=4096)  # most nodes of a fleet pose the same few problems
def solve(requests: tuple[tuple[Slot, ...], ...], constraints: tuple[tuple[DeviceSet, ...], ...]) -> SearchResult:
    """For each constraint, `constraints` has the sets of devices that share a value."""
    viable = [
        [each for each in enumerate(slots) if 0 < each[1].number <= each[1].devices.bit_count()] for slots in requests
    ]
    steps = 0
    for picked in product(*viable):
        slots = [slot for _, slot in picked]
        steps += len(slots)
        if steps > MAX_STEPS:
            return SearchResult(None, gave_up=True)
        if any(sum(other.number for other in slots if other.claim == slot.claim) > MAX_PER_CLAIM for slot in slots):
            continue
        binding = sorted({index for slot in slots for index in slot.constraints})
        for values in product(*(_roomy(constraints[index], index, slots) for index in binding)):
            steps += sum(slot.number for slot in slots)
            allowed = [slot.devices for slot in slots]
            for index, alike in zip(binding, values, strict=True):
                allowed = [
                    own & alike if index in slot.constraints else own for own, slot in zip(allowed, slots, strict=True)
                ]
            if (given := _matching([slot.number for slot in slots], allowed)) is not None:
                return SearchResult(tuple(zip((index for index, _ in picked), given, strict=True)))
            if steps > MAX_STEPS:
                return SearchResult(None, gave_up=True)
    return SearchResult(None)


def _roomy(values: tuple[DeviceSet, ...], constraint: int, slots: list[Slot]) -> list[DeviceSet]:
    bound = [slot for slot in slots if constraint in slot.constraints]
    roomy = [alike for alike in values if all((alike & slot.devices).bit_count() >= slot.number for slot in bound)]
    return sorted(roomy, key=lambda alike: next(members(alike & bound[0].devices)))


def _matching(numbers: list[int], allowed: list[DeviceSet]) -> list[DeviceSet] | None:
    """Each request takes its first free devices. If there are none, another request moves to make way."""
    given, taken = [0] * len(numbers), 0

    def give(request: int, seen: set[int]) -> bool:
        nonlocal taken
        seen.add(request)
        if free := allowed[request] & ~taken:
            given[request] |= free & -free
            taken |= free & -free
            return True
        for other in range(len(given)):
            if other not in seen and (wanted := given[other] & allowed[request]) and give(other, seen):
                given[other] ^= wanted & -wanted
                given[request] |= wanted & -wanted
                return True
        return False

    return given if all(give(request, set()) for request, n in enumerate(numbers) for _ in range(n)) else None
