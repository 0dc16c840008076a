"""What the benchmarks share."""

import argparse

from helpers import ROOT

from studies import libri
from twinvox.recipe.configuration import resolve


def test_a_benchmark_prepares_the_corpus_away_from_the_users_own_run(monkeypatch):
    commands, parser = [], argparse.ArgumentParser()
    monkeypatch.setattr(libri, "run_quietly", lambda _, *words: commands.append(list(map(str, words))))
    libri.add_corpus_options(parser)
    lists = libri.libri_lists(parser.parse_args([]))
    benchmarks_own, users_own = (resolve(words, ROOT)[0].exp for words in (*commands, ["--corpus", "libri"]))
    assert lists.parent == benchmarks_own != users_own
