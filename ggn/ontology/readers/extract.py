"""An ontology's structure and exact names as compressed JSON, which loads much faster than OBO.

python -m ggn.ontology.readers.extract go-basic.obo ggn/ontology/data/go-basic-2020-10-09.json.xz
"""

import json
import lzma
import sys

from ggn.core.io.files import StrPath, write_atomically
from ggn.ontology.terms import Ontology, OntologyTerm, ParentLink

_FIELDS = ("name", "namespace", "alt_ids", "obsolete", "replaced_by", "consider", "exact")


def write_extract(ontology: Ontology, path: StrPath) -> None:
    ids, terms = zip(*sorted(ontology.terms.items()), strict=True)
    content = {
        "release": ontology.release,
        "id": ids,
        "is_a": [" ".join(x[1] for x in term.links if x[0] == "is_a") for term in terms],
        "relationships": [" ".join(" ".join(x) for x in t.links if x[0] != "is_a") for t in terms],
    } | {name: [getattr(term, name) for term in terms] for name in _FIELDS}
    with write_atomically(path) as temporary:
        temporary.write_bytes(lzma.compress(json.dumps(content, separators=(",", ":")).encode()))


def read_extract(path: StrPath) -> Ontology:
    with lzma.open(path) as stream:
        content = json.load(stream)
    names, namespaces, *others = (content[name] for name in _FIELDS)
    links = map(_parse_links, content["is_a"], content["relationships"])
    terms = map(OntologyTerm, names, namespaces, links, *others)
    return Ontology(dict(zip(content["id"], terms, strict=True)), content["release"])


def _parse_links(is_a: str, relationships: str) -> list[ParentLink]:
    words, parents = relationships.split(), [("is_a", parent) for parent in is_a.split()]
    return sorted([*parents, *zip(words[::2], words[1::2], strict=True)])


if __name__ == "__main__":
    from ggn.ontology.readers.obo import read_obo

    write_extract(read_obo(sys.argv[1]), sys.argv[2])
