"""The pages of the manual, and the files that their examples name."""

import gzip
import re
import shlex
import shutil

from helpers import ROOT

PAGES = ["README.md", *(str(x.relative_to(ROOT)) for x in sorted(ROOT.glob("docs/*/*.md")))]
PUBLIC_FILES = {
    "goa_human.gaf.gz": "kgsim/goa_human.gaf.gz",
    "goa_yeast.gaf.gz": "kgsim/goa_yeast.gaf.gz",
    "so.obo": "obo/so.obo",
    "genes_to_phenotype.txt": "hpo/genes_to_phenotype-2025-01-16.txt.gz",
    "hp.obo": "hpo/hp-2025-01-16.obo.gz",
    "phenotype.hpoa": "hpo/phenotype-2025-01-16.hpoa.gz",
}


def read_page(page):
    return (ROOT / page).read_text()


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read_page(page), re.S)


def find_commands(page):
    """Each command of the page's console blocks, and the lines shown below it."""
    entries = re.split(r"^\$ ", "".join(find_code_blocks(page, "console")), flags=re.M)[1:]
    return [
        (shlex.split(line), expected_lines)
        for line, *expected_lines in map(str.splitlines, entries)
    ]


def copy_example_files(directory, data=None):
    shutil.copytree(ROOT / "docs/examples", directory, dirs_exist_ok=True)
    for name, source in PUBLIC_FILES.items() if data else ():
        content = (data / source).read_bytes()
        is_unpacked = source.endswith(".gz") and not name.endswith(".gz")
        (directory / name).write_bytes(gzip.decompress(content) if is_unpacked else content)
