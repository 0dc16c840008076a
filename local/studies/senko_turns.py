"""Print senko's turns for 16 kHz WAV files, as RTTM. It runs in senko's own Python, so it imports nothing of ours."""

import sys
from pathlib import Path

import senko

if __name__ == "__main__":
    diarizer = senko.Diarizer(device="cpu", warmup=False, quiet=True)
    for file in map(Path, sys.argv[1:]):
        for turn in (diarizer.diarize(str(file)) or {}).get("merged_segments", ()):
            times = f"{turn['start']:.3f} {turn['end'] - turn['start']:.3f}"
            print(f"SPEAKER {file.stem} 1 {times} <NA> <NA> {turn['speaker']} <NA> <NA>")
