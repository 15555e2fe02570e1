"""The search against one that tries every assignment."""

from itertools import combinations, product
from random import Random

from bot.scheduling.devices.search import Slot, members, solve


def holds(picked, constraints):
    """`picked` has a slot and its devices for each request."""
    every = [device for _, devices in picked for device in devices]
    bound = [{d for slot, devices in picked if k in slot.constraints for d in devices} for k in range(len(constraints))]
    alike = (
        not own or any(own <= {*members(v)} for v in values) for own, values in zip(bound, constraints, strict=True)
    )
    return len(every) == len(set(every)) and all(alike)


def test_it_finds_a_valid_choice_exactly_if_there_is_one():
    r, solved = Random(0), 0
    for _ in range(400):
        constraints = tuple((half := r.getrandbits(6), ~half & r.getrandbits(6)) for _ in range(2))
        requests = tuple(
            tuple(
                Slot(0, r.randint(1, 2), r.getrandbits(6), tuple(k for k in (0, 1) if r.random() < 0.2))
                for _ in range(r.randint(1, 2))
            )
            for _ in range(r.randint(1, 3))
        )
        assignments = [
            [(s, own) for s in slots for own in combinations(members(s.devices), s.number)] for slots in requests
        ]

        choice, gave_up = solve(requests, constraints)

        assert not gave_up
        assert (choice is not None) == any(holds(picked, constraints) for picked in product(*assignments))
        if choice:
            picked = [(slots[index], (*members(own),)) for slots, (index, own) in zip(requests, choice, strict=True)]
            assert holds(picked, constraints)
            assert all(each in own for each, own in zip(picked, assignments, strict=True))
            solved += 1
    assert 100 < solved < 360


def test_it_gives_up_on_too_many_alternatives():
    assert solve(((Slot(0, 1, 0b1111, ()),) * 8,) * 20, ()).gave_up
