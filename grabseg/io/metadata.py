"""What travels with a picture's pixels: colour profile, resolution, camera data, canvas offset."""

import io
import struct
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from grabseg.errors import GrabsegError

# Only listed tags travel: thumbnails show what a cut-out hides, and maker notes can hold location.
_CREDIT_TAGS = (Base.Artist, Base.Copyright)
_BODY_TAGS = (Base.Make, Base.Model, Base.DateTime)
_SHOT_TAGS = (
    Base.ExifVersion,
    Base.DateTimeOriginal,
    Base.DateTimeDigitized,
    Base.OffsetTimeOriginal,
    Base.ExposureTime,
    Base.FNumber,
    Base.ISOSpeedRatings,
    Base.ExposureBiasValue,
    Base.ExposureProgram,
    Base.MeteringMode,
    Base.Flash,
    Base.WhiteBalance,
    Base.FocalLength,
    Base.FocalLengthIn35mmFilm,
    Base.LensMake,
    Base.LensModel,
    Base.LensSpecification,
)
EXIF_PREFIX = b"Exif\0\0"
X_POSITION, Y_POSITION = 286, 287

# What Pillow's and libheif's parsers raise on malformed input.
SIGNS_OF_DAMAGE = (
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
)
# Pillow also warns of each damaged tag, which is simply left out.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


@dataclass(frozen=True)
class Metadata:
    """An ICC profile, dots per inch, and EXIF values by tag number."""

    icc: bytes | None = None
    dpi: tuple[float, float] = (72.0, 72.0)
    credit: dict[int, Any] = field(default_factory=dict)
    camera: dict[int, Any] = field(default_factory=dict)
    location: dict[int, Any] = field(default_factory=dict)

    @property
    def profile_space(self) -> bytes | None:
        """The kind of pixels that the profile describes, such as b"RGB " or b"GRAY"."""
        return self.icc[16:20] if self.icc else None

    def keeping(self, *, camera: bool, location: bool) -> "Metadata":
        """This metadata without the parts that were not asked for."""
        return replace(
            self, camera=self.camera if camera else {}, location=self.location if location else {}
        )

    def exif(self, tags: Image.Exif | None = None) -> bytes:
        """An EXIF block of this metadata on top of `tags`; empty if there is nothing to say."""
        tags = Image.Exif() if tags is None else tags
        for tag, value in (self.credit | _chosen(self.camera, _BODY_TAGS)).items():
            # Pillow reads text as Latin-1 and writes it as ASCII; as bytes, accents and © survive.
            tags[tag] = value.encode("latin-1") if isinstance(value, str) else value
        if shot := _chosen(self.camera, _SHOT_TAGS):
            tags[IFD.Exif] = shot
        if self.location:
            tags[IFD.GPSInfo] = self.location
        return tags.tobytes() if tags else b""


def _chosen(values: Any, tags: tuple[Base, ...]) -> dict[int, Any]:
    return {int(tag): values[tag] for tag in tags if tag in values}


def read_tags(block: bytes) -> Image.Exif:
    """The tags of an EXIF block, or of a whole TIFF file, which has the same structure."""
    # Given a bare BytesIO, Pillow copies the whole file to learn its length.
    tags, file = Image.Exif(), io.BufferedReader(io.BytesIO(block.removeprefix(EXIF_PREFIX)))
    if block[:4] in (b"II+\0", b"MM\0+"):  # Pillow needs telling where a BigTIFF's tags start.
        tags.bigtiff, tags.endian = True, "<" if block[:2] == b"II" else ">"
        tags.load_from_fp(file, *struct.unpack_from(f"{tags.endian}Q", block, 8))
    else:
        tags.load_from_fp(file)
    return tags


def with_exif(metadata: Metadata, block: bytes) -> Metadata:
    """Add the credit, camera data and location of an EXIF block, unless the block is damaged."""
    try:
        tags = read_tags(block)
        complete = replace(
            metadata,
            credit=_chosen(tags, _CREDIT_TAGS),
            camera=_chosen(tags, _BODY_TAGS) | _chosen(tags.get_ifd(IFD.Exif), _SHOT_TAGS),
            location=dict(tags.get_ifd(IFD.GPSInfo)),
        )
        complete.exif()  # Values of the wrong type must fail now, not after the work is done.
    except SIGNS_OF_DAMAGE:
        return metadata
    return complete


def canvas_offset(tags: Image.Exif) -> tuple[int, int] | None:
    """Where a cropped TIFF layer lies on its canvas, in pixels; the tags count in inches or cm."""
    if X_POSITION not in tags and Y_POSITION not in tags:
        return None
    try:
        x = round(float(tags.get(X_POSITION, 0)) * float(tags.get(Base.XResolution, 1)))
        y = round(float(tags.get(Y_POSITION, 0)) * float(tags.get(Base.YResolution, 1)))
    except (TypeError, ValueError):
        raise GrabsegError("its position on the canvas is not a number") from None
    return x, y
