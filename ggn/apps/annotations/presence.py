"""Status columns, which say whether the term of a row is present or absent."""

import re
from collections.abc import Callable

from ggn.apps.annotations.cells import is_blank
from ggn.core.errors import GgnError, logger
from ggn.core.io.columns import is_boolean_column, parse_boolean
from ggn.core.io.schema import Records, normalize_name

type StatusParser = Callable[[str], str]  # from a cell to a drop reason, or "" for present

_SUBJECT = "(is|was|has)?(hpo?|term|feature|phenotype|symptom|finding|observation|annotation)?s?"
PRESENT_ALIASES = (
    rf"{_SUBJECT}(status|state|present|presence|observed|observation|included|seen|found|detected"
    rf"|presentabsent|yesno|yn){_SUBJECT}|has(term|feature|phenotype)"
)
ABSENT_ALIASES = (
    rf"{_SUBJECT}(excluded?|absent|absence|negated|negation|negative|ruledout"
    rf"|not(present|observed)?){_SUBJECT}(terms?|ids?)?"
)
_STATUS_NAME = re.compile(f"{ABSENT_ALIASES}|{PRESENT_ALIASES}")
# These values mean absent under any header, whereas "no" needs a status name.
_ABSENT_VALUE = re.compile(r"(?i)absent|excluded|negated|not[ _-](present|observed)|ruled[ _-]out")
_UNKNOWN_VALUE = re.compile(
    r"(?i)\?|n\.?[ade]\.?|unk(nown)?|unclear|uncertain|not[ _-](known|\w+(ss|st|in|at|rt)ed)"
)


def is_unknown(cell: str) -> bool:
    return is_blank(cell) or bool(_UNKNOWN_VALUE.fullmatch(cell))


def is_status_column(name: str, values: set[str]) -> bool:
    if _STATUS_NAME.fullmatch(normalize_name(name)):
        flags = [parse_boolean(value) for value in values if not is_unknown(value)]
        return not flags or any(flag is not None for flag in flags)
    return any(map(_ABSENT_VALUE.fullmatch, values))


def build_status_parsers(
    records: Records, is_query: bool, is_declared: bool
) -> dict[int, StatusParser]:
    """Return a parser by column index. An ambiguous column raises, unless the user chose the
    format or the columns (`is_declared`)."""
    fields = ("gene", "terms", "absent_terms", "evidence", "symbol", "taxon")
    mapped = {k for name in fields for k in records.indices.get(name, [])}
    genes, parsers = records.get_values("gene"), {}
    term_text = "".join(cell for k in records.indices["terms"] for cell in records.columns[k])
    has_single_terms = len(set(genes)) == len(genes) and not re.search("[,;|]", term_text)
    for index, cells in enumerate(records.columns):
        name, values = records.get_name(index), set(cells)
        is_status = is_status_column(name, values)
        is_flag = is_boolean_column("" if is_unknown(cell) else cell for cell in values)
        is_qualifier = index in records.indices.get("qualifier", [])
        if index in mapped or not (is_status or (is_flag and not is_qualifier)):
            continue
        # A flag that is constant in each gene's rows describes the gene, not its terms.
        varies = len(set(zip(genes, map(str.lower, cells), strict=True))) > len(set(genes))
        column = records.format_column(index)
        if is_status and (varies or _STATUS_NAME.fullmatch(name) or not name):
            parsers[index] = _build_parser(name, values, column)
        elif (varies or is_status or has_single_terms) and not is_declared:
            hint = "" if is_query else ", or choose the columns with --term-column"
            raise GgnError(
                f"column {column} contains yes and no. If it says whether a term is present, name "
                f"it 'present', or 'excluded' if yes means absent. Otherwise delete it{hint}"
            )
        else:
            logger.warning("column %s of yes and no is not used: every row counts", column)
    return parsers


def _build_parser(name: str, values: set[str], column: str) -> StatusParser:
    is_named, is_inverted = _STATUS_NAME.fullmatch(name), bool(re.fullmatch(ABSENT_ALIASES, name))
    # If other rows say "present" explicitly, a blank cell means unknown.
    is_explicit = is_named and not is_inverted and any(map(parse_boolean, values))

    def parse_status(cell: str) -> str:
        if _ABSENT_VALUE.fullmatch(cell) or cell.lower() == "not":
            return "negated"
        if cell.lower() in ("present", "observed"):
            return ""
        flag = False if cell == "-" and "+" in values else parse_boolean(cell)
        if flag is not None:
            return "negated" if flag == is_inverted else ""
        if is_unknown(cell):
            return "no_data" if is_explicit or not is_blank(cell) else ""
        if is_named:
            raise GgnError(f"column {column} contains '{cell[:40]}'; expected present or absent")
        return ""

    return parse_status
