"""Settings for reading from servers: the user's credentials, retries and time limits."""

import ctypes
import re
from typing import Any
from urllib.parse import parse_qsl

import rasterio._version
import rasterio.env
lazy from aiohttp import BasicAuth

RETRIES, FIRST_RETRY_DELAY = 3, 0.5  # seconds; each later delay is twice as long
_NETWORK_SYSTEMS = ("curl", "s3", "gs", "az", "adls", "oss", "swift", "webhdfs")
_SERVED = re.compile(rf"\b(https?|ftp|s3|gs|az|oss)://|/vsi({'|'.join(_NETWORK_SYSTEMS)})")
# These hold for local files too, since a VRT may have its sources on a server.
_DEFAULTS = {
    "VRT_SHARED_SOURCE": "1",  # within one handle; at 0, GDAL reuses idle sources, even stale ones
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that shortcut does not notice a truncated file
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    "GDAL_HTTP_LOW_SPEED_TIME": "60",
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
    "GDAL_HTTP_MAX_RETRY": str(RETRIES),
    "GDAL_HTTP_RETRY_DELAY": str(FIRST_RETRY_DELAY),
    # Closing a file then makes GDAL forget the bytes that it has fetched.
    "CPL_VSIL_CURL_NON_CACHED": ":".join(f"/vsi{system}" for system in _NETWORK_SYSTEMS),
}


def is_served(path: str) -> bool:
    """Whether reading goes over a network. Unlike `is_remote`, it is false of an archive on this machine."""
    return bool(_SERVED.search(path))


def gdal_options(path: str) -> dict[str, Any]:
    """The options for every read of a file that is being opened now. They may hold secrets.

    A `rasterio.Env` lasts for one block on one thread, and the pixels are read later and elsewhere.
    """
    defaults = _DEFAULTS | ({"GDAL_DISABLE_READDIR_ON_OPEN": "TRUE"} if is_served(path) else {})
    options = {name: value for name, value in defaults.items() if not _setting(name)}
    options |= rasterio.env.getenv() if rasterio.env.hasenv() else {}
    options.pop("GDAL_CACHEMAX", None)  # which belongs to the process
    return options


def fsspec_arguments(url: str) -> tuple[str, dict[str, Any]]:
    """The address and options with which fsspec sends what GDAL would, for the formats that Python reads.

    A signed query is set apart, so that names can be added to the address.
    """
    url = re.sub(r"^/vsi(s3|gs|az)/", r"\1://", url.removeprefix("/vsicurl/"))
    if not url.startswith(("http://", "https://")):
        return url, {}
    lines = re.split(r"\r?\n|,(?=\s*[\w-]+:)", _setting("GDAL_HTTP_HEADERS"))
    headers = {
        name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines) if value
    }
    if token := _setting("GDAL_HTTP_BEARER"):
        headers["Authorization"] = f"Bearer {token}"
    if login := _setting("GDAL_HTTP_USERPWD"):
        headers["Authorization"] = BasicAuth(*login.partition(":")[::2]).encode()
    address, _, query = url.partition("?")
    return address, {"headers": headers, "params": parse_qsl(query, keep_blank_values=True)}


def close_connections() -> None:
    """Close this thread's connections, on which a forked child would otherwise take its parent's replies.

    rasterio 1.4 has no call for it. Each of its extension modules leads to the GDAL that it has loaded.
    """
    ctypes.CDLL(rasterio._version.__file__).VSICurlClearCache()


def _setting(name: str) -> str:
    return rasterio.env.get_gdal_config(name, normalize=False) or ""
