"""What the titles of a spreadsheet's columns mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

TITLES = {  # in lower case, with no spaces or punctuation
    "path": ("path", "file", "filename", "filepath", "audio", "wav", "audiofile", "audiopath"),
    "speaker": ("speaker", "speakerid", "spk", "spkid"),
    "conversation": ("conversation", "conversationid", "call", "callid", "session"),
    "channel": ("channel", "side"),
    "sex": ("sex", "gender"),
}
VAGUER_TITLES = {  # these count only if no column has one of the above
    "path": ("audiofilepath", "audiofilename", "wavpath", "wavfile", "wavfilename"),
    "speaker": ("clientid", "speakername", "speakerlabel"),
    "conversation": ("sessionid",),
    "id": ("id", "utterance", "utteranceid", "utt", "uttid"),
}
TIME_WORDS = {
    "start": ("start", "begin", "beginning", "onset", "from", "tmin"),
    "end": ("end", "stop", "finish", "to", "until", "tmax"),
    "duration": ("duration", "dur", "length", "len"),
}
NAMES = (*TITLES, *TIME_WORDS, "id")
OFFSET = "offset"  # an end beside an onset, and otherwise a start
NOT_ONLY_TIMES = ("from", "to")  # with no unit, these may as well be telephone numbers
_TIME_TITLE = re.compile(
    rf"(?:segment|seg|turn|utterance|utt|clip|speech|time|t)?(?P<word>{'|'.join(sum(TIME_WORDS.values(), (OFFSET,)))})"
    r"(?:time|timestamp|at|position|offset)?(?:in)?(?:s|secs?|seconds?|h*m*ss[a-z]*|(?P<ms>ms|msecs?|millis(?:econds?)?)"
    r"|(?P<minutes>mins?|minutes?))?"
)


def plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _words(title: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)}


def seconds_per_unit(title: str) -> float:
    if re.search(r":|\bss\.", title.lower()):  # a pattern, such as m:ss or ss.msec
        return 1
    match = _TIME_TITLE.fullmatch(plain(title))
    if _words(title) & {"ms", "msec", "millis", "milliseconds"} or (match and match["ms"]):
        return 0.001
    return 60 if match and match["minutes"] else 1


def _time_word(title: str) -> str | None:
    match = _TIME_TITLE.fullmatch(plain(title))
    return match["word"] if match and plain(title) not in NOT_ONLY_TIMES else None


def _candidates(titles: Sequence[str], name: str) -> list[int]:
    if name not in TIME_WORDS:
        for known in (TITLES, VAGUER_TITLES):
            if places := [place for place, title in enumerate(titles) if plain(title) in known.get(name, ())]:
                break
        return places
    words = list(map(_time_word, titles))
    places = [place for place, word in enumerate(words) if word in TIME_WORDS[name]]
    has_start = any(word in TIME_WORDS["start"] for word in words)
    if not places and name == ("end" if has_start else "start"):
        places = [place for place, word in enumerate(words) if word == OFFSET]
    in_seconds = [place for place in places if seconds_per_unit(titles[place]) == 1 and ":" not in titles[place]]
    return in_seconds or places  # annotation tools export one time in several forms


@dataclass(frozen=True)
class Columns:
    titles: Sequence[str]
    candidates: Mapping[str, Sequence[int]]  # for each of NAMES
    chosen: Mapping[str, str]  # by --column; "" for none

    @staticmethod
    def of(titles: Sequence[str], chosen: Mapping[str, str]) -> "Columns":
        named = {
            name: [place for place, own in enumerate(titles) if title and plain(own) == plain(title)]
            for name, title in chosen.items()
        }
        taken = {place for places in named.values() for place in places}
        free = ["" if place in taken else title for place, title in enumerate(titles)]
        return Columns(titles, {name: _candidates(free, name) for name in NAMES} | named, chosen)

    def places(self, wanted: Sequence[str]) -> dict[str, int]:
        """Raises ValueError with the cause and the mend."""
        for name, title in self.chosen.items():
            if title and not self.candidates[name]:
                raise ValueError(f"no column has the title '{title}'. Mend --column {name}=")
        for name in wanted:
            if len(self.candidates[name]) > 1 and not (name == "duration" and self.candidates["end"]):
                both = " and ".join(f"'{self.titles[place]}'" for place in self.candidates[name][:2])
                raise ValueError(f"two columns could be the {name}, {both}. Choose with --column {name}=TITLE")
        return {name: self.candidates[name][0] for name in wanted if self.candidates[name]}

    def perhaps_times(self) -> dict[int, str]:
        """Columns whose titles hint at a time that no other gives, each with that time's name."""
        start, end, duration = (self.candidates[name] for name in TIME_WORDS)
        is_lacking = {
            "start": not start,
            "end": not (end or (start and duration)),
            "duration": start and not (end or duration),
        }
        lacking = [name for name in TIME_WORDS if is_lacking[name] and name not in self.chosen]
        used = {place for places in self.candidates.values() for place in places}
        hints = TIME_WORDS | {"start": (*TIME_WORDS["start"], OFFSET)}
        return {
            place: name
            for place, title in enumerate(self.titles)
            for name in lacking
            if place not in used and _words(title) & set(hints[name])
        }


def parse_column(text: str) -> tuple[str, str]:
    """NAME=TITLE. Raises ValueError."""
    name, is_pair, title = text.partition("=")
    if not is_pair or name.strip().lower() not in NAMES:
        raise ValueError(f"'{text}' is not NAME=TITLE, where NAME is one of {', '.join(NAMES)}")
    return name.strip().lower(), title.strip()
