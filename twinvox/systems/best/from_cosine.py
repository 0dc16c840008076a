"""On another extractor's vectors: the raw cosine, until development trials prove something else better."""

from dataclasses import dataclass, replace

from twinvox.backend.development import Development
from twinvox.backend.options import Options
from twinvox.backend.scorer import Fit
from twinvox.backend.scorers.compressed import compressed
from twinvox.backend.scorers.cosine import raw_cosine
from twinvox.backend.scorers.fused import fused, scaled
from twinvox.backend.scorers.normalised import normalised
from twinvox.systems.best.showing import Showing
from twinvox.systems.best.shrunk_plda import choose_plda
from twinvox.systems.best.whitening import whitened_cosine
from twinvox.systems.system import Choice

SHARES = (1 / 8, 1 / 4, 1 / 2)  # of the score; the rest stays with the raw cosine
WHOLE_STEP_SPEAKERS = 40  # fewer hold too few hard trials to show what it costs to drop the raw cosine


@dataclass(frozen=True)
class Candidate:
    choice: Choice
    showing: Showing


def _part_way(start: Candidate, end: Candidate, share: float) -> Candidate:
    """Both are measured in their impostors' deviations, as development scores are already."""
    name = f"{1 - share:.0%} {start.choice.name} and {share:.0%} {end.choice.name}"
    fit = fused((1 - share, scaled(start.choice.fit)), (share, scaled(end.choice.fit)))
    scores = (1 - share) * start.showing.scores + share * end.showing.scores
    return Candidate(Choice(name, fit), replace(start.showing, scores=scores))


def depart_from_cosine(development: Development, options: Options) -> Choice:
    """Candidates come in the order of what they lose on audio that is unlike the training speech."""

    def tried(name: str, fit: Fit) -> Candidate:
        return Candidate(Choice(name, fit), Showing(development.trials, development.scores(fit, options)))

    holder = raw = tried("raw cosine", raw_cosine)
    cosines = tried("whitened cosine", whitened_cosine), tried("whitened cosine of roots", compressed(whitened_cosine))
    ends = [
        min(cosines, key=lambda candidate: candidate.showing.cost),
        tried("shrunk PLDA", choose_plda(development, options, scaled)),
    ]
    for rival in (_part_way(raw, end, share) for end in ends for share in SHARES):
        if rival.showing.leads(holder.showing) and rival.showing.is_proven_against(raw.showing):
            holder = rival
    if development.trials.target_speakers < WHOLE_STEP_SPEAKERS:
        return holder.choice
    if "snorm" not in options.without:
        ends.append(tried("shrunk PLDA with S-norm", choose_plda(development, options, normalised)))
    for rival in ends:
        if rival.showing.is_proven_against(holder.showing):
            holder = rival
    return holder.choice
