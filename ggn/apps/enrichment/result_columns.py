"""The columns of another tool's results: p-values, genes, term sizes and directions."""

import math
import re
from collections.abc import Sequence

from ggn.apps.enrichment.cells import (
    ADJUSTED_ALIASES,
    LIST_ALIASES,
    RAW_P_ALIASES,
    parse_number,
    parse_numbers,
)
from ggn.apps.enrichment.options import FDR
from ggn.core.errors import GgnError
from ggn.core.io.columns import has_digit
from ggn.core.io.schema import Records, Schema, normalize_name

_MAX_UNNAMED_P_VALUE = 0.001  # few ratios are smaller
_TOPGO_TESTS = (
    r"(classic|elim|weight\d*|lea|parentchild)?(fisher|ks)?(?<=.)|(hyper|binom)(?!.*fold).*"
)
RESULT_SCHEMA = Schema(
    optional={
        "id": "(go|hpo?|term)*(ids?|acc(ession)?)|go|native",
        "name": "(go|hpo?)?(terms?|category|pathways?|geneset)(names?)?|names?|description|x",
        "adjusted": ADJUSTED_ALIASES,
        "p-values": f"{RAW_P_ALIASES} {_TOPGO_TESTS}",
        "genes": (
            "geneids? genes intersections? studyitems leadingedge coreenrichment leadgenes symbols "
            "userid overlapid overlapgenes matchingproteins.* genenames genesymbols hits"
        ),
        "size": (
            "bgratio ratioinpop pophits overlap (term|set|geneset)?size backgroundgenecount "
            "pathwaygenes"
        ),
        "list": LIST_ALIASES,
        # Scores whose side of a neutral value is the direction, the most reliable first.
        "signed_score": (
            r"nes|normali[sz]edenrichmentscore "
            r"es|enrichmentscore|.*log.*(fc|fold.*|ratio|odds.*|or|enrichment)|lfc|sign"
        ),
        "ratio": "fold.*|fc|odds(ratio)?|or|enrichment(ratio|factor|fold)?",
        "statistic": "z(score)?|effect(size)?|stat(istic|mean)?|estimate|beta|strength|score",
        "ignored": (
            ".*(ratio|fold|effect|score|percent|fraction|prop|freq|count|size|factor|signal|recall"
            "|precision|overlap|coverage|expect|enrichment|jaccard|similar|correlat|genes|rank).*"
            "|.*err|n|r|rho|auc|pct|old.*|groupid|representative.*|(sub)?category|highlighted"
            "|eliminated"
        ),
    },
    repeated={"adjusted", "genes", "size", "list", "signed_score", "ratio", "statistic"},
    hints={"terms": "choose one with --id-column", "p-values": "choose one with --p-column"},
)
_NEUTRAL_SCORES = {"signed_score": 0, "ratio": 1, "statistic": 0}
# Wide tables have columns for each list: g:Profiler, Metascape, PANTHER and limma.
_WIDE_COLUMN_PATTERNS = (
    r"(?P<name>.+?)__(?P<list>(?!log|adjusted|corrected).+)",
    r"_(?P<name>LogP)_(?P<list>.+)",
    r"(?P<list>.+) \((?P<name>(raw )?P-?value|FDR|over/under|\+/-|fold Enrichment|expected)\)",
    r"(?P<name>.+)[\W_](?P<list>up|down|dn)",
)
_DIRECTION = re.compile(
    r"(.*[\W_])?(up|down|dn)(.?reg(ulated)?)?([\W_].*)?|"
    r"[-+−↑↓ep]|(over|under)(.?(represent|express)ed)?|"
    r"(enrich|deplet|purifi|activat|suppress|repress|inhibit|induc|increas|decreas)ed|"
    r"pos(itive)?|neg(ative)?|top|bottom|both( ends)?|mixed|all",
    re.I,
)


def split_column_name(title: str) -> tuple[str, str]:
    """Return the list that a column belongs to, which is empty in a long table, and its name."""
    for pattern in _WIDE_COLUMN_PATTERNS:
        if match := re.fullmatch(pattern, title, re.I):
            is_direction = match["list"].lower() in ("up", "down", "dn")
            return match["list"].lower() if is_direction else match["list"], match["name"]
    return "", title


