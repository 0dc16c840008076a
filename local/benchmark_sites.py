#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Who gets in at the 1% rule, at each of a folder of sites: with the members in a store, adapted on, and with neither.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import twinvox
from studies.measure import add_out_option, fresh_folder, show
from studies.sites import Site, Tally, remembering, share, tally
from twinvox.data.importing.files import Skipped, find_audio
from twinvox.data.speech import NarrowbandError
from twinvox.errors import InputError, run_command
from twinvox.progress import progress_bar
from twinvox.recipe.tool import tool_parser
from twinvox.serving.adaptation import adapt
from twinvox.serving.listening import NoSpeechError
from twinvox.serving.model import Model

RULE = twinvox.Rule(false_accept_rate=0.01)
HEADING = ["site", "strangers accepted %", "members accepted %", "members unsure %", "calls heard %", "Cllr", "minCllr"]


def tallies(model: Model, folder: Path, work: Path) -> Iterator[tuple[str, Site, Tally]]:
    """By the reference that the verdicts rest on."""
    site = Site.hear(model, folder)
    yield "none", site, tally(site, lambda name, call: model.verify(site.members[name], call, RULE))

    work.mkdir()
    with twinvox.Store(work / "members.db", model) as store:
        for name, enrolment in site.members.items():
            store.enroll(name, enrolment)
        yield "store", site, tally(site, lambda name, call: store.verify(name, call, RULE))

    adapt(model, [str(folder / "members")], work / "adapted")
    adapted = remembering(twinvox.load(work / "adapted"))
    site = Site.hear(adapted, folder) if adapted.listener.extractor.front_end.prompts else site
    yield "adapted", site, tally(site, lambda name, call: adapted.verify(site.members[name], call, RULE))


def figures(site: Site, found: Tally) -> list[float]:
    shares = share(found.strangers, "accept"), share(found.members, "accept"), share(found.members, "unsure")
    return [*(100 * np.array([*shares, site.speech_share])), found.roc.cllr, found.roc.min_cllr]


def row(name: str, values: list[float]) -> list[str]:
    return [name, *(f"{value:.1f}" for value in values[:4]), *(f"{value:.3f}" for value in values[4:])]


def measure_sites(model: Model, sites: Path, out: Path) -> None:
    folders, tables = sorted(path.parent for path in sites.glob("*/members")), defaultdict[str, dict](dict)
    if not folders:
        raise InputError(f"{sites} has no SITE/members folder. docs/verdicts.md describes the layout.")
    with progress_bar("sites", len(folders)) as bar:
        for folder in folders:
            try:
                for reference, site, found in tallies(model, folder, out / folder.name):
                    tables[reference][folder.name] = figures(site, found)
            except NarrowbandError:
                print(f"{folder.name}: refused as telephone audio")
            bar.update()
    for reference, table in tables.items():
        print(f"reference: {reference}")
        mean = row("mean", np.mean(list(table.values()), axis=0).tolist())
        show(out / f"{reference}.tsv", HEADING, [*(row(name, values) for name, values in table.items()), mean])


def passes_for_speech(model: Model, file: Path) -> bool:
    """A sound that is refused only for its band has still passed."""
    (found,) = model.embed_each([file])
    return not isinstance(found, NoSpeechError)


def measure_sounds(model: Model, folder: Path, out: Path) -> None:
    kinds = defaultdict(list)
    for file in find_audio(folder, Skipped()):
        kinds[file.parent.name].append(passes_for_speech(model, file))
    kinds["all"] = [passed for own in kinds.values() for passed in own]
    rows = [[kind, len(passed), sum(passed), f"{100 * np.mean(passed):.1f}"] for kind, passed in kinds.items()]
    show(out / "sounds.tsv", ["sound", "files", "taken for speech", "%"], rows)


def main() -> None:
    parser = tool_parser(__doc__, model="a model/ folder")
    parser.add_argument("sites", type=Path, nargs="?", help="a folder of SITE/members and SITE/calls")
    parser.add_argument("--sounds", type=Path, metavar="DIR", help="recordings that hold no speech, a folder a kind")
    parser.add_argument("--detector", help="as for the twinvox command")
    add_out_option(parser)
    options = parser.parse_args()
    if not (options.sites or options.sounds):
        parser.error("give a folder of sites, or --sounds")
    model, out = remembering(twinvox.load(options.model, options.detector)), fresh_folder(options.out, "sites")
    if options.sites:
        measure_sites(model, options.sites, out)
    if options.sounds:
        measure_sounds(model, options.sounds, out)


if __name__ == "__main__":
    run_command(main)
