"""Which level of a folder's tree holds the speakers. Corpora often sort them by sex, or into parts, first."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from twinvox.errors import InputError

MOST_GROUPS = 8
_SEX = re.compile(r"(?:(?P<f>females?|wom[ae]n|f)|males?|m[ae]n|m)(?:[-_ ][a-z]+)?")
_PART = re.compile(
    r"(?:train(?:ing)?|dev|test(?:ing)?|eval(?:uation)?|val(?:id(?:ation)?)?)(?:[-_ ].+)?"
    r"|wav\d*|wavs|aac|flac|audio|clips|data|dr\d|child(?:ren)?|kids|other|unknown"
)
Parts = tuple[str, ...]  # of a file's path below the root


def _sex_of(folder: str) -> str:
    match = _SEX.fullmatch(folder.lower())
    return "" if not match else "f" if match["f"] else "m"


def _are_groups(folders: Collection[str]) -> bool:
    sexes = sorted(filter(None, map(_sex_of, folders)))
    is_plainly_by_sex = sexes == ["f", "m"] and all(len(name) > 1 for name in folders if _sex_of(name))
    all_are_known = all(_sex_of(name) or _PART.fullmatch(name.lower()) for name in folders)
    return len(folders) <= MOST_GROUPS and (is_plainly_by_sex or (all_are_known and len(set(sexes)) == len(sexes)))


@dataclass(frozen=True)
class Layout:
    above: int  # levels of folders above the speakers'

    @staticmethod
    def of(root: Path, files: Collection[Parts]) -> "Layout":
        above, groups = 0, list[str]()
        while folders := sorted({own[above] for own in files if len(own) > above + 1}):
            if not _are_groups(folders):
                return Layout(above)
            above, groups = above + 1, folders
        if groups:
            raise InputError(
                f"in {root}, {' and '.join(groups)} look like groups of speakers, and hold no speakers' folders. Give "
                f"each speaker one, or use utils/import_csv.py. If they are speakers, give --speaker-level {above}."
            )
        return Layout(0)

    def has_speaker(self, file: Parts) -> bool:
        return len(file) > self.above + 1

    def speaker(self, file: Parts) -> str:
        return file[self.above]

    def sex(self, file: Parts) -> str:
        return next(filter(None, map(_sex_of, file[: self.above])), "")

    def session(self, file: Parts) -> Parts | None:
        """The subfolder of its speaker's that it is in."""
        return file[: self.above + 2] if len(file) > self.above + 2 else None
