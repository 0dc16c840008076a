import glob
import os
import re
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from helpers import ENVIRONMENT, ROOT, SMALL, all_scores, recipe, redone, run, stamps, table, write

from twinvox.io import ark


def start(*words):
    command = [ROOT / "run.sh", *map(str, words)]
    return subprocess.Popen(
        command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.002)


def test_a_kill_in_every_stage_then_the_same_command_gives_the_same_scores(finished, options, tmp_path):
    exp, command = tmp_path / "exp", [*options, "--exp", tmp_path / "exp"]
    moments = ["data", "mfcc+train/out/*/*.ark", "vad+train/out/*/*.ark", "feats+train/out/*/*.ark"]
    moments += [
        "ubm/checkpoint.ark",
        "extractor+cross-fitted/0.ark",
        "extractor+cross-fitted/acc.*",
        "ivectors+ivector+train/out/*/*",
    ]
    moments += ["../records/transforms+plda.json", "backend+best", "../records/scores+cosine.json", "results-report"]
    for moment in moments:
        with start(*command) as process:
            wait_for(lambda moment=moment: glob.glob(moment, root_dir=exp / ".twinvox/work"), process)
            os.killpg(process.pid, signal.SIGKILL)
    recipe(*command)
    assert all_scores(exp) == all_scores(finished)
    assert (exp / "results.tsv").read_text() == (finished / "results.tsv").read_text()


def test_em_continues_from_its_last_iteration(exp):
    command = ["--exp", exp, "--ubm-iters", 100, "--ivector-iters", 3, "--stop-stage", 5, "--systems", "cosine"]
    for checkpoint in ("ubm/checkpoint.ark", "extractor+cross-fitted/1.ark"):
        with start(*command) as process:
            wait_for((exp / ".twinvox/work" / checkpoint).exists, process)
            os.killpg(process.pid, signal.SIGKILL)
    first_pass = (exp / "log/train_extractor.iter1.1.log").stat().st_mtime_ns
    recipe(*command)
    assert "iteration 1:" not in (log := (exp / "log/train_ubm.1.log").read_text())
    assert "iteration 111:" in log
    assert (exp / "log/train_extractor.iter1.1.log").stat().st_mtime_ns == first_pass
    assert not (exp / "results.tsv").exists()  # it came from the old UBM
    assert not all_scores(exp)


def test_a_failing_write_is_one_error_and_the_same_command_recovers(finished, options, tmp_path):
    """A limit on file size fails writes as a full disk does, and needs no root."""
    command = [*options, "--exp", tmp_path / "exp"]
    for size, stages_done in ((10_000, None), (3_000_000, None), (3_000_000, 2)):
        if stages_done:  # stage 1 writes the largest file, so a later one can fail only once that is there
            recipe(*command, "--stop-stage", stages_done)
        said = recipe(
            *command, status=2, preexec_fn=lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        ).said
        assert "File too large" in said
        assert "to go on, run:" in said
    recipe(*command)
    assert all_scores(tmp_path / "exp") == all_scores(finished)


@pytest.mark.parametrize("how", ["ctrl-c", "kill the shell alone"])
def test_a_second_run_is_refused_and_no_job_outlives_the_first(exp, voices, tmp_path, how):
    test = shutil.copytree(voices / "test", tmp_path / "test")
    slow = f'if [ -n "$TWINVOX_JOB_IDS" ]; then touch {tmp_path}/waiting; sleep 100; fi; cat {voices}/wav/v30-1.wav |'
    write(test, wav_scp=[" ".join(pair) for pair in (table(test / "wav.scp") | {"v30-1": slow}).items()])
    with start("--exp", exp, "--test", test) as process:
        wait_for((tmp_path / "waiting").exists, process)
        family = psutil.Process(process.pid).children(recursive=True)
        if how == "ctrl-c":
            assert "another run is using" in recipe("--exp", exp, status=2).said
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait() == 130
            assert "Traceback" not in process.stdout.read()
        else:
            process.kill()
    recipe("--exp", exp, "--stop-stage", 0)
    assert not [member for member in family if member.is_running() and member.status() != psutil.STATUS_ZOMBIE]


