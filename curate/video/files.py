"""Finding, identifying and opening video files."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video.stream import VideoStream

from curate.core import limits
from curate.core.errors import CurateError

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in """264 265 3g2 3gp asf avc avi dav divx dv f4v flv h264 h265 hevc ifv m2t m2ts m2v
    m4v mjpeg mjpg mkv mod mov mp4 mpeg mpg mts mxf ogv ps qt rm rmvb tod ts vob webm wmv
    y4m""".split()  # noqa: SIM905
)
# Only formats that hold their own pictures. FFmpeg would also render text files as video, and
# follow playlists to other files and hosts.
_FORMATS = (
    "asf,avi,dhav,dv,flv,h264,hevc,ifv,ivf,live_flv,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,"
    "mxf,nut,ogg,rm,yuv4mpegpipe"
)
# Large files that lie beside videos. HEIC and AVIF photos use MP4's container.
_PHOTO_SUFFIXES = frozenset([".jpg", ".jpeg", ".png", ".heic", ".heif", ".avif"])
_DIGEST_BLOCKS = 32
_DIGEST_BLOCK_BYTES = 32 * 1024


def find_videos(given: Iterable[str | Path], dataset: Path) -> list[Path]:
    """The given files, and the videos under the given folders, once each.

    In a folder, a file counts if it is not hidden, and has a video's extension or opens as a video. The
    dataset is not searched if it lies in that folder: it may hold clips.
    """
    found: dict[Path, Path] = {}
    for name in given:
        path = Path(name).expanduser()
        # Windows shells leave `*.mp4` to the program.
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
        if not matches or not str(name):
            raise CurateError("there is no such file or folder", "check the path", name)
        for match in matches:
            videos = _videos_in(match, dataset.resolve()) if match.is_dir() else [match]
            if not videos:
                raise CurateError("the folder holds no videos", "give a video, or a folder of them", match)
            for video in videos:
                found.setdefault(video.resolve(), video)
    if not found:
        raise CurateError("no video was given", "give a video, or a folder of them")
    return list(found.values())


def _videos_in(folder: Path, dataset: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [n for n in folders if not n.startswith(".") and Path(parent, n).resolve() != dataset]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if _is_video(path))


def _is_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        return True
    if suffix in _PHOTO_SUFFIXES or suffix == ".xml":
        return False
    try:
        with open_video(path, examine=False):
            return True
    except CurateError:
        return False


def video_digest(path: Path) -> str:
    """SHA-256 of the file's size and of 1 MB taken evenly from it, first and last bytes included.

    It recognises a moved file without reading gigabytes.
    """
    try:
        _require_content(path)
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(str(size).encode())
            room = max(0, size - _DIGEST_BLOCK_BYTES)
            for offset in sorted({room * i // (_DIGEST_BLOCKS - 1) for i in range(_DIGEST_BLOCKS)}):
                file.seek(offset)
                digest.update(file.read(_DIGEST_BLOCK_BYTES))
    except OSError as error:
        raise _refusal(path, error) from error
    return digest.hexdigest()


@contextmanager
def open_video(path: Path, *, examine: bool = True) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open a file and its largest video stream.

    Without `examine`, no frame is decoded to learn the stream's properties, which is quicker.
    """
    try:
        _require_content(path)
        container = av.open(
            f"file:{path.absolute()}",
            "r",
            # Bare motion JPEG would be taken for a photo.
            format="mjpeg" if path.suffix.lower() in (".mjpeg", ".mjpg") else None,
            container_options={"format_whitelist": _FORMATS, "protocol_whitelist": "file"},
            options={"max_pixels": str(limits.IMAGE_PIXELS)} | ({} if examine else {"skip_frame": "all"}),
        )
    except (av.FFmpegError, OSError) as error:
        raise _refusal(path, error) from error
    with container:
        stream = _largest_stream(path, container)
        for other in container.streams:
            if other.index != stream.index:
                other.discard = Discard.all
        yield container, stream


def is_cut_short(path: Path, stream: VideoStream) -> bool:
    """Whether the file is smaller than its own index or header says."""
    size = path.stat().st_size
    if len(stream.index_entries) and stream.index_entries[-1].pos >= size:
        return True
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(b"RIFF"):
        return size < int.from_bytes(head[4:8], "little") < 0xFFFFFFFF
    if (at := head.find(b"\x18\x53\x80\x67\x01")) >= 0:  # Matroska's Segment, 7-byte length
        return size < int.from_bytes(head[at + 5 : at + 12]) < 2**56 - 1
    if (at := head.find(bytes.fromhex("a1dcab8c47a9cf11"))) >= 0:  # ASF's File Properties
        return size < int.from_bytes(head[at + 40 : at + 48], "little")
    return False


def _largest_stream(path: Path, container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
    if not streams:
        raise CurateError("it has no video in it", "give a recording with a picture", path)
    decodable = [stream for stream in streams if stream.cctx is not None]
    if not decodable:
        raise CurateError(
            "it is encrypted or uses a codec that FFmpeg cannot decode",
            "export it as H.264 from the recorder's own player",
            path,
        )
    stream = max(decodable, key=lambda stream: stream.cctx.width * stream.cctx.height)
    if stream.cctx.width * stream.cctx.height > limits.IMAGE_PIXELS:
        raise CurateError(
            f"it has frames of more than {limits.IMAGE_PIXELS:,} pixels", "scale it down first", path
        )
    return stream


def _require_content(path: Path) -> None:
    # Pipes and devices report a size of 0 too, and opening one could wait for ever.
    if path.stat().st_size == 0:
        raise CurateError("it is empty", "copy it from the recorder again", path)


def _refusal(path: Path, error: Exception) -> CurateError:
    if isinstance(error, OSError):
        return CurateError(
            f"it cannot be read: {error.strerror}", "check that it is there and may be read", path
        )
    with path.open("rb") as file:
        head = file.read(12)
    if head[4:8] == b"ftyp" and path.suffix.lower() not in _PHOTO_SUFFIXES:
        return CurateError(
            "it has lost its index: the recording or the copy was cut off",
            "copy it from the recorder again, or rebuild the index with a tool such as untrunc",
            path,
        )
    return CurateError("it is not a video", "give a recording such as an MP4, MOV, MKV, AVI or TS file", path)
