"""Whether the data is enough for the model's size, and whether the disk and memory are enough for the run."""

import shutil
from dataclasses import dataclass

import psutil

from twinvox.backend.development import CUTS_PER_SIDE, DEVELOPMENT_SIDES
from twinvox.errors import InputError
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.ivector.stats import BATCH
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.processes import usable_cores

SPEECH_SHARE = 0.7  # of clock time, before any VAD has run
LEAST_FRAMES_PER_GAUSSIAN, AMPLE_FRAMES_PER_GAUSSIAN = 100, 400
LEAST_CUTS_PER_RANK, AMPLE_CUTS_PER_RANK = 1.25, 4
PROCESS_BYTES = 250e6  # Python and its libraries


@dataclass(frozen=True)
class Amount:
    seconds: float
    cuts: int

    @property
    def speech_frames(self) -> float:
        return self.seconds * SPEECH_SHARE * FRAMES_PER_SECOND


def fitting_options(frames: float, cuts: int, num_gauss: int, ivector_dim: int) -> str:
    """Options for the largest model, up to the sizes given, that this much speech trains well."""
    gauss = min(num_gauss, 2 ** (int(frames / AMPLE_FRAMES_PER_GAUSSIAN) // 2).bit_length())
    rank = min(ivector_dim, cuts // AMPLE_CUTS_PER_RANK)
    if gauss < 2 or rank < 2:
        return ""
    return f"--num-gauss {gauss} --ivector-dim {rank}"


def check_enough_speech(frames: float, cuts: int, settings: Settings) -> None:
    if frames < LEAST_FRAMES_PER_GAUSSIAN * settings.num_gauss or cuts < LEAST_CUTS_PER_RANK * settings.ivector_dim:
        options = fitting_options(frames, cuts, settings.num_gauss, settings.ivector_dim)
        raise InputError(
            f"about {frames / FRAMES_PER_SECOND / 60:.1f} minutes of training speech, in {cuts} cuts, is too little "
            f"for {settings.num_gauss} Gaussians at rank {settings.ivector_dim}. "
            + (f"Add speech, or use {options}." if options else "Add speech: no model fits so little.")
        )
    if settings.ubm_frames < 20 * settings.num_gauss or settings.ivector_cuts < settings.ivector_dim:
        raise InputError("--ubm-frames needs 20 frames a Gaussian, and --ivector-cuts a cut for each rank. Raise them.")


def estimate(train: Amount, enroll: Amount, test: Amount, settings: Settings) -> tuple[float, float, float]:
    """Bytes: on disk, in the memory of one job, and in that of the process that drives them."""
    dimensions, rank = 3 * settings.num_ceps, settings.ivector_dim
    supervector = settings.num_gauss * dimensions
    loadings, triangles = 4 * supervector * rank, 2 * settings.num_gauss * rank * (rank + 1)
    development_cuts = 3 * min(train.cuts, DEVELOPMENT_SIDES * CUTS_PER_SIDE)
    seconds = train.seconds + 3 * development_cuts + enroll.seconds
    seconds += sum(min(test.seconds, duration * test.cuts) for duration in settings.test_durations)
    frame_bytes = 4 * (settings.num_ceps + 3) + 0.8 * (2 * dimensions + 56)  # MFCC, cues, VAD; features, posteriors
    disk = seconds * FRAMES_PER_SECOND * frame_bytes
    disk += supervector * (development_cuts + enroll.cuts + test.cuts * len(settings.test_durations))
    if train.cuts:
        disk += (settings.folds + 3) * loadings + (settings.nj + settings.folds) * (loadings + triangles)
    job = PROCESS_BYTES + 3 * loadings + 2 * triangles + BATCH * (4 * supervector + 4 * rank * rank)
    return disk, job, PROCESS_BYTES + max(4 * loadings + 2 * triangles, 12000 * supervector)


def check_resources(exp: Experiment, train: Amount, enroll: Amount, test: Amount, settings: Settings) -> str:
    disk, job, driver = estimate(train, enroll, test, settings)
    written = sum(size for name in exp.outputs() if name != "corpus" for size in exp.record(name)["files"].values())
    written += sum(file.stat().st_size for file in (exp.state / "work").rglob("*.ark"))
    if disk - written > (free := shutil.disk_usage(exp.folder).free):
        raise InputError(
            f"this run needs about {(disk - written) / 1e9:.2f} GB more on the disk of {exp.folder}, which has "
            f"{free / 1e9:.2f} GB free. Make room, choose another --exp, or lower --max-cuts."
        )
    local_jobs = min(settings.nj, usable_cores()) if settings.cmd.split()[0].endswith(("run.py", "run.pl")) else 0
    memory, total = max(driver, local_jobs * job + PROCESS_BYTES), psutil.virtual_memory().total
    if memory > total:
        jobs = int((total - PROCESS_BYTES) / job) if driver <= total else 0
        mend = f"Use --nj {jobs}." if jobs else "Lower --num-gauss or --ivector-dim."
        raise InputError(f"this run needs about {memory / 1e9:.1f} GB of memory; there is {total / 1e9:.1f} GB. {mend}")
    return f"needs about {disk / 1e9:.1f} GB of disk and {memory / 1e9:.1f} GB of memory"
