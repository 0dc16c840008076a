#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0 of the demo: synthesise voices and write their lists.
"""

from dataclasses import asdict

from studies.corpus import LIST_SETTINGS, Session, write_lists
from synthetic.voices import Voice
from twinvox.io.audio import write_wav
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job, Task, balance

VERSION = 1
RATE, SECONDS = 16000, 40
GLOBAL, LOCAL, EVALUATION = range(40), range(100, 140), range(200, 216)  # voices


def sessions(voices: range, each: int) -> list[Session]:
    return [
        Session(f"v{v:03d}-{take}", f"v{v:03d}", Voice.draw(v).sex, "", SECONDS) for v in voices for take in range(each)
    ]


def job(job: Job) -> None:
    (job.work / "wav").mkdir(exist_ok=True)
    for session in job.counted(job.shard):
        voice, take = map(int, session["id"][1:].split("-"))
        write_wav(
            job.work / f"wav/{session['id']}.wav", [Voice.draw(voice).speak(SECONDS, 10 * voice + take, RATE)], RATE
        )


def main(step: Step) -> None:
    if step.needs(output := step.output("corpus", settings=step.settings.pick(*LIST_SETTINGS))):
        train, local, evaluation = sessions(GLOBAL, 2), sessions(LOCAL, 1), sessions(EVALUATION, 2)
        every = [asdict(session) for session in train + local + evaluation]
        step.run([Task(output, [(len(run), run) for run in balance(every, [1] * len(every), step.settings.nj)])])
        write_lists(output, step.settings, train, local, evaluation, least_enrolment=0)
        output.commit()


if __name__ == "__main__":
    run_step(0, "synthesising voices (--corpus libri uses real speech)", VERSION, main, job)
