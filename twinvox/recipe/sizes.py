"""Whether the data is enough for the model's size, and whether the disk and memory are enough for the run."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass

import psutil

from twinvox.data.amount import Amount, fitting_options
from twinvox.data.folds import CUTS_PER_SIDE, DEVELOPMENT_SIDES
from twinvox.errors import InputError
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.ivector.stats import BATCH
from twinvox.recipe.settings import Settings
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.launching import runs_here
from twinvox.workflow.processes import usable_cores

LEAST_FRAMES_PER_GAUSSIAN, LEAST_CUTS_PER_RANK = 100, 1.25
PROCESS_BYTES = 250e6  # Python and its libraries
NETWORK_JOB_BYTES, NETWORK_COPIES_BYTES = 900e6, 100e6  # for a network of about 30 MB
VECTOR_BYTES, VECTORS_PER_TILE = 2500, 3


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


@dataclass(frozen=True)
class Needs:
    """In bytes."""

    disk: float
    job: float  # the memory of one job
    driver: float  # and of the process that drives them


@dataclass(frozen=True)
class IvectorSize:
    gaussians: int
    supervector: int
    rank: int

    @property
    def loading_bytes(self) -> int:
        """Of T."""
        return 4 * self.supervector * self.rank

    @property
    def triangle_bytes(self) -> int:
        """Of its packed products T_cᵀ T_c."""
        return 2 * self.gaussians * self.rank * (self.rank + 1)


def needs_of_network(amounts: Mapping[str, Amount], settings: Settings) -> Needs:
    vectors = VECTORS_PER_TILE * amounts["train"].cuts + amounts["enroll"].cuts
    vectors += amounts["test"].cuts * len(settings.test_durations)
    return Needs(NETWORK_COPIES_BYTES + VECTOR_BYTES * vectors, NETWORK_JOB_BYTES, NETWORK_JOB_BYTES)


def needs_of_embedding(enroll: Amount, test: Amount, size: IvectorSize, settings: Settings) -> Needs:
    """With a finished extractor."""
    supervector, loadings, triangles = size.supervector, size.loading_bytes, size.triangle_bytes
    disk = supervector * (enroll.cuts + test.cuts * len(settings.test_durations))
    job = PROCESS_BYTES + 3 * loadings + 2 * triangles + BATCH * 4 * (supervector + size.rank**2)
    return Needs(disk, job, PROCESS_BYTES + max(4 * loadings + 2 * triangles, 12000 * supervector))


def needs_of_training(train: Amount, enroll: Amount, test: Amount, settings: Settings) -> Needs:
    size = IvectorSize(settings.num_gauss, settings.num_gauss * 3 * settings.num_ceps, settings.ivector_dim)
    embedding, loadings, triangles = (
        needs_of_embedding(enroll, test, size, settings),
        size.loading_bytes,
        size.triangle_bytes,
    )
    development_cuts = 3 * min(train.cuts, DEVELOPMENT_SIDES * CUTS_PER_SIDE)
    seconds = train.seconds + 3 * development_cuts + enroll.seconds
    seconds += sum(min(test.seconds, duration * test.cuts) for duration in settings.test_durations)
    every_frame = 4 * (settings.num_ceps + 3)  # MFCC, cues, VAD
    speech_frame = 3 * settings.num_ceps + 4 * (9 if settings.align_ceps else 5)  # features, posteriors
    frames = seconds * FRAMES_PER_SECOND * (every_frame + 0.8 * speech_frame)
    extractors = (settings.folds + 2) * loadings + (settings.nj + settings.folds) * (loadings + triangles)
    disk = embedding.disk + frames + size.supervector * development_cuts + extractors
    return Needs(disk, embedding.job, embedding.driver)


def check_resources(exp: Experiment, needs: Needs, settings: Settings) -> str:
    disk, job, driver = needs.disk, needs.job, needs.driver
    written = sum(size for name in exp.outputs() if name != "corpus" for size in exp.record(name)["files"].values())
    written += sum(file.stat().st_size for file in (exp.state / "work").rglob("*.ark"))
    if disk - written > (free := shutil.disk_usage(exp.folder).free):
        raise InputError(
            f"this run needs about {(disk - written) / 1e9:.2f} GB more on the disk of {exp.folder}, which has "
            f"{free / 1e9:.2f} GB free. Make room, choose another --exp, or lower --max-cuts."
        )
    local_jobs = min(settings.nj, usable_cores()) if runs_here(settings.cmd) else 0
    idle = 2 * PROCESS_BYTES  # the driver, and the process that jobs are forked from
    memory, total = max(driver, local_jobs * job + idle), psutil.virtual_memory().total
    if memory > total:
        jobs = max(int((total - idle) / job), 0) if driver <= total else 0
        mend = f"Use --nj {jobs}." if jobs else "Lower --num-gauss or --ivector-dim."
        raise InputError(f"this run needs about {memory / 1e9:.1f} GB of memory; there is {total / 1e9:.1f} GB. {mend}")
    return f"needs about {disk / 1e9:.1f} GB of disk and {memory / 1e9:.1f} GB of memory"
