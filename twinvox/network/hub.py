"""The networks that are known by name, and their download into Hugging Face's cache."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from twinvox.errors import InputError
from twinvox.network import extra


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    file: str
    sha256: str
    licence: str
    family: str | None = None  # of an extractor


NETWORKS = {
    "campplus": Published(
        "csukuangfj/speaker-embedding-models",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        "Apache 2.0",
        "3d-speaker",
    ),
    "wespeaker-resnet34": Published(
        "Wespeaker/wespeaker-voxceleb-resnet34-LM",
        "f0c48c298fd835726c27956a5d617bad7115627e",
        "voxceleb_resnet34_LM.onnx",
        "7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
        "CC BY 4.0",
        "wespeaker",
    ),
}
DETECTOR = Published(
    "onnx-community/silero-vad",
    "e71cae966052b992a7eca6b17738916ce0eca4ec",
    "onnx/model.onnx",
    "a4a068cd6cf1ea8355b84327595838ca748ec29a25bc91fc82e6c299ccdc5808",
    "MIT",
)


def _cached_or_downloaded(hub: ModuleType, network: Published) -> Path:
    """The revision is a commit, so a file that is in the cache needs no connection."""
    place = {"repo_id": network.repository, "filename": network.file, "revision": network.revision}
    if not isinstance(hub.try_to_load_from_cache(**place), str):
        hub.get_hf_file_metadata(hub.hf_hub_url(**place))  # offline this fails at once, and a download after 20 s
    return Path(hub.hf_hub_download(**place))


def fetch(network: Published, option: str = "--extractor") -> Path:
    """`option` is the one that would take a copy of the file."""
    hub, source = extra.load("huggingface_hub"), f"{network.file} from Hugging Face's {network.repository}"
    hub.logging.set_verbosity_error()
    try:
        path = _cached_or_downloaded(hub, network)
    except Exception as error:  # its HTTP client's errors share no other base
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot download {source}: {cause}. Try again, or copy the file here and give {option} FILE.onnx."
        ) from None
    if hashlib.sha256(path.read_bytes()).hexdigest() != network.sha256:
        for file in {path.resolve(), path}:  # the cache's name for it is a link
            file.unlink()
        raise InputError(f"{source} did not match its checksum. Run again to download it afresh.")
    return path
