"""A step's progress foretells its time only if it counts the work, and not the recordings."""

import pytest

from twinvox.recipe.cut_tables import stretch_task, stretches_of
from twinvox.workflow import jobs
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.output import Output


def shards_of(finished, group):
    return stretch_task(Output(Experiment(finished), "probe", [], {}, 1, "probe"), group, jobs=2).shards


@pytest.mark.parametrize(("group", "sizes"), [("enroll", [3 * 20, 3 * 20]), ("test", [6 * 6, 6 * 6])])
def test_a_shard_counts_for_its_seconds_of_audio(finished, group, sizes):
    assert [size for size, _ in shards_of(finished, group)] == sizes


def test_a_job_reports_the_audio_that_it_has_finished(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "PROGRESS_SECONDS", 0)
    (_, shard), report = shards_of(finished, "enroll")[1], tmp_path / "progress"
    job = jobs.Job(2, Experiment(finished), tmp_path, shard, report)
    assert [int(report.read_text()) for _ in stretches_of(job)] == [0, 20, 40]
