"""Using a trained model: its folder, the store of speakers, verdicts and the command."""
