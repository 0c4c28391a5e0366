"""GA4GH phenopackets in JSON or YAML: one, a list, a cohort, a family, or a directory of them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ggn.apps.annotations.records import Annotation, Annotations
from ggn.core.errors import GgnError, format_count, format_truncated_list, logger
from ggn.core.io.columns import parse_boolean
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.input import InputFile

_SUFFIXES = (".json", ".yaml", ".yml")


def has_phenopackets(source: InputFile) -> bool:
    if Path(source).is_dir() or source.suffix in _SUFFIXES:
        return True
    with add_path_to_errors(source):
        return bool(re.search(rb'phenotypic_?[fF]eatures"?\s*:', source.content))


def read_phenopackets(source: InputFile) -> Annotations:
    annotations = Annotations(source="phenopackets: their features", noun="patient")
    file_by_id: dict[str, str] = {}
    for file in _list_files(Path(source)) if Path(source).is_dir() else [source]:
        with add_path_to_errors(file):
            try:
                for number, packet in enumerate(_iterate_packets(_parse_file(file)), start=1):
                    key = str(packet.get("id") or packet.get("subject", {}).get("id") or "")
                    key = key or f"{Path(file).stem} {number}"
                    if key in file_by_id:
                        raise GgnError(f"the id '{key}' also occurs in {file_by_id[key]}")
                    file_by_id[key] = Path(file).name
                    annotations.rows += _iterate_features(packet, key)
            except (AttributeError, KeyError, TypeError, RecursionError):
                raise GgnError("not a phenopacket: each feature needs a type with an id") from None
    if not annotations.terms:
        raise GgnError(f"{source}: contains no phenopacket with phenotypic features")
    return annotations


def _list_files(directory: Path) -> list[InputFile]:
    files = [InputFile(path) for path in sorted(directory.rglob("[!.]*")) if path.is_file()]
    if skipped := [Path(file).name for file in files if file.suffix not in _SUFFIXES]:
        count, names = format_count(len(skipped), "file"), format_truncated_list(skipped)
        logger.warning("%s: skipped %s, not JSON or YAML: %s", directory, count, names)
    return [file for file in files if file.suffix in _SUFFIXES]


def _parse_file(file: InputFile) -> Any:
    import yaml

    text = file.open_text().read()
    is_json = file.suffix == ".json" or text.lstrip().startswith(("{", "["))
    try:
        # BaseLoader returns every scalar as a string, so an id such as 007 is preserved.
        return json.loads(text) if is_json else list(yaml.load_all(text, yaml.BaseLoader))
    except (json.JSONDecodeError, yaml.YAMLError) as error:
        raise GgnError(f"not valid {'JSON' if is_json else 'YAML'} ({error})") from None


def _iterate_packets(content: Any) -> Iterator[dict]:
    if isinstance(content, list):
        yield from (packet for item in content if item for packet in _iterate_packets(item))
    elif nested := [content[key] for key in ("members", "proband", "relatives") if key in content]:
        yield from _iterate_packets(nested)
    else:
        yield content


def _iterate_features(packet: dict, key: str) -> Iterator[Annotation]:
    """Yield the rows of the patient `key`. Version 1 has `negated` for version 2's `excluded`."""
    yield key, "", "", ""  # the patient may have no features
    for feature in packet.get("phenotypicFeatures") or packet.get("phenotypic_features") or []:
        is_negated = parse_boolean(str(feature.get("excluded", feature.get("negated"))))
        term = feature["type"].get("id") or feature["type"]["label"]
        yield key, str(term), "", "negated" if is_negated else ""
