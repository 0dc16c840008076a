"""The local paper's comparisons at its own sizes, on synthetic vectors.

It does not say how its utterances fall into calls. Here each Global one has its own, and half the Local sides recur.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from studies.claims import Claim
from studies.recurrence import LENGTH_NORM_ONLY
from synthetic.conversations import World
from twinvox.evaluation.summary import Estimate, eer_percent
from twinvox.serving import notebook

PUBLISHED = {"cosine": 4.72, "GT": 2.56, "LT": 3.67, "Pool": 2.72}  # Table III, EER % on 5 s tests
RANKINGS = (("LT", "cosine"), ("GT", "cosine"), ("GT", "LT"), ("Pool", "cosine"), ("GT", "Pool"))  # the winner first
GLOBAL_UTTERANCES, LOCAL_UTTERANCES, TESTS, RECURRING = 7, 12, 3, 0.5  # the first three for each speaker


@dataclass(frozen=True)
class Sizes:
    """In speakers: Tables I and II, and the two Global sets of Figure 2."""

    global_set: int = 6000
    local_set: int = 5532
    evaluation: int = 1236
    small: int = 200
    large: int = 3000


def error_rates(world: World, sizes: Sizes) -> dict[str, Estimate]:
    who = np.arange(sizes.global_set).repeat(GLOBAL_UTTERANCES)
    known = world.speak(who, np.arange(len(who)), np.random.default_rng(0))
    calls = world.archive(sizes.local_set // 2, RECURRING, 1, utterances=LOCAL_UTTERANCES)
    vectors = np.vstack([known.vectors, calls.vectors])
    labels = np.append(who, sizes.global_set + np.arange(len(calls.vectors)) // LOCAL_UTTERANCES)
    enrol, test = world.trials(sizes.evaluation, 2, TESTS)
    pairs = np.repeat(enrol.speakers, len(test.speakers)), np.tile(test.speakers, len(enrol.speakers))

    def eer(global_speakers: int, with_local: bool, system: str = "plda") -> Estimate:
        rows = (labels < global_speakers) | ((labels >= sizes.global_set) & with_local)
        backend = notebook.fit(system, vectors[rows], labels[rows], options=LENGTH_NORM_ONLY)
        return eer_percent(backend.score(enrol.vectors, test.vectors).ravel(), pairs[0] == pairs[1], pairs)

    found = {"cosine": eer(0, True, "cosine"), "LT": eer(0, True)}
    for name, count in (("", sizes.global_set), (", small", sizes.small), (", large", sizes.large)):
        found |= {f"GT{name}": eer(count, False), f"Pool{name}": eer(count, True)}
    return found


def claims(eers: dict[str, Estimate]) -> Iterator[Claim]:
    for winner, loser in RANKINGS:
        yield Claim(
            f"{winner} beats {loser}", f"{PUBLISHED[loser] - PUBLISHED[winner]:.2f}", eers[loser] - eers[winner]
        )
    weak, strong = (eers[f"GT, {size}"] - eers[f"Pool, {size}"] for size in ("small", "large"))
    yield Claim("Pooling helps a small Global set", "Figure 2", weak)
    yield Claim("It helps a large one less", "Figure 2", weak - strong)
