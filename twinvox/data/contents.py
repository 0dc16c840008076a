"""A digest of what each utterance's recording holds, so that a change, or a copy under another name, is known."""

import functools
import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

from twinvox.io.datadir import Utterance, files_of, place_in_archive
from twinvox.workflow.digests import RECENT_FILES, DigestCache, text_digest


def _words_and_files(command: str, folder: str) -> tuple[list[str], list[str]]:
    try:
        words = shlex.split(command) if set(command) & set("'\"\\") else command.split()  # far quicker
    except ValueError:
        return [command], []
    paths = {word: os.path.join(folder, word.strip("<|")) for word in words}
    others = [word for word in words if not os.path.isfile(paths[word])]
    return others, [paths[word] for word in words if word not in others]


def with_digests(utterances: Iterable[Utterance], content: str, cache: DigestCache) -> Iterator[Utterance]:
    """A file's name does not count; a command's words, and the files among them, do."""
    words_and_files = functools.lru_cache(RECENT_FILES)(_words_and_files)
    for utterance in utterances:
        files, text = files_of(utterance, content), list[str]()
        if utterance.entry.endswith("|"):
            text, named = words_and_files(utterance.entry, utterance.folder)
            files += named
        elif content != "wav.scp":
            text = [place_in_archive(utterance, content)]
        yield replace(utterance, digest=text_digest("\0".join([*text, *map(cache, files)])))
