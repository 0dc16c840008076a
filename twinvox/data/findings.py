"""What stage 0 makes of the survey: the sample rate, what training leaves out, and the faults that stop a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from twinvox.data.speech import NarrowbandError
from twinvox.data.survey import NARROW_SHARE, TRAINING, Directories, Survey
from twinvox.errors import FAULTS_SHOWN, Faults, InputError
from twinvox.features.bandwidth import NARROW_RATE, WIDE_RATE
from twinvox.io.audio import ChannelError
from twinvox.io.datadir import Utterance
from twinvox.progress import counted
from twinvox.workflow.on_disk import DiskDict, DiskList

MAX_CORRUPT_SHARE = 0.01
Reasons = list[tuple[str, str]]  # utterances, each with why it is left out


@dataclass(frozen=True)
class Findings:
    rate: int
    usable: dict[str, Sequence[Utterance]]
    corrupt: Reasons  # of the training utterances
    narrow: Reasons


def check_corrupt_share(corrupt: Sequence[str], total: int) -> None:
    if len(corrupt) > MAX_CORRUPT_SHARE * total:
        heading = f"{len(corrupt)} of {total} training utterances cannot be used; at most 1% may be left out:"
        raise InputError("\n  ".join([heading, *list(dict.fromkeys(corrupt))[:FAULTS_SHOWN]]))


def _choose_rate(share: float, asked: int | None) -> int:
    """`share` of the training audio is narrow."""
    if asked == WIDE_RATE and share > 0.5:
        raise NarrowbandError("the training audio", WIDE_RATE)
    return asked or (NARROW_RATE if share > NARROW_SHARE else WIDE_RATE)


def under_two_speakers(utterances: Sequence[Utterance]) -> dict[str, str]:
    """Those whose audio is listed again under another speaker, each with the reason."""
    owners, reasons = DiskDict[tuple[str, str]](), dict[str, str]()
    for u in counted(utterances, "looking for repeats"):
        other, speaker = owners.setdefault(f"{u.entry} {u.channel} {u.start} {u.end}", (u.id, u.speaker))
        if speaker != u.speaker:
            reason = f"'{other}' and '{u.id}' are the same audio, under the speakers '{speaker}' and '{u.speaker}'."
            reasons |= dict.fromkeys((other, u.id), f"{reason} Keep one, or give each its channel.")
    return reasons


def _readable(survey: Survey, utterances: Sequence[Utterance], corrupt: Reasons, faults: Faults) -> Iterator[Utterance]:
    """The others are added to `corrupt`. A channel that has to be chosen is a fault."""
    for utterance in counted(utterances, "checking the audio"):
        try:
            survey.check_channel(utterance, survey.check(utterance))
        except ChannelError as error:
            faults.append(str(error))
        except InputError as error:
            corrupt.append((utterance.id, str(error)))
            continue
        yield utterance


def _without(utterances: Sequence[Utterance], reasons: dict[str, str]) -> Sequence[Utterance]:
    return DiskList(u for u in utterances if u.id not in reasons) if reasons else utterances


def _below_rate(survey: Survey, utterances: Sequence[Utterance], rate: int) -> dict[str, str]:
    below = (u for u in counted(utterances, "checking rates") if survey.is_below(u, rate))
    return {u.id: str(NarrowbandError(u.entry, rate)) for u in below}


def _check_training(survey: Survey, directories: Directories, asked_rate: int | None, faults: Faults) -> Findings:
    """Training may lose a few utterances, and settles the rate."""
    usable, corrupt, narrow, rate = dict[str, Sequence[Utterance]](), Reasons(), Reasons(), asked_rate
    for name, utterances in directories.items():
        readable = DiskList(_readable(survey, utterances, corrupt, faults))
        usable[name] = _without(readable, disputed := under_two_speakers(readable))
        corrupt += disputed.items()
    with faults.collecting():
        check_corrupt_share([reason for _, reason in corrupt], sum(map(len, directories.values())))
    with faults.collecting():
        if any(usable.values()):
            rate = _choose_rate(survey.narrow_share(chain.from_iterable(usable.values())), asked_rate)
    for name, utterances in usable.items():
        usable[name] = _without(utterances, below := _below_rate(survey, utterances, rate or NARROW_RATE))
        narrow += below.items()
    return Findings(rate or NARROW_RATE, usable, corrupt, narrow)


def _evaluation_faults(survey: Survey, name: str, utterances: Sequence[Utterance], rate: int) -> Faults:
    corrupt, faults = Reasons(), Faults()
    readable = DiskList(_readable(survey, utterances, corrupt, faults))
    below = _below_rate(survey, readable, rate)
    faults[:0] = [*(reason for _, reason in corrupt), *below.values()]
    with faults.collecting():
        if readable and not below and survey.narrow_share(readable) > 0.5 and rate == WIDE_RATE:
            raise NarrowbandError(f"the audio of --{name}", WIDE_RATE)
    return faults


def check_audio(survey: Survey, directories: Directories, asked_rate: int | None, faults: Faults) -> Findings:
    """Enrolment and test may lose nothing: each of their problems is a fault."""
    training = {name: own for name, own in directories.items() if name in TRAINING}
    evaluation = {name: own for name, own in directories.items() if name not in training}
    findings = _check_training(survey, training, asked_rate, faults)
    found = (
        fault for name, own in evaluation.items() for fault in _evaluation_faults(survey, name, own, findings.rate)
    )
    faults += dict.fromkeys(found)  # many segments may share one bad file
    return replace(findings, usable=findings.usable | evaluation)
