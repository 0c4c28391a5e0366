"""Reading a tree in Newick format. Branch lengths and comments are ignored."""

import re
from collections import Counter
from typing import Any

from ggn.core.errors import GgnError, format_truncated_list
from ggn.core.io.columns import is_number
from ggn.core.io.input import InputFile
from ggn.ontology.graph import Graph, build_graph

# A label, an optional branch length, and the delimiter that follows them.
_TOKEN = re.compile(r"\s*('(?:[^']|'')*'|[^(),;:]*)[^(),;]*([(),;])")


def read_newick(source: InputFile, **options: Any) -> Graph:
    """An inner node with no label, or with only support values, is named node1, node2 and so on."""
    text = re.sub(r"('[^']*')|\[[^]]*\]", r"\1", source.open_text().read())
    ids: list[str] = []
    edges: list[tuple[str, str]] = []
    stack: list[list[str]] = [[]]  # the members so far of each open parenthesis
    children: list[str] = []  # the members of the parenthesis that has just closed
    for label, delimiter in _TOKEN.findall(text.rstrip("; \n") + ";"):
        if delimiter == "(":
            stack.append([])
            continue
        if (delimiter == ";") != (len(stack) == 1):
            raise GgnError("is not a Newick tree: its parentheses are unbalanced")
        key = label.strip().strip("'").replace("''", "'")
        is_unnamed = not key or (children and all(map(is_number, key.split("/"))))
        ids.append(key := f"node{len(ids) + 1}" if is_unnamed else key)
        edges += [(child, key) for child in children]
        stack[-1].append(key)
        children = stack.pop() if delimiter == ")" else []
    if duplicates := [key for key, count in Counter(ids).items() if count > 1]:
        labels = format_truncated_list(duplicates)
        raise GgnError(f"repeats the labels {labels}; give one tree with distinct labels")
    return build_graph(sorted(ids), edges, **options)
