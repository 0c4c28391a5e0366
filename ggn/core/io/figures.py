"""Saving figures reproducibly, with editable text and fallback fonts for all its characters."""

import io
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ggn.core.errors import GgnError, format_truncated_list, logger
from ggn.core.io.files import StrPath, validate_path, write_atomically

_SUFFIXES = (".png", ".pdf", ".svg")
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "ggn",
}
# Without a date, the same figure gives the same bytes.
_METADATA = {"pdf": ["CreationDate"], "svg": ["Creator", "Date", "Format", "Type"], "png": []}


def validate_figure_path(path: StrPath | None) -> None:
    if path is not None and Path(validate_path(path)).suffix.lower() not in _SUFFIXES:
        raise GgnError(f"{path}: a figure's name must end in {', '.join(_SUFFIXES)}")


def save_figure(draw: Callable[[], Any], path: StrPath) -> None:
    file_format = Path(path).suffix[1:].lower()
    with write_atomically(path) as temporary, temporary.open("wb") as stream:
        missing = _render_figure(draw, stream, file_format)
    if missing:
        message = "%s: no installed font has %s, so a PDF or PNG shows boxes; install Noto Sans"
        logger.warning(f"{message} for that script", path, format_truncated_list(sorted(missing)))


def render_svg(draw: Callable[[], Any]) -> str:
    """Return an <svg> element for a page. The browser selects the fonts."""
    _render_figure(draw, stream := io.BytesIO(), "svg")
    text = stream.getvalue().decode()
    return text[text.index("<svg") :]


def _render_figure(draw: Callable[[], Any], stream: IO[bytes], file_format: str) -> set[str]:
    """Return the characters that no installed font has."""
    import matplotlib as mpl
    from matplotlib.text import Text

    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        texts = (figure := draw()).findobj(Text)
        characters = {x for text in texts for x in text.get_text() if x.isprintable()}
        families, missing = _select_fonts(characters)
        for text in texts:
            printable = (x if x.isprintable() or x == "\n" else " " for x in text.get_text())
            text.set(family=families, text="".join(printable))
        metadata = dict.fromkeys(_METADATA[file_format])
        figure.savefig(stream, format=file_format, dpi=300, bbox_inches="tight", metadata=metadata)
    return missing


def _select_fonts(characters: set[str]) -> tuple[list[str], set[str]]:
    """Return font families that cover `characters`, and the characters that none covers."""
    from matplotlib import font_manager

    def find_missing(path: str, required: set[str]) -> set[str]:
        charmap = font_manager.get_font(path).get_charmap()
        return {x for x in required if ord(x) not in charmap}

    families = ["sans-serif"]
    default_font = font_manager.findfont(font_manager.FontProperties(family=families))
    missing = find_missing(default_font, characters)
    # matplotlib's cached list lacks the fonts that were installed after its first run.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("Sans" not in path, path)):
        with suppress(RuntimeError, OSError):  # a corrupted or bitmap font
            if missing and "LastResort" not in path and find_missing(path, missing) != missing:
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing = find_missing(path, missing)
    return families, missing
