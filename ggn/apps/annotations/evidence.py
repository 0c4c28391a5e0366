"""GO's evidence codes, the ECO ids that map to them, and the filter on them."""

import csv
import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ggn.core.errors import GgnError, format_truncated_list

type EvidenceCodes = str | Iterable[str]

EXPERIMENTAL = ("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP")
_ECO_RANGES = dict(csv.reader((Path(__file__).parent / "data/eco.csv").read_text().splitlines()))
EVIDENCE_CODES = set(_ECO_RANGES)
EVIDENCE = re.compile("|".join([*sorted(EVIDENCE_CODES), r"ECO[:_]\d+"]), re.I)
_CODE_BY_ECO_ID = {
    f"ECO:{number:07}": code
    for code, ranges in _ECO_RANGES.items()
    for bounds in (text.split("-") for text in ranges.split())
    for number in range(int(bounds[0]), int(bounds[-1]) + 1)
}


@cache
def parse_evidence(cell: str) -> str:
    """Return the GO code of an ECO id or IRI. Other values are only upper-cased."""
    code = re.sub(r"(.*/OBO/)?ECO_", "ECO:", cell.upper())
    return _CODE_BY_ECO_ID.get(code, code)


def find_dropped_codes(
    file_codes: set[str], evidence: EvidenceCodes | None, exclude_evidence: EvidenceCodes
) -> dict[str, str]:
    """Map each code whose annotations are dropped to the reason.

    `file_codes` need not be GO's. ND (no data) is dropped unless `evidence` includes it.
    """
    excluded = _parse_option(exclude_evidence, file_codes)
    included = set() if evidence is None else _parse_option(evidence, file_codes)
    dropped = excluded if evidence is None else excluded | (file_codes - included)
    if (included or dropped) and not any(file_codes):
        raise GgnError("has no evidence codes to filter by")
    # An unmapped ECO id, or a cell such as "IEA;IDA", may belong on either side of the filter.
    others = sorted(file_codes - EVIDENCE_CODES - included - excluded)
    unmapped = [x for x in others if any(map(EVIDENCE.fullmatch, re.findall(r"[\w:]+", x)))]
    if unmapped and (included | excluded) & EVIDENCE_CODES:
        message = f"cannot filter the evidence {format_truncated_list(unmapped, 50)}"
        if not all(map(EVIDENCE.fullmatch, unmapped)):
            raise GgnError(f"{message}; give each row one evidence code and no other text")
        accepted = sorted((file_codes - dropped - {"", "ND"}) | {*included, *unmapped})
        raise GgnError(
            f"{message}, as no GO code is known for these ids; add them to --exclude-evidence "
            f"to drop their rows, or keep them with --evidence {','.join(accepted)}"
        )
    return ({"ND": "no_data"} if evidence is None else {}) | dict.fromkeys(dropped, "evidence")


def _parse_option(value: EvidenceCodes, file_codes: set[str]) -> set[str]:
    text = value if isinstance(value, str) else " ".join(value)
    codes = set(map(parse_evidence, re.findall(r"[^\s,;]+", text)))
    if "EXPERIMENTAL" in codes:
        codes = codes - {"EXPERIMENTAL"} | set(EXPERIMENTAL)
    for code in sorted(codes - EVIDENCE_CODES - file_codes):
        nearest = get_close_matches(code, [*EVIDENCE_CODES, "EXPERIMENTAL"], 3)
        hint = f"; did you mean {' or '.join(sorted(nearest))}?" if nearest else ""
        raise GgnError(f"'{code}' is not an evidence code{hint}")
    return codes
