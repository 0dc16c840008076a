"""What a user gets: turns in seconds, under their speakers' names."""

from collections.abc import Sequence
from dataclasses import dataclass

from twinvox.diarization.timeline import Timeline
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.rttm import Turn, rttm_lines, rttm_name


@dataclass(frozen=True)
class Diarization:
    turns: list[Turn]  # in order; they do not overlap
    seconds: float  # of the recording

    @staticmethod
    def of(timeline: Timeline, channel: int | None = None, names: Sequence[str] = ()) -> "Diarization":
        """Without `names`, the speakers are speaker1, speaker2 and so on, in the order in which they first speak."""
        names = names or [anonymous(speaker) for speaker in range(timeline.speakers)]
        turns = [
            Turn(names[speaker], channel, first / FRAMES_PER_SECOND, stop / FRAMES_PER_SECOND)
            for first, stop, speaker in timeline.turns()
        ]
        return Diarization(turns, len(timeline.owners) / FRAMES_PER_SECOND)

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    def rttm(self, recording: str) -> str:
        return "".join(f"{line}\n" for line in rttm_lines(recording, self.turns))


def anonymous(speaker: int) -> str:
    return f"speaker{speaker + 1}"


def labels_for(names: Sequence[str | None]) -> list[str]:
    """Those without a name are anonymous. No two people's labels are alike, even once RTTM has lost their spaces."""
    owners = dict[str, object]()
    labels = {speaker: name for speaker, name in enumerate(names) if name}
    labels |= {speaker: anonymous(speaker) for speaker, name in enumerate(names) if not name}
    for speaker, label in labels.items():
        while owners.setdefault(rttm_name(label), names[speaker] or speaker) != (names[speaker] or speaker):
            label += "_"
        labels[speaker] = label
    return [labels[speaker] for speaker in range(len(names))]
