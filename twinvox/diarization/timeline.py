"""Who holds each frame of a recording, and which frames are surely one speaker's alone."""

from dataclasses import dataclass, replace

import numpy as np

from twinvox.arrays import Array
from twinvox.diarization.borders import NOBODY, assign_frames
from twinvox.diarization.hearing import Hearing
from twinvox.diarization.windows import Windows
from twinvox.features.pauses import near, runs

SURE_POSTERIOR = 0.9
OVERLAP_FRAMES = 30  # people talk over each other mostly where they take over, so this much beside a change is unsure
ODD_SHARE = 0.5  # of the usual cosine with its speaker's mean; a window with less holds another voice too, or a noise


@dataclass(frozen=True)
class Timeline:
    """Speakers are numbered from 0, in the order in which they first speak."""

    owners: Array  # for each frame: its speaker, or NOBODY
    sure: Array  # for each frame
    directions: Array  # (speakers, dimensions): the mean of each one's windows

    @property
    def speakers(self) -> int:
        return len(self.directions)

    def turns(self) -> list[tuple[int, int, int]]:
        """The first frame, the frame after the last, and the speaker; in order."""
        of_each = ((own, runs(self.owners == own).tolist()) for own in range(self.speakers))
        return sorted((first, stop, own) for own, spans in of_each for first, stop in spans)

    def only_sure(self) -> "Timeline":
        return replace(self, owners=np.where(self.sure, self.owners, NOBODY))


def _near_a_change(owners: Array) -> Array:
    found = np.zeros(len(owners), bool)
    for speaker in range(owners.max() + 1):
        found |= near(owners == speaker, OVERLAP_FRAMES) & (owners != speaker)
    return found


def _in_odd_windows(frames: int, windows: Windows, labels: Array) -> Array:
    """Shorter windows are noisier, so only those of a second are judged."""
    likeness, odd = np.vecdot(windows.directions, windows.means(labels)[labels]), np.zeros(frames, bool)
    usual = np.array([np.median(likeness[labels == speaker]) for speaker in range(labels.max() + 1)])
    for first, stop in windows.spans[(likeness < ODD_SHARE * usual[labels]) & (windows.weights >= 2 / 3)]:
        odd[first:stop] = True
    return odd


def lay_out(hearing: Hearing, windows: Windows, labels: Array) -> Timeline:
    frames = len(hearing.speech)
    if not len(windows):
        return Timeline(np.full(frames, NOBODY), np.zeros(frames, bool), windows.directions)
    owners, certainty = assign_frames(hearing, windows, labels)
    sure = (certainty > SURE_POSTERIOR) & ~_near_a_change(owners) & ~_in_odd_windows(frames, windows, labels)
    present, first_frames = np.unique(owners[owners != NOBODY], return_index=True)
    in_order, numbers = present[np.argsort(first_frames)], np.full(labels.max() + 2, NOBODY)
    numbers[in_order] = np.arange(len(in_order))  # the last entry stays for NOBODY
    return Timeline(numbers[owners], sure, windows.means(labels)[in_order])
