#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 10: report.html, with its figures as PDF in figures/ and its tables in tables/.
"""

from collections import Counter
from pathlib import Path

from twinvox.data.cuts import condition_name
from twinvox.evaluation import plots
from twinvox.evaluation.report import Section, write_report
from twinvox.evaluation.summary import Row
from twinvox.io.tsv import read_tsv, write_tsv
from twinvox.recipe.conditions import CAVEATS
from twinvox.recipe.omissions import data_warnings, omissions
from twinvox.recipe.settings import flag
from twinvox.recipe.step import Step, run_step
from twinvox.systems import SYSTEMS
from twinvox.workflow.files import read_json

VERSION = 2
Table = list[dict[str, str]]
PREFERRED = [name for name, system in SYSTEMS.items() if system.preferred]  # these win a tie
COSTS = {
    "min_dcf": "minDCF",
    "min_dcf_sre08": "SRE08",
    "min_dcf_sre10": "SRE10",
    "act_dcf": "actual DCF",
    "cllr": "Cllr",
    "min_cllr": "minCllr",
}


def table(path: Path) -> Table:
    return read_tsv(path) if path.exists() else []


def with_interval(row: dict[str, str], name: str = "eer") -> str:
    value, low, high = (float(row[name + end]) for end in ("", "_low", "_high"))
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def answer(results: Table, differences: Table) -> tuple[str, list[str]]:
    """The system with the lowest mean EER; how good it is; and whether the runner-up is really behind."""
    systems = plots.distinct(results, "system")
    means = {name: sum(float(row["eer"]) for row in results if row["system"] == name) for name in systems}
    leader, *others = sorted(systems, key=lambda name: (means[name], name not in PREFERRED))
    rates = [
        f"{with_interval(row).replace(' (', '% (')} on {row['condition']} tests"
        for row in results
        if row["system"] == leader
    ]
    lines = [f"The system with the fewest errors is “{leader}”.", f"Its equal error rate is {', '.join(rates)}."]
    if others:
        pair = [row for row in differences if {row["system"], row["minus"]} == {leader, others[0]}]
        sure = ", ".join(row["condition"] for row in pair if row["better"] == leader)
        unsure = ", ".join(row["condition"] for row in pair if row["better"] != leader)
        verdicts = [
            f"is {text} on {tests} tests" for text, tests in (("beyond chance", sure), ("not shown", unsure)) if tests
        ]
        lines.append(f"Its lead over the runner-up, “{others[0]}”, {' and '.join(verdicts)}.")
    counts = f"{int(results[0]['targets']):,} target and {int(results[0]['nontargets']):,} non-target trials"
    return leader, [*lines, f"Brackets are 95% intervals from resampling speakers. The first condition has {counts}."]


def eer_rows(results: Table) -> list[dict[str, str]]:
    return [
        {"system": name} | {row["condition"]: with_interval(row) for row in results if row["system"] == name}
        for name in plots.distinct(results, "system")
    ]


def figure_sections(curves: plots.Rows, results: Table, leader: str) -> list[Section]:
    det_text = ["Lower and further left is better. A curve meets the diagonal at its EER."]
    sections = [
        Section("DET curves", det_text, plots.det_curves(curves, leader), name="det"),
        Section(f"Scores of “{leader}”", [], plots.score_distributions(curves, leader), name="scores"),
    ]
    if len(plots.distinct(results, "condition")) > 1:
        figure = plots.eer_by_duration(results, leader)
        sections.append(
            Section("EER against duration", ["Upright lines are 95% intervals."], figure, name="eer_by_duration")
        )
    return sections


def cost_section(results: Table) -> Section:
    text = "minDCF and actual DCF take a prior of 0.01 and equal costs."
    if raw := plots.distinct((row for row in results if row["calibrated"] == "false"), "system"):
        text += f" Actual DCF and Cllr mean little for scores that are not calibrated: {', '.join(raw)}."
    rows = [
        {"system": row["system"], "tests": row["condition"]}
        | {title: f"{float(row[name]):.3f}" for name, title in COSTS.items()}
        for row in results
    ]
    return Section("Costs and calibration", [text], rows=rows, folded=True)


def threshold_section(thresholds: Table, system: str) -> Section:
    text = "Measured on these trials, for the scores in scores/. Elsewhere, the same thresholds give other rates."
    rows = [
        {
            "tests": row["condition"],
            "threshold": row["threshold"],
            "false accepts %": f"{float(row['false_accept_percent']):.2g}",
            "false rejects %": f"{float(row['false_reject_percent']):.1f}",
        }
        for row in thresholds
        if row["system"] == system
    ]
    return Section(f"Thresholds of “{system}”", [text], rows=rows)


def difference_section(differences: Table) -> Section:
    rows = [
        {
            "systems": f"{row['system']} minus {row['minus']}",
            "tests": row["condition"],
            "EER points": with_interval(row, "eer_difference"),
            "better": row["better"],
        }
        for row in differences
    ]
    return Section("Paired differences", ["Both systems are measured on the same resamples."], rows=rows, folded=True)


def sex_section(by_sex: Table) -> Section:
    rows = [
        {
            "system": row["system"],
            "tests": row["condition"],
            "sex": row["sex"],
            "EER %": with_interval(row),
            "targets": row["targets"],
        }
        for row in by_sex
    ]
    return Section("By sex", rows=rows, folded=True)


def measured_sections(step: Step, results: Table, differences: Table, leader: str) -> list[Section]:
    eer_text = ["The rate at which false accepts and false rejects are equally common."]
    details = [
        threshold_section(table(step.exp / "tables/thresholds.tsv"), step.plan.backends.to_export() or leader),
        cost_section(results),
        difference_section(differences),
        sex_section(table(step.exp / "tables/by_sex.tsv")),
    ]
    return [
        Section("Equal error rate, %", eer_text, rows=eer_rows(results)),
        *figure_sections(read_json(step.exp.state / "curves.json"), results, leader),
        *(section for section in details if section.rows),
    ]


def shown_settings(step: Step) -> list[Row]:
    def text(name: str, value: object) -> str:
        if name.endswith(("test_durations", "enroll_duration")):
            return " ".join(map(condition_name, value if isinstance(value, tuple) else (value,)))
        return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    unused = step.plan.extraction.unused_options
    values = step.settings.pick(*(name for name in step.plan.backends.shown_options if name not in unused))
    if "sample_rate" in values and step.settings.input_kind == "audio":
        values["sample_rate"] = read_json(step.exp / "data/summary.json")["rate"]
    return [
        {"option": flag(name), "value": text(name, value)} for name, value in values.items() if value not in (None, ())
    ]


def left_out_section(step: Step, results: Table, path: Path) -> Section:
    rows = list(omissions(step.plan))
    write_tsv(path, rows, ("what", "id", "reason"))
    counts = ", ".join(f"{what}: {count}" for what, count in Counter(row["what"] for row in rows).items())
    silent = {row["condition"]: row["no_evidence"] for row in results if row["no_evidence"] != "0"}
    lines = [f"{count} trials of {name} had no speech on one side, and score 0." for name, count in silent.items()]
    return Section("What was left out, and why", [f"{counts or 'Nothing'}.", *lines], rows=rows)


def main(step: Step) -> None:
    exp = step.exp
    output = step.output("results-report", ["results", "data"], {"shown": shown_settings(step)}, ".")
    if step.needs(output):
        results, differences = table(exp / "results.tsv"), table(exp / "tables/differences.tsv")
        lines, sections = ["The trials have no labels, so there are scores, in scores/, but no error rates."], []
        warnings = data_warnings(exp, step.settings) + step.plan.extraction.caveats
        if results:
            leader, lines = answer(results, differences)
            sections = measured_sections(step, results, differences, leader)
            if caveat := CAVEATS[results[0]["trials"]]:
                warnings.append(f"These figures are{caveat.removeprefix(',')}.")
        if exported := step.plan.backends.to_export():
            lines.append(f"The model in model/ holds “{exported}”.")
        sections.append(left_out_section(step, results, output.work / "tables/left_out.tsv"))
        sections.append(Section("Settings", rows=shown_settings(step), folded=True))
        write_report(output.work, f"twinvox: {exp.folder.name}", lines, warnings, sections)
        output.commit()
    print(f"report: {exp / 'report.html'}")


if __name__ == "__main__":
    run_step(10, "the report", VERSION, main)
