"""From what users have, such as folders, spreadsheets and calls, to Kaldi data directories."""
