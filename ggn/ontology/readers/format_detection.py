"""Detection of a graph file's format from its suffix and first lines."""

import re
from itertools import islice

from ggn.core.errors import GgnError
from ggn.core.io.input import InputFile
from ggn.ontology.readers.releases import is_release_name

# The file formats that have namespaces and relations. The last three are rdflib's names.
ONTOLOGY_FORMATS = ("obo", "json", "xml", "nt", "turtle")
_SUFFIXES = {".npz": "matrix", ".obo": "obo", ".json": "json", ".nt": "nt", ".ttl": "turtle"}
_HINT = "use OBO, OWL (RDF/XML), OBO Graphs JSON, an edge list or a SciPy .npz"
_OWL_HINT = (
    "which is not read. Convert it to RDF/XML with "
    "`robot convert --input FILE --format owl --output NEW.owl`, or with Save as in Protégé"
)
_XML = r"<(\?xml|!doctype|rdf|!--|ontology)"
# These match the start of the first lines, in lower case and without comments. The first wins.
_SIGNATURES = {
    r"(.*\n){0,4}(<!doctype html|<html)": "html",
    r'(<[^\s<>]+>|_:\S+)[ \t]*<[^\s<>]+>[ \t]*[<_"].*\.[ \t]*(#.*)?\n': "nt",
    rf"(?s)(?={_XML}).*<(\w+:)?rdf\b": "xml",
    rf"(?s)(?={_XML}).*<(\w+:)?ontology\b": "owl_xml",
    _XML: "other_xml",
    r"(?s)@prefix|@base|(prefix\s+[\w.-]*:|base)\s*<|<[^\s<>]*>(?=\s).* [.;]\n": "turtle",
    r"(.*\n)*(format-version:|\[term\])": "obo",
    r"(prefix|ontology)\s?\(\s*([\w.-]*:\s*=|<|\)|\w+\(|\Z)": "functional",
    r"(?s)prefix:\s+[\w.-]*:\s*<|(ontology|class):(\s.*)?\s(class|subclassof):\s": "manchester",
    r'\{\s*"': "json",
}
_UNSUPPORTED = {
    "html": f"is a web page; {_HINT}",
    "other_xml": f"is XML, but not RDF/XML, so it is not read; {_HINT}",
    "owl_xml": f"is in OWL/XML, {_OWL_HINT}",
    "functional": f"is in OWL's functional syntax, {_OWL_HINT}",
    "manchester": f"is in OWL's Manchester syntax, {_OWL_HINT}",
}


def detect_format(source: InputFile) -> str:
    if is_release_name(source):
        return "release"
    if (suffix := source.suffix) in (".html", ".npy"):
        raise GgnError(f"{suffix} files are not read; {_HINT}")
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    if source.is_workbook:  # or any other zip file
        return "matrix" if b".npy" in source.content[:999] else "table"
    head = (line.strip().lower()[:20_000] for line in islice(source.open_text(), 100))
    lines = [f"{line}\n" for line in head if line and not line.startswith("#")]
    name = next((x for pattern, x in _SIGNATURES.items() if re.match(pattern, "".join(lines))), "")
    if name in _UNSUPPORTED:
        raise GgnError(_UNSUPPORTED[name])
    if name:
        return name
    if suffix in (".owl", ".rdf", ".xml"):
        raise GgnError(f"is not RDF/XML or Turtle, so it is not read; {_HINT}")
    is_tree = "".join(lines).startswith(("(", "[&")) and source.content.rstrip().endswith(b";")
    if is_tree or suffix in (".nwk", ".newick"):
        return "newick"
    is_dump = 2 * sum(bool(re.match(r"\d+\t\|\t", line)) for line in lines) > len(lines)
    return "taxonomy" if is_dump or suffix == ".dmp" else "table"
