"""The samples of a run, and their medians as a file and as a table."""

from collections import defaultdict
from pathlib import Path
from statistics import median

from workers import Case, Reply

LONGEST_REMARK = 240


class Results:
    def __init__(self) -> None:
        self.any_failed = False
        self._units: dict[str, str] = {}  # by row
        self._samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._outcomes: dict[tuple[str, str], str] = {}  # in place of a figure
        self._remarks: dict[tuple[str, str], list[str]] = defaultdict(list)  # the subjects of each

    def add(self, case: Case, subject: str, reply: Reply) -> None:
        self._units[case.name] = case.unit
        for part, value in reply.parts.items():
            self._units[f"{case.name}.{part}"] = case.unit
            self._samples[f"{case.name}.{part}", subject].append(value)
        for note in reply.notes[:1]:
            self.remark(case.name, subject, note)
        if reply.outcome == "done":
            self._samples[case.name, subject].append(float(reply.text))
        else:
            # The rounds that happened to succeed are no figure for the case.
            self._samples.pop((case.name, subject), None)
            self._outcomes[case.name, subject] = reply.outcome
            self.add_mishap(case.name, subject, reply)

    def add_mishap(self, topic: str, subject: str, reply: Reply) -> None:
        """A peer that does not fit the device is a finding; for cairn it is a failure."""
        self.remark(topic, subject, f"{reply.outcome}: {reply.text}")
        if reply.outcome == "failed" or (reply.outcome == "full" and subject == "cairn"):
            self.any_failed = True

    def remark(self, topic: str, subject: str, text: str) -> None:
        subjects = self._remarks[topic, text[:LONGEST_REMARK]]
        if subject not in subjects:
            subjects.append(subject)

    def write(self, path: Path) -> None:
        lines = ["case\tsubject\tvalue\tunit"]
        for (row, subject), samples in sorted(self._samples.items()):
            lines.append(f"{row}\t{subject}\t{median(samples):.6g}\t{self._units[row]}")
        path.write_text("\n".join(lines) + "\n")

    def table(self, subjects: list[str]) -> str:
        rows = [["case", "unit", *subjects]]
        for row, unit in sorted(self._units.items()):
            rows.append([row, unit, *(self._cell(row, subject) for subject in subjects)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in rows
        )

    def remarks(self) -> str:
        return "".join(
            f"{topic} ({', '.join(subjects)}): {text}\n"
            for (topic, text), subjects in self._remarks.items()
        )

    def _cell(self, row: str, subject: str) -> str:
        samples = self._samples.get((row, subject))
        if not samples:
            return self._outcomes.get((row, subject), "")
        value = median(samples)
        return f"{value:.4g}" if round(value) < 10**4 else f"{value:.0f}"