def test_a_change_redoes_what_depends_on_it_and_nothing_else(exp, voices, tmp_path):
    def after(*words):
        before = stamps(exp)
        recipe("--exp", exp, *words, "--stop-stage", 9)
        return {name for name in redone(exp, before) if not name.startswith("data")}

    assert after("--systems", "cosine plda") == set()
    assert after("--plda-iters", 3) == {"backend/plda", "scores/plda"}
    assert after("--lda-dim", 5) == {"transforms/plda", "backend/plda", "scores/plda"}
    write(tmp_path, trials=(voices / "trials").read_text().splitlines()[::-1])
    assert after("--trials", tmp_path / "trials") == {"scores/cosine", "scores/plda"}

    test, sound = (
        shutil.copytree(voices / "test", tmp_path / "test"),
        shutil.copy(voices / "wav/v30-1.wav", tmp_path / "a.wav"),
    )
    write(test, wav_scp=[" ".join(pair) for pair in (table(test / "wav.scp") | {"v30-1": str(sound)}).items()])
    time.sleep(2)  # long enough for its digest to be remembered
    assert after("--test", test) == set()
    assert str(sound) in (exp / ".twinvox/digests.jsonl").read_text()
    times = sound.stat()
    sound.write_bytes((voices / "wav/v31-1.wav").read_bytes())
    os.utime(sound, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert after() == {f"{kind}/test" for kind in ("mfcc", "vad", "feats", "ali", "ivectors/ivector")} | {
        "scores/cosine",
        "scores/plda",
    }


def test_stage_redoes_from_there_and_refuses_to_build_on_stale_work(exp, finished):
    before = stamps(exp)
    assert "Start from --stage 4" in recipe("--exp", exp, "--stage", 6, "--num-gauss", 8, status=2).said
    write(exp / "scores/twin", mine=["kept"])
    recipe("--stage", 9, "--exp", exp)
    assert {name.split("/")[0] for name in redone(exp, before)} - {"data"} == {
        "scores",
        "model",
        "results",
        "results-report",
    }
    assert all_scores(exp) == all_scores(finished) | {"scores/twin/mine": "kept\n"}
    (exp / "feats/test/feats.1.ark").write_bytes(b"")
    assert "Start from --stage 3" in recipe("--exp", exp, "--stage", 9, status=2).said


def test_a_comment_in_every_module_redoes_nothing_and_a_new_version_redoes_its_step(exp, checkout):
    for path in [*checkout.rglob("*.py"), checkout / "run.sh"]:
        path.write_text(path.read_text() + "# a comment\n")
    before = stamps(exp)
    assert "stage" not in run(checkout / "run.sh", "--exp", exp).said
    assert not redone(exp, before)
    step = checkout / "steps/train_transforms.py"
    step.write_text(re.sub(r"VERSION = \d+", "VERSION = 0", step.read_text()))
    run(checkout / "run.sh", "--exp", exp, "--systems", "cosine twin", "--stop-stage", 9)
    assert redone(exp, before) == {"transforms/twin", "backend/twin", "scores/twin"}


def places_in_scp_files(exp):
    return [place for path in exp.rglob("*.scp") for place in table(path).values()]


def test_a_moved_experiment_resumes_at_any_stage_and_its_scp_files_point_into_it(tmp_path):
    """The demo keeps its audio and its lists inside the experiment too."""
    first, copy, moved = tmp_path / "exp", tmp_path / "exp copy é", tmp_path / "deeper/exp"
    recipe("--corpus", "demo", *SMALL, "--exp", first, "--systems", "cosine", "--stop-stage", 3)
    shutil.copytree(first, copy)
    before = stamps(copy)
    recipe("--exp", copy, "--stop-stage", 9)
    assert not redone(copy, before) & set(before)
    assert all(place.startswith(f"{first}/") for place in places_in_scp_files(first))

    expected = all_scores(copy)
    shutil.rmtree(first)
    moved.parent.mkdir()
    copy.rename(moved)
    recipe("--exp", moved, "--stage", 9, "--stop-stage", 9)
    assert all_scores(moved) == expected != {}
    places = places_in_scp_files(moved)
    assert len(places) > 1000
    assert all(place.startswith(f"{moved}/") and os.path.exists(ark.archive_of(place)) for place in places)
