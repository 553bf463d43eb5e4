"""`controls.csv`: each decision's checks, listed under the outside controls that they may be evidence for."""

from collections.abc import Iterable, Iterator

from assessments.models import Revision
from records.packs.registers import as_csv, csv_line
from records.pdf.crosswalk import CLAUSES, STANDARDS

HEADER = "framework,control,fit,mapping,system,model,revision,check,tool,result,basis,evidence_sha256"
MAPPING = "Model-labelled, and no claim of compliance"


def controls_table(decisions: Iterable[Revision]) -> Iterator[bytes]:
    """A row for each control and each check that applies. A check repeats under many, so its cells are made once."""
    yield from as_csv(HEADER, [])
    starts = {number: [f"{csv_line(cells).rstrip()}," for cells in _controls(number)] for number in CLAUSES}
    for decision in decisions:
        frozen = decision.frozen
        lines = []
        for check in frozen.results:
            if check.applies:
                hashes = " ".join(mark for mark in check.evidence if "/" not in mark)  # a link has no hash
                about = [frozen.system, frozen.model, decision.number]
                rest = csv_line([*about, check.title, check.tool, check.status, check.basis, hashes])
                lines += [start + rest for start in starts[check.requirement]]
        yield "".join(lines).encode()


def _controls(requirement: int) -> Iterator[list[str]]:
    for standard, clauses in zip(STANDARDS, CLAUSES[requirement], strict=True):
        function = ""  # NIST's "MEASURE 2.1, 2.3" names it once
        for clause in filter(None, clauses.split(", ")):
            named, _, number = clause.removeprefix("~").rpartition(" ")
            function = named or function
            fit = "loose" if clause.startswith("~") else "close"
            yield [standard, f"{function} {number}".strip(), fit, MAPPING]
