"""Does a model keep its word? The false accepts that a run's trials show at the threshold for a promised rate."""

from pathlib import Path

import numpy as np

from twinvox.io.datadir import model_members
from twinvox.io.shards import read_text_table
from twinvox.io.trials import load_trials
from twinvox.recipe.data_folder import read_utterances
from twinvox.recipe.layout import score_store
from twinvox.serving.model_folder import load
from twinvox.serving.verdict import Finding, Rule, judge
from twinvox.workflow.experiment import Experiment


def false_accept_rate(exp: Path, condition: str, promised: float) -> float:
    """By the threshold of the development trials alone, with no allowance for the place."""
    trials, deployed = load_trials(exp / "data/trials"), load(exp / "model")
    rule = Rule(false_accept_rate=promised)
    enrolled, tested = (
        read_text_table(exp / f"ivectors/{deployed.extractor.kind}/{name}/utt2dur")
        for name in ("enroll", f"test_{condition}")
    )
    members = model_members(read_utterances(Experiment(exp), "enroll"))
    model_seconds = [sum(float(enrolled.get(u.id, 0)) for u in members[name]) for name in trials.models]
    test_seconds = [float(tested.get(name, 0)) for name in trials.tests]
    assert trials.target is not None
    impostors = np.column_stack([trials.model, trials.test])[~trials.target]
    scores = np.load(score_store(exp, deployed.system, condition))[~trials.target]
    accepted = [
        judge(Finding(llr, model_seconds[model], test_seconds[test], "adapted", deployed.rates, ""), rule).accept
        for (model, test), llr in zip(impostors, scores, strict=True)
        if model_seconds[model] and test_seconds[test]
    ]
    return float(np.mean(accepted))
