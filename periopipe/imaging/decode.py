"""From the bytes of an image file to the picture that it shows.

Pillow reads every header. JPEG pixels come from simplejpeg, which reports damage that other decoders paint
over; uncompressed pixels are taken where they lie; Pillow decodes the rest.
"""

import bz2
import io
import re
import struct
import warnings
from contextlib import suppress
from typing import cast

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageFile

from periopipe.errors import Reason, SampleFailure
from periopipe.imaging.silence import without_stderr

MAX_PIXELS = 120_000_000
MAX_UNPACKED_BYTES = 256 * 2**20

# Named, because some of Pillow's other readers start outside programs. The first four load quickly.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "TIFF", "GIF", "WEBP", "JPEG2000", "AVIF")
_LOST_PIXELS = re.compile("bad (huffman|arithmetic) code|instead of rst", re.IGNORECASE)
_CUT_SHORT = re.compile("truncated|premature end|not enough image data", re.IGNORECASE)

# What Pillow says about odd metadata and large pictures is either harmless or becomes a SampleFailure.
warnings.filterwarnings("ignore", module=r"PIL\.")


def decode(data: bytes) -> np.ndarray:
    """The upright picture as uint8: (rows, columns) if grey, else (rows, columns, 3) in BGR order.

    The format is told from the content, bzip2 included. Raises SampleFailure.
    """
    if data.startswith(b"BZh"):
        data = _unpack(data)
    if not data:
        raise SampleFailure(Reason.EMPTY, "the file has no content")
    try:
        picture = Image.open(io.BytesIO(data), formats=_FORMATS)
        check_size(*picture.size)
        return _picture_shown(picture, data)
    except SampleFailure, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise SampleFailure(Reason.TOO_LARGE, f"more than the limit of {MAX_PIXELS:,} pixels") from None
    # Decoders meet damaged files with errors of almost any type.
    except Exception as error:
        if _CUT_SHORT.search(str(error)) or _lacks_its_end(data):
            raise SampleFailure(Reason.TRUNCATED, "the data end before the picture does") from None
        unknown = isinstance(error, Image.UnidentifiedImageError)
        raise SampleFailure(
            Reason.UNREADABLE, "not a known image format" if unknown else str(error)
        ) from None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SampleFailure(
            Reason.TOO_LARGE, f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels"
        )


def _unpack(data: bytes) -> bytes:
    try:
        with bz2.open(io.BytesIO(data)) as stream:
            unpacked = stream.read(MAX_UNPACKED_BYTES + 1)
    except EOFError:
        raise SampleFailure(Reason.TRUNCATED, "the bzip2 data end early") from None
    except OSError:
        raise SampleFailure(Reason.UNREADABLE, "the bzip2 data are damaged") from None
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise SampleFailure(Reason.TOO_LARGE, f"unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
    return unpacked


def _lacks_its_end(data: bytes) -> bool:
    """Whether a file that could not be read starts as a known format, and stops before that format's end."""
    if data.startswith(b"\xff\xd8\xff"):
        return b"\xff\xd9" not in data[-64:]
    if data.startswith(b"\x89PNG"):
        return b"IEND" not in data
    if data.startswith((b"II*\0", b"MM\0*")) and len(data) >= 8:
        return struct.unpack_from("<I" if data.startswith(b"II") else ">I", data, 4)[0] >= len(data)
    return data[8:12] == b"WEBP" and struct.unpack_from("<I", data, 4)[0] + 8 > len(data)


def _picture_shown(picture: ImageFile.ImageFile, data: bytes) -> np.ndarray:
    codec = picture.tile[0].codec_name if picture.tile else None
    deep_colour = bool(picture.tile) and "RGB;16" in str(picture.tile[0].args)
    pixels = None
    if codec == "jpeg":
        pixels = _jpeg_pixels(picture, data)
    elif codec == "raw":
        pixels = _uncompressed_pixels(picture, data)
    elif codec == "ppm":
        pixels = _netpbm_pixels(picture, data)
    elif codec == "libtiff":
        with without_stderr():
            picture.load()
    if pixels is None:
        pixels = _pillow_pixels(picture)
        if deep_colour and pixels.max() < 16:
            # Pillow keeps the upper 8 bits of 16, of which a 12-bit picture fills only four.
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
            with without_stderr():
                return _to_8_bits(np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), flags)))
    return _upright(pixels, _orientation(picture))


