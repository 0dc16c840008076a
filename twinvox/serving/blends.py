"""A recording of several speakers is nobody's voice, so it is neither enrolled nor judged."""

from typing import Final

from twinvox.data.embeddings import Embedding
from twinvox.diarization.page import clock
from twinvox.errors import InputError

TALKERS_SHOWN = 6
WHOLE: Final = "all"  # in place of a speaker's number


class SeveralSpeakersError(InputError):
    code, speak_again = "several_speakers", True


def check_one_speaker(embedding: Embedding, name: object, option: str = "--speaker") -> None:
    if talkers := embedding.talkers:
        each = [
            f"{number} talks for {own.seconds:.0f} s, from {clock(own.start)}" for number, own in enumerate(talkers, 1)
        ]
        shown = "; ".join(each[:TALKERS_SHOWN] + ["..."] * (len(each) > TALKERS_SHOWN))
        raise SeveralSpeakersError(
            f"{name} holds {len(talkers)} speakers: {shown}. Pick one with {option} NUMBER, "
            f"or give {option} {WHOLE} if it is one person after all."
        )
