"""A scorer, with all that it wraps, as a layout for JSON and named arrays for an archive."""

import itertools
from collections.abc import Mapping
from typing import Any

from twinvox.arrays import Array
from twinvox.backend import scorers
from twinvox.backend.scorer import Saved, Scorer
from twinvox.errors import InputError

Layout = dict[str, Any]  # `kind`; `arrays`, the prefix of its arrays' names; `parts`, the layouts of what it wraps


def pack(scorer: Scorer) -> tuple[Layout, dict[str, Array]]:
    arrays, places = dict[str, Array](), itertools.count()

    def layout_of(scorer: Scorer) -> Layout:
        saved, prefix = scorer.save(), f"{next(places)}.{scorer.kind}."
        arrays.update({prefix + name: array for name, array in saved.arrays.items()})
        return {"kind": scorer.kind, "arrays": prefix, "parts": [layout_of(part) for part in saved.parts]}

    return layout_of(scorer), arrays


def unpack(layout: Layout, arrays: Mapping[str, Array], source: object) -> Scorer:
    """`source` names the layout's file in an error."""
    kind, prefix = layout["kind"], layout["arrays"]
    if kind not in scorers.kinds():
        raise InputError(f"{source} needs the scorer '{kind}', which this twinvox lacks. Use the one that trained it.")
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    return scorers.kinds()[kind].load(Saved(own, [unpack(part, arrays, source) for part in layout["parts"]]))