def _jpeg_pixels(picture: ImageFile.ImageFile, data: bytes) -> np.ndarray | None:
    """None for CMYK, and for oddities that lose no pixels, such as padding between segments."""
    try:
        pixels = simplejpeg.decode_jpeg(data, {"L": "gray", "RGB": "bgr"}.get(picture.mode, "cmyk"))
    except ValueError as error:
        if _CUT_SHORT.search(str(error)) or _LOST_PIXELS.search(str(error)):
            raise
        return None
    return {"L": pixels[..., 0], "RGB": pixels}.get(picture.mode)


def _uncompressed_pixels(picture: ImageFile.ImageFile, data: bytes) -> np.ndarray | None:
    """None unless the rows hold plain 8-bit grey or colour, and follow each other without gaps."""
    first = picture.tile[0]
    layout, stride, order = first.args if isinstance(first.args, tuple) else (first.args, 0, 1)
    if layout not in ("L", "RGB", "BGR") or picture.mode not in ("L", "RGB") or _orientation(picture) != 1:
        return None
    (width, height), channels = picture.size, len(layout)
    stride = stride or width * channels
    for _, extents, offset, _ in picture.tile:
        left, top, right, _ = extents or (0, 0, width, height)
        if (left, right) != (0, width) or offset != first.offset + top * stride:
            return None
    if len(data) < first.offset + (height - 1) * stride + width * channels:
        raise OSError("truncated")
    rows = np.ndarray((height, width, channels), np.uint8, data, first.offset, (stride, channels, 1))[::order]
    if layout == "RGB":
        return cv2.cvtColor(rows, cv2.COLOR_RGB2BGR)
    return rows.copy() if channels == 3 else rows[..., 0].copy()


def _netpbm_pixels(picture: ImageFile.ImageFile, data: bytes) -> np.ndarray:
    """A PGM or PPM file whose white is not 255. Pillow would read it pixel by pixel in Python."""
    offset, white = picture.tile[0].offset, cast(tuple[str, int], picture.tile[0].args)[1]
    sample = np.dtype(">u2" if white > 255 else "u1")
    shape = (picture.height, picture.width, len(picture.getbands()))
    if len(data) < offset + np.prod(shape) * sample.itemsize:
        raise OSError("truncated")
    values = np.ndarray(shape, sample, data, offset)[..., ::-1].astype(np.uint16, order="C")
    return _to_8_bits(values) if white == 65535 else cv2.convertScaleAbs(values, alpha=255 / white)


def _pillow_pixels(picture: Image.Image) -> np.ndarray:
    if picture.mode == "F" or picture.mode.startswith("I"):
        return _to_8_bits(np.asarray(picture))
    grey = picture.mode in ("1", "L", "LA") or _has_grey_palette(picture)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    if grey:
        return np.array(picture.convert("L"))
    colour = picture if picture.mode == "RGB" else picture.convert("RGB")
    return cv2.cvtColor(np.asarray(colour), cv2.COLOR_RGB2BGR)


def _has_grey_palette(picture: Image.Image) -> bool:
    palette = picture.getpalette() if picture.mode in ("P", "PA") else None
    return palette is not None and palette[0::3] == palette[1::3] == palette[2::3]


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Cameras store 10 or 12 bits in 16 without saying so: the brightest pixel tells how many are in use."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0)
        values = np.rint(values * 255 if values.max() < 2 else values)
    values = values.clip(0, 65535).astype(np.uint16) if values.dtype != np.uint16 else values
    brightest = int(values.max())
    bits = next(bits for bits in (8, 10, 12, 16) if brightest < 2**bits)
    return (values >> (bits - 8)).astype(np.uint8)


def _orientation(picture: Image.Image) -> object:
    """The EXIF orientation that is still to be applied. Pillow turns a TIFF as it loads it."""
    if hasattr(picture, "tag_v2"):
        return picture.tag_v2.get(ExifTags.Base.Orientation, 1)
    if "exif" in picture.info:
        # Viewers show a picture whose metadata are damaged as it is stored.
        with suppress(SyntaxError, ValueError, struct.error):
            return picture.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def _upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = cv2.transpose(pixels)
    for orientations, axes in (((2, 6), 1), ((3, 7), -1), ((4, 8), 0)):
        if orientation in orientations:
            return cv2.flip(pixels, axes)
    return pixels