class ListColumns:
    """The columns that all lists share, and those of the list `list_name`."""

    def __init__(self, records: Records, list_name: str) -> None:
        self.records, self.list_name, self.columns = records, list_name, records.columns
        titles = map(split_column_name, records.header or [""] * len(self.columns))
        self.names = {
            index: normalize_name(name.replace("%", "percent"))
            for index, (owner, name) in enumerate(titles)
            if owner in ("", list_name)
        }
        header = [self.names.get(index, "") for index in range(len(self.columns))]
        self.indices = RESULT_SCHEMA.match_header(header)

    def get_numeric(self, field: str) -> list[int]:
        return [k for k in self.indices.get(field, []) if parse_numbers(self.columns[k])]

    def find_p_values(self) -> list[int]:
        """Return the candidates by name. Raw p-values are preferred, as adjusting makes ties."""
        raw, adjusted = self.get_numeric("p-values"), self.get_numeric("adjusted")
        if "dispensability" in self.names.values():  # REVIGO
            raw = raw or [k for k, name in self.names.items() if name == "value"]
        if "annotated" in self.names.values():  # topGO sorts by the test that its user chose
            numbers = {k: parse_numbers(self.columns[k]) for k in raw}
            raw = [k for k in raw if numbers[k] == sorted(numbers[k])] or raw
        if raw or adjusted:
            # Several adjustments of one test are not ambiguous, but several tests are.
            aliases = ADJUSTED_ALIASES.split()
            matches = ([k for k in adjusted if re.fullmatch(x, self.names[k])] for x in aliases)
            return raw or next(filter(None, matches))
        for index in self.indices.get("p-values", []) + self.indices.get("adjusted", []):
            if any(map(has_digit, cells := self.columns[index])):
                raise GgnError(
                    f"column {self.records.format_column(index)} has '{max(cells, key=len)[:40]}', "
                    "which is not one p-value; give each list a row or a column of its own"
                )
        return []

    def find_unnamed_p_values(self) -> list[int]:
        """Return the columns of no field whose values are fractions in [0, 1]."""
        mapped = set().union(*self.indices.values(), self.records.indices["terms"])
        numbers = {k: parse_numbers(self.columns[k]) for k in sorted(self.names.keys() - mapped)}
        fractional = [k for k in numbers if any(x != x.to_integral() for x in numbers[k])]
        indices = [k for k in fractional if all(0 <= x <= 1 for x in numbers[k])]
        if len(indices) == 1 and self.records.header:
            values = list(map(float, numbers[indices[0]]))
            indices = indices if min(values) < _MAX_UNNAMED_P_VALUE or max(values) <= FDR else []
        if fractional and not indices:
            raise GgnError(
                f"column {self.records.format_columns(fractional)} may or may not be p-values; "
                "name them with --p-column, or rank by row order with `--p-column none`"
            )
        return indices

    def read_genes(self) -> list[list[str]]:
        """Return each row's genes. A column of counts, or a constant one, is not one of genes."""
        for index in self.indices.get("genes", []):
            genes = list(map(_split_genes, cells := self.columns[index]))
            is_counts = all(re.fullmatch(r"\d*([.,]0+|,\d{3})?|NA", x) for x in cells)
            is_ratios = all(re.fullmatch(r"\d+/\d+", x) for x in cells)
            if not is_counts and not is_ratios and len(set(map(frozenset, genes))) > 1:
                self.records.indices["genes"].append(index)
                return genes
        return [[]] * len(self.records.rows)

    def read_sizes(self) -> list[float]:
        """Return each term's number of background genes, or NaN. Enrichr writes hits/size."""
        for index in self.indices.get("size", []):
            pattern = r"\d+/(\d+)" if self.names[index] == "overlap" else r"(\d+)(?:\.0|/\d+)?"
            matches = [re.fullmatch(pattern, cell) for cell in self.columns[index]]
            if all(matches):
                return [float(match[1]) for match in matches if match]
        return [math.nan] * len(self.records.rows)

    def read_directions(self) -> list[Sequence[str]]:
        """Return the columns of directions, as words or as the side on which a score lies."""
        directions: dict[int, Sequence[str]] = {}
        for index in sorted(self.names.keys() - set(self.records.indices["terms"])):
            words = [cell.casefold() for cell in self.columns[index]]
            values = set(words) - {"", "na"}
            if 1 < len(values) <= max(4, len(words) / 2) and all(map(_DIRECTION.fullmatch, values)):
                directions[index] = [{"e": "enriched", "p": "depleted"}.get(x, x) for x in words]
        scores = [(k, x) for name, x in _NEUTRAL_SCORES.items() for k in self.get_numeric(name)]
        # The logarithm of a p-value sometimes has the sign of the effect.
        scores += [(k, 0) for k in self.get_numeric("p-values") + self.get_numeric("adjusted")]
        for index, neutral in scores:
            numbers, name = parse_numbers(self.columns[index]), self.records.header[index].lower()
            neutral = 0 if min(numbers) < 0 else neutral
            if min(numbers) < neutral < max(numbers):
                directions[index] = [f"{_get_side(x, neutral)} {name}" for x in self.columns[index]]
            if index in directions or self.names[index] == "nes":
                break
        self.records.indices["directions"] += directions
        return list(directions.values())


def _split_genes(cell: str) -> list[str]:
    """Split at any separator, also in a list of R or Python. GOrilla adds " - description"."""
    described = re.findall(r"(?:^\[|, )(\S+) +- ", cell)
    genes = described or re.findall(r"[^\s,;/|'\"()[\]]+", cell.removeprefix("c("))
    return [gene for gene in dict.fromkeys(genes) if gene not in ("NA", "-")]


def _get_side(cell: str, neutral: int) -> str:
    score = parse_number(cell)
    return "no" if score is None else "low" if score < neutral else "high"
