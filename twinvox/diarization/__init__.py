"""Who spoke when: speech, windows, their clusters, and the borders between turns."""
