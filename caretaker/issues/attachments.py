"""Turn a downloaded file into a small image or a short text, by what its bytes are."""

import io
import re
import warnings
from typing import NamedTuple

from caretaker.domain.errors import InputError
from caretaker.domain.text.encoding import to_text
from caretaker.domain.text.secrets import SECRET_MASK, mask_incoming
from caretaker.issues.logs import shorten_logs
from caretaker.issues.markdown import plain_text

MAX_PIXELS = 25_000_000
LONGEST_SIDE = 1568
MAX_PNG_BYTES = 1_000_000
MAX_TEXT_BYTES = 2_000_000
MAX_LINES = 100_000
MAX_CHARACTERS = 10_000

_IMAGE_START = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_DOCUMENT_START = re.compile(r"\s*(?:%PDF-|PK\x03\x04|(?:<\?xml[^>]*>\s*)?<(?:!doctype )?(?:html|svg)\b)", re.I)
_NOT_TEXT = re.compile("[\0-\x06\x0e-\x1a\ufffd]")
_CODE_FENCE = "~" * 200

# Pillow warns about sizes far above MAX_PIXELS, which are refused below.
warnings.filterwarnings("ignore", message=r"Image size \(\d+ pixels\) exceeds limit")


class Picture(NamedTuple):
    media_type: str
    data: bytes


class TextFile(NamedTuple):
    text: str
    has_secret: bool
    """Looked for before the text was shortened."""


def is_image(data: bytes) -> bool:
    return bool(_IMAGE_START.match(data))


def read_image(data: bytes) -> Picture:
    """Scale an image down. Only the first frame's pixels are kept, so no metadata or appended file reaches a model."""
    from PIL import Image, ImageOps

    too_large = InputError(f"it has more than {MAX_PIXELS:,} pixels")
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise too_large
            # A palette would be scaled without smoothing, which ruins small print.
            image = opened if opened.mode in ("RGB", "RGBA") else opened.convert("RGBA")
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
            image = ImageOps.exif_transpose(image).convert("RGBA")
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # Pillow's decoders raise many kinds
        raise InputError("it is a broken image") from None
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    flat.save(png := io.BytesIO(), "PNG")
    if png.tell() <= MAX_PNG_BYTES:
        return Picture("image/png", png.getvalue())
    flat.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return Picture("image/jpeg", jpeg.getvalue())


def read_text(data: bytes) -> TextFile:
    start = to_text(data[:4096], "replace")
    if _DOCUMENT_START.match(start) or len(_NOT_TEXT.findall(start)) > len(start) / 10:
        raise InputError("it is neither an image nor plain text")
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"it is a text of more than {MAX_TEXT_BYTES:,} bytes")
    if not (text := plain_text(to_text(data, "replace")).strip()):
        raise InputError("it is empty")
    if text.count("\n") >= MAX_LINES:
        raise InputError(f"it has more than {MAX_LINES:,} lines")
    text = mask_incoming(text)
    # As a code block, so that lines of no known log format are not kept as prose.
    short = shorten_logs(f"{_CODE_FENCE}\n{text}").removeprefix(f"{_CODE_FENCE}\n")
    if (excess := len(short) - MAX_CHARACTERS) > 0:
        half = MAX_CHARACTERS // 2
        short = f"{short[:half]}\n[… {excess:,} characters left out …]\n{short[-half:]}"
    return TextFile(short, SECRET_MASK in text)
