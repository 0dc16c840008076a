#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

The local paper's claims at its own sizes, on synthetic vectors.
"""

from studies.measure import add_out_option, fresh_folder, show
from studies.paper_sizes import Sizes, claims, error_rates
from synthetic.conversations import World
from twinvox.errors import run_command
from twinvox.recipe.tool import tool_parser


def main() -> None:
    parser = tool_parser(__doc__)
    add_out_option(parser)
    out = fresh_folder(parser.parse_args().out, "local-paper")
    print("training eight systems...", flush=True)
    eers = error_rates(World.draw(0), Sizes())
    show(out / "eer.tsv", ["system", "EER %"], [[name, str(eer)] for name, eer in eers.items()])
    rows = [claim.row for claim in claims(eers)]
    show(out / "claims.tsv", list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    run_command(main)
