"""Utterances, their cuts, labels and folds."""
