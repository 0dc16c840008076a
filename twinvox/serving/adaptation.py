"""Adapt a model to unlabelled recordings from its place of use."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.adaptation import Cuts, localise
from twinvox.backend.caution import unknown_place_lift
from twinvox.backend.local_voices import MIN_VOICES
from twinvox.backend.scorers.localised import Localised
from twinvox.backend.voices import LINK_SHARE, find_voices, near_its_own
from twinvox.data.cuts import Span, spread
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.data.importing.files import Skipped, find_audio
from twinvox.data.sound import Audio
from twinvox.errors import InputError
from twinvox.extractors.interface import MIN_SPEECH_SECONDS
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.features.repeats import SAMPLED_SIDES, common_fingerprints
from twinvox.io.vectors import read_vector_file
from twinvox.progress import progress_bar
from twinvox.serving import model_folder
from twinvox.serving.listening import NoSpeechError
from twinvox.serving.model import Model
from twinvox.workflow.files import new_folder

MOST_RECORDINGS = 500  # every pair is scored
RECORDINGS_PER_VOICE = 4
MOST_SECONDS, SHORT_SECONDS = 40, 3  # of speech
HALVES, SHORT = ("first half", "second half"), "short"


class TooFewVoicesError(InputError):
    code = "too_few_voices"


@dataclass(frozen=True)
class Adaptation:
    recordings: int  # that were used
    not_sampled: int
    without_speech: int
    voices: int
    has_prompts: bool


Heard = dict[str, Embedding]  # one recording's cuts; "" is the whole


def _leaving_out_prompts(model: Model, files: Sequence[Path], channel: int | None) -> Model:
    """A file that is there twice counts once."""
    prints, listener = {}, model.listener
    with progress_bar("seeking prompts", min(len(files), SAMPLED_SIDES)) as bar:
        for index in spread(len(files), SAMPLED_SIDES):
            own = listener.fingerprints(model.open_audio(files[index], channel))
            prints[own.tobytes()] = own
            bar.update()
    return replace(model, extractor=listener.extractor.leaving_out(common_fingerprints(prints.values()).tolist()))


def _spans(speech: Array) -> dict[str, Span]:
    frames = np.flatnonzero(speech)[: MOST_SECONDS * FRAMES_PER_SECOND]
    if len(frames) < 2 * MIN_SPEECH_SECONDS * FRAMES_PER_SECOND:
        return {}
    runs = {"": frames, **dict(zip(HALVES, np.array_split(frames, 2), strict=True))}
    if len(frames) > 3 * SHORT_SECONDS * FRAMES_PER_SECOND:
        runs[SHORT] = frames[-SHORT_SECONDS * FRAMES_PER_SECOND :]
    return {name: (int(run[0]), int(run[-1]) + 1) for name, run in runs.items()}


def _listen(model: Model, files: Sequence[Path], channel: int | None) -> list[Heard]:
    listener, heard = model.listener, [Heard() for _ in files]

    def requests() -> Iterator[tuple[Audio, dict[tuple[int, str], Span]]]:
        with progress_bar("listening", len(files)) as bar:
            for index, file in enumerate(files):
                try:
                    audio = listener.talk_in(model.open_audio(file, channel), file)
                    yield audio, {(index, cut): span for cut, span in _spans(listener.extractor.speech(audio)).items()}
                except NoSpeechError:
                    pass
                bar.update()

    for (index, cut), embedding in listener.extractor.embed_all(requests()):
        heard[index][cut] = embedding
    return [own for own in heard if own.keys() >= {"", *HALVES}]


def _stack(heard: Sequence[Heard], cut: str) -> Embeddings:
    return Embeddings.stack([own[cut] for own in heard])


def _voices_of_audio(model: Model, heard: Sequence[Heard]) -> Array:
    first, second = (_stack(heard, half) for half in HALVES)
    scores, seconds = model.scorer.scorer.compare(first, second), float(np.median(first.seconds))
    return find_voices(scores, near_its_own(scores, model.strangers(seconds, seconds).passed_by(0.5)))


def _voices_of_vectors(model: Model, heard: Sequence[Heard]) -> Array:
    """A vector has no halves, so the pairs that are sure are those that would be accepted in any place."""
    whole = _stack(heard, "")
    usual = model.strangers(whole.seconds[0], whole.seconds[0])
    lift = usual.deviation * unknown_place_lift(model.caution, model.extractor.place_lifts, whole, whole)
    return find_voices(model.scorer.scorer.compare(whole, whole), usual.passed_by(LINK_SHARE) + lift)


def _cuts(heard: Sequence[Heard], voices: Array, names: Sequence[str]) -> list[Cuts]:
    """As one set, if there are any. Of a voice that is heard often, only the first few."""
    found, counts = [], Counter[int]()
    for own, voice in zip(heard, voices, strict=True):
        counts[voice] += 1
        found += [(own[name], voice) for name in names if name in own and counts[voice] <= RECORDINGS_PER_VOICE]
    return [Cuts(Embeddings.stack([own for own, _ in found]), np.array([voice for _, voice in found]))] if found else []


def _files_in(model: Model, name: str) -> list[Path]:
    if not (path := Path(name)).is_dir():
        return [path]
    return sorted(path.rglob("[!.]*.npy")) if model.extractor.takes == "vectors" else find_audio(path, Skipped())


def adapt(
    model: Model, names: Sequence[str], out: Path, channel: int | None = None, seconds: float = np.nan
) -> Adaptation:
    """Writes a new model, which opens the old one's stores. `names` are files and folders."""
    if isinstance(model.scorer.scorer, Localised):
        raise InputError(f"{model.folder} is adapted already. Adapt the model that it was made from.")
    given = list(dict.fromkeys(file for name in names for file in _files_in(model, name)))
    files, has_prompts = [given[index] for index in spread(len(given), MOST_RECORDINGS)], False
    with new_folder(out) as folder:
        if model.extractor.takes == "vectors":
            heard = [{"": model.embed_vector(read_vector_file(str(file)), seconds, file)} for file in files]
            voices = _voices_of_vectors(model, heard) if heard else np.zeros(0, int)
        else:
            heard = _listen(model := _leaving_out_prompts(model, files, channel), files, channel)
            has_prompts = bool(model.listener.extractor.front_end.prompts)
            voices = _voices_of_audio(model, heard) if heard else np.zeros(0, int)
        if (count := len(np.unique(voices))) < MIN_VOICES:
            raise TooFewVoicesError(
                f"{len(heard)} of {len(files)} recordings hold 2 s of speech, and the number of voices found in them "
                f"is {count}. Adapting takes {MIN_VOICES} voices, and 20 or more are better. Add other people."
            )
        shorter = [*_cuts(heard, voices, HALVES), *_cuts(heard, voices, [SHORT])]
        localised = localise(model.scorer, model.rates, Cuts(_stack(heard, ""), voices), shorter)
        scorer, rates = replace(model.scorer, scorer=localised), model.rates.without_misses()
        model_folder.save(replace(model, folder=folder, scorer=scorer, rates=rates, caution=None))
    return Adaptation(len(heard), len(given) - len(files), len(files) - len(heard), count, has_prompts)
