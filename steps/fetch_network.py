#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0 with a network: download it if it goes by a name, check it, and keep a copy in the experiment.
"""

import shutil
from dataclasses import asdict
from pathlib import Path

from twinvox.errors import InputError
from twinvox.extractors.network import FILE
from twinvox.network import hub
from twinvox.network.description import check_size, describe_network
from twinvox.recipe.extraction.network import NETWORK
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.digests import file_digest
from twinvox.workflow.files import write_json

VERSION = 1


def checksum_of(network: str | Path) -> str:
    if isinstance(network, str):
        return hub.NETWORKS[network].sha256
    if not network.is_file():
        raise InputError(
            f"--extractor: there is no file {network}. Mend the path, or name {' or '.join(hub.NETWORKS)}."
        )
    check_size(network)
    return file_digest(network)


def main(step: Step) -> None:
    network, family = step.settings.extractor, step.settings.network_family
    if not step.needs(output := step.output(NETWORK, settings={"file": checksum_of(network), "family": family})):
        return
    if isinstance(network, str):
        published = hub.NETWORKS[network]
        step.say(f"{network} is from Hugging Face's {published.repository}, under {published.licence}")
        network, family = hub.fetch(published), published.family
    description = describe_network(network, family)
    shutil.copyfile(network, output.work / FILE)
    write_json(output.work / "network.json", asdict(description))
    output.commit()
    step.say(f"{description.dimensions} dimensions, with the front end of {description.family}")


if __name__ == "__main__":
    run_step(0, "the network", VERSION, main)
