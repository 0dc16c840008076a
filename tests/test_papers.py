"""Both papers' scripts, small, on synthetic voices."""

import numpy as np
import pytest
from helpers import SMALL, lists, redone, results, run, stamps, table

from studies import paper_sizes
from studies.claims import Claim
from synthetic.conversations import World
from twinvox.backend.transforms import Transform
from twinvox.evaluation.summary import Estimate
from twinvox.io import ark
from twinvox.io.tsv import read_tsv
from twinvox.recipe.embedding_tables import load_set


@pytest.mark.parametrize(
    ("gain", "verdict"), [(1, "holds"), (0.9, "cannot tell"), (-0.9, "cannot tell"), (-1, "does not hold")]
)
def test_a_verdict_needs_the_whole_interval_on_one_side_of_zero(gain, verdict):
    estimate = Estimate(gain, gain + np.linspace(-1, 1, 1000))  # its interval reaches 0.95 each way
    assert Claim("", "", estimate).row["verdict"] == verdict
    assert Claim("", "", estimate, can_be_told=False).row["verdict"] == "cannot tell"


def test_with_enough_synthetic_speakers_true_labels_beat_local_ones_and_pooling_costs_a_large_set():
    eers = paper_sizes.error_rates(World.draw(0, 40), paper_sizes.Sizes(600, 500, 150, small=12, large=300))
    verdicts = {claim.text: claim.row["verdict"] for claim in paper_sizes.claims(eers)}
    assert verdicts["GT beats LT"] == verdicts["GT beats cosine"] == "holds"
    assert eers["Pool, large"].value > eers["GT, large"].value


def test_the_twin_papers_script_gives_table_1_for_one_sex_and_resumes(voices, tmp_path):
    command = [
        "local/run_twin_paper.sh",
        *lists(voices),
        *SMALL,
        "--exp",
        tmp_path,
        "--long-duration",
        30,
        "--gender",
        "f",
    ]
    command += ["--extra-durations", 3, "--test-durations", "5 3"]
    run(*command)
    cells = {
        (row["model"], row["training_cuts"], row["condition"]): float(row["eer"])
        for row in read_tsv(tmp_path / "paper/tables/table1.tsv")
    }
    assert set(cells) == {
        (model, cuts, test) for model in ("standard", "twin") for cuts in ("3s", "10s", "full") for test in ("5s", "3s")
    }
    for cell, system in (
        (("standard", "full"), "plda"),
        (("twin", "full"), "plda"),
        (("standard", "10s"), "plda-short"),
        (("twin", "10s"), "twin"),
    ):
        assert cells[*cell, "3s"] == results(tmp_path)[system, "3s"]
    assert set(table(tmp_path / "data/train/spk2gender").values()) == {"f"}
    assert set(results(tmp_path, "targets").values()) == {6}
    claims = {row["claim"]: row for row in read_tsv(tmp_path / "paper/tables/claims.tsv")}
    for claim, winner, loser in (
        ("The twin beats PLDA trained on whole utterances", ("twin", "10s"), ("standard", "full")),
        ("The twin beats standard PLDA trained on the same 10 s cuts", ("twin", "10s"), ("standard", "10s")),
        ("The twin is better trained on 10 s cuts than on 3 s cuts", ("twin", "10s"), ("twin", "3s")),
    ):
        for test in "53":
            gain = cells[*loser, f"{test}s"] - cells[*winner, f"{test}s"]
            assert float(claims[f"{claim}, at {test} s"]["measured"]) == pytest.approx(gain, abs=0.002)
    assert not (tmp_path / "extractor/cross-fitted").exists()
    transform = Transform.load(ark.read_arrays(tmp_path / "transforms/twin/final.ark"))
    figures = {row["figure"]: float(row["value"]) for row in read_tsv(tmp_path / "paper/tables/durations.tsv")}
    for kind, unseen in (("long", "enroll"), ("short", "test_5s")):
        vectors = (load_set(tmp_path / "ivectors/ivector", unseen)[0].vectors - transform.mean) @ transform.matrix
        assert figures[f"length of {kind} vectors"] == pytest.approx(np.linalg.norm(vectors, axis=1).mean(), abs=0.01)
    assert {path.stem for path in tmp_path.glob("paper/figures/*.pdf")} == {"table1", "lengths"}
    before = stamps(tmp_path)
    assert "The twin beats" in run(*command).said
    assert not redone(tmp_path, before)


def test_the_local_papers_script_gives_table_3_and_the_figures(voices, tmp_path):
    given = lists(voices, ("train", "local_train", "enroll", "test", "trials"))
    run("local/run_local_paper.sh", *given, *SMALL, "--lda-dim", 0, "--exp", tmp_path, "--test-durations", 5)
    rows = {row["system"]: row["eer"] for row in read_tsv(tmp_path / "paper/tables/table3.tsv")}
    curve = {(row["global"], row["local"]): row["eer"] for row in read_tsv(tmp_path / "paper/tables/figure2.tsv")}
    assert [rows[name] for name in ("GT", "LT", "Pool")] == [curve["16", "0"], curve["0", "8"], curve["16", "8"]]
    assert len(set(rows.values())) > 2
    assert {path.stem for path in tmp_path.glob("paper/figures/*.pdf")} == {"figure2", "figure3", "recurrence"}
    assert read_tsv(tmp_path / "paper/tables/claims.tsv")[-1]["verdict"] == "holds"
