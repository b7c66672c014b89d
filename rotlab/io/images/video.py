"""Video files, decoded by FFmpeg through PyAV."""

import importlib.util
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import av

from ..paths import without_secrets

# A whole video may end this many frames before its declared length.
_SLACK_FRAMES = 3


def frame_count(path: str) -> int | None:
    """As the file declares it. It may be a few frames off."""
    with _video_stream(path) as stream:
        return stream.frames or round(_declared_seconds(stream) * (stream.average_rate or 0)) or None


def video_frames(path: str) -> Iterator[tuple[np.ndarray, float]]:
    """Each (band, y, x) frame as a player shows it, and its seconds since the first."""
    with _video_stream(path) as stream:
        stream.cctx.thread_type = "AUTO"
        # By default the decoder patches damage up from other frames, which would invent objects.
        stream.cctx.options = {"err_detect": "explode"}
        start = None
        for frame in (frame for packet in _packets(stream) for frame in packet.decode()):
            time = np.nan if frame.time is None else frame.time
            start = time if start is None else start
            yield _pixels(frame, stream.sample_aspect_ratio or 1), time - start
        if start is None:
            raise EOFError("it holds no frames")


def _packets(stream: Any) -> Iterator[Any]:
    """FFmpeg takes the end of a file for the end of the video, so the declared length is checked here."""
    first, last = math.inf, -math.inf
    for packet in stream.container.demux():  # of every stream, since the sound may outlast the pictures
        if (time := packet.dts if packet.pts is None else packet.pts) is not None:
            first = min(first, float(time * packet.time_base))
            last = max(last, float((time + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            yield packet
    declared = _declared_seconds(stream)
    if 0 <= last - first < declared - _SLACK_FRAMES / (stream.average_rate or 1):
        raise EOFError(f"it is cut short, after {last - first:.1f} of its {declared:.1f} seconds")


def _declared_seconds(stream: Any) -> float:
    by_count = stream.frames / stream.average_rate if stream.average_rate else 0
    return max((stream.container.duration or 0) / av.time_base, float(by_count))


def _pixels(frame: Any, aspect: float) -> np.ndarray:
    is_deep = frame.format.components[0].bits > 8
    if frame.format.name.startswith("gray"):
        form = "gray16le" if is_deep else "gray"
    else:
        form = "rgb48le" if is_deep else "rgb24"
    # Some cameras store pixels that are not square, and phones store the picture as the sensor lay.
    pixels = np.atleast_3d(frame.to_ndarray(format=form, width=round(frame.width * aspect)))
    return np.rot90(pixels, round(frame.rotation / 90)).transpose(2, 0, 1)


@contextmanager
def _video_stream(path: str) -> Iterator[Any]:
    name = without_secrets(path)
    if importlib.util.find_spec("av") is None:
        raise OSError(f"{name} is a video. To read it, install rotlab's extra `video`, or: pip install av")
    try:
        with av.open(path) as container:
            if not container.streams.video:
                raise EOFError("it holds no pictures")
            yield container.streams.best("video")
    except (av.FFmpegError, EOFError) as error:
        raise OSError(f"Cannot read {name}: {getattr(error, 'strerror', error)}.") from None
