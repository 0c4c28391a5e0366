"""Resolving the names in a gene list to annotated genes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from ggn.apps.annotations.records import GeneNames
from ggn.core.errors import format_count, format_truncated_list, logger

_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\\.?"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}([-./ ]+\d+)?|{_MONTH}[-./ ]+\d+|\d+([-./])\d\d?[-./]\d+([ T][\d:]+)?",
    re.I,
)
_DATE_SERIAL = re.compile(r"3[6-9]\d{3}|4\d{4}")  # a spreadsheet's days in the years 1998 to 2036
_DATE_REASON = "turned into a date by a spreadsheet, as MARCH1 becomes 1-Mar"


def split_gene_group(name: str) -> list[str]:
    """Return the members of a protein group (A;B) or of a probe's genes (A /// B)."""
    return re.split(r"\s*(?:;|///)\s*", name)


class ResolvedGenes:
    """The usable genes of a list. `exclusions` has a mask of unusable genes for each reason."""

    def __init__(
        self, genes: Iterable[str], names: GeneNames, exclusions: Mapping[str, np.ndarray]
    ) -> None:
        self._names, self._exclusions = names, exclusions
        self.notes = defaultdict[str, list[str]](list)  # dropped or renamed genes, by reason
        genes, labels = list(dict.fromkeys(genes)), dict[int, str]()
        self.input_count = len(genes)
        has_numeric_ids = 2 * sum(name.removesuffix(".0").isdigit() for name in genes) > len(genes)
        for name in genes:
            members = [name] if names.has_name(name) else split_gene_group(name)
            member = next((x for x in members if not self._find_problem(x)), members[0])
            matches = names.find_genes(member)
            is_serial = _DATE_SERIAL.fullmatch(name) and not has_numeric_ids
            if not matches and (_DATE.fullmatch(name) or is_serial):
                self.notes[_DATE_REASON].append(name)
            elif reason := self._find_problem(member):
                candidates = f" ({' or '.join(matches)})" if len(matches) > 1 else ""
                self.notes[reason].append(name + candidates)
            else:
                spellings = matches[0], names.symbols.get(matches[0], matches[0])
                label = next((x for x in spellings if x.casefold() == member.casefold()), None)
                if len(members) > 1:
                    self.notes["counted once for a group of ids"].append(f"{member} ({name})")
                elif name == f"{matches[0]}.0":
                    label = matches[0]
                elif label is None:
                    self.notes["found by another name, and used"].append(f"{name} ({spellings[1]})")
                labels.setdefault(names.index_by_gene[matches[0]], label or member)
        self.indices = np.array(sorted(labels, key=labels.__getitem__), int)
        self.labels = np.array(sorted(labels.values()), object)  # as the results spell them

    def _find_problem(self, name: str) -> str:
        if len(matches := self._names.find_genes(name)) != 1:
            return "ambiguous" if matches else "not found in the annotations"
        index = self._names.index_by_gene[matches[0]]
        return next((reason for reason, mask in self._exclusions.items() if mask[index]), "")

    def log_notes(self, list_name: str, max_items: int = 30) -> None:
        for reason, genes in self.notes.items():
            count, examples = (
                format_count(len(genes), "gene"),
                format_truncated_list(genes, max_items),
            )
            logger.warning("%s: %s %s: %s", list_name, count, reason, examples)
