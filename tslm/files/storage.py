"""The saved file: a zip of one JSON document and NumPy arrays, with no pickle."""

from __future__ import annotations

import json
import math
import os
import zipfile
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, BinaryIO

import numpy as np

from tslm import limits
from tslm.errors import LimitError, TslmError
from tslm.files.codec import ARRAY_KINDS, Decoder, Encoder, MissingFunctionError
from tslm.files.disk import PathLike, as_path, atomic_write, explained

FORMAT_VERSION = 1
_DOCUMENT = "tslm.json"
# tslm does not compress. A file that was zipped again may unpack to this much, and no more.
_MOST_GROWTH = 50
_FREE_GROWTH_BYTES = 2**24


class SavedFileError(TslmError):
    """A file is damaged, is newer than this tslm, or was not saved by tslm."""


def save_object(value: object, path: PathLike) -> None:
    """Save a tree of tslm's dataclasses, replacing an old file only on success."""
    encoder = Encoder()
    root = encoder.encode(value)
    content = {"format": "tslm", "version": FORMAT_VERSION, "root": root}
    document = json.dumps(content | {"objects": encoder.objects}, separators=(",", ":")).encode()
    size = len(document) + sum(array.nbytes + 128 for array in encoder.arrays)
    limits.check(size, limits.SAVED_BYTES, "bytes in a saved file", "Save it in parts by select().")
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
        for number, array in enumerate(encoder.arrays):
            info = zipfile.ZipInfo(_member(number))
            with archive.open(info, "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def load_object(path: PathLike, env: Mapping[str, Any] | None = None) -> Any:
    """Open what `save_object` wrote; `env` gives again the functions that were saved by name."""
    if env is not None and not isinstance(env, Mapping):
        raise TslmError(f"env must be a dict from names to functions; got {type(env).__name__}.")
    file = as_path(path)
    with explained("read", file), file.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise _foreign(file)
        try:
            return _load(stream, file, env or {})
        except (SavedFileError, LimitError, MissingFunctionError):
            raise
        except Exception as error:  # Damage can surface in the zip, the JSON or any constructor.
            reason = f"{type(error).__name__}: {error}"[:200]
            raise SavedFileError(
                f"{file} is damaged ({reason}). Restore a copy, or fit and save again."
            ) from error


def _load(stream: BinaryIO, file: PathLike, env: Mapping[str, Any]) -> Any:
    with zipfile.ZipFile(stream) as archive:
        if _DOCUMENT not in archive.namelist():
            raise _foreign(file)
        _check_size(archive, os.fstat(stream.fileno()).st_size, file)
        with archive.open(_DOCUMENT) as member:  # A stated size keeps a false one from mattering.
            content = json.loads(member.read(archive.getinfo(_DOCUMENT).file_size))
        if content["format"] != "tslm":
            raise _foreign(file)
        if content["version"] > FORMAT_VERSION:
            raise SavedFileError(
                f"{file} was saved by a newer tslm, in format version {content['version']}; this "
                f"one reads up to version {FORMAT_VERSION}. Upgrade tslm to open it."
            )
        decoder = Decoder(cache(partial(_read_array, archive)), env)
        for name, fields in content["objects"]:
            decoder.add_object(name, fields)
        return decoder.decode(content["root"])


def _check_size(archive: zipfile.ZipFile, packed: int, file: PathLike) -> None:
    members = archive.infolist()
    unpacked = sum(info.file_size for info in members)
    most = min(limits.SAVED_BYTES, _MOST_GROWTH * packed + _FREE_GROWTH_BYTES)
    limits.check(unpacked, most, "bytes once unpacked", f"tslm did not save {file} as it is now.")
    # zipfile unpacks the other methods without a bound.
    if any(
        info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in members
    ):
        raise ValueError("it is compressed by an unknown method")


def _read_array(archive: zipfile.ZipFile, number: int) -> np.ndarray:
    """Read one array, once its header is seen to describe the bytes that follow."""
    info = archive.getinfo(_member(number))
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        stated = math.prod(shape) * dtype.itemsize
        if dtype.kind not in ARRAY_KINDS or not dtype.itemsize:
            raise ValueError(f"array {number} has the type {dtype}")
        if stated != info.file_size - member.tell():
            raise ValueError(f"array {number} is not of the size that it states")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _member(number: int) -> str:
    return f"arrays/{number:d}.npy"


def _foreign(file: PathLike) -> SavedFileError:
    return SavedFileError(
        f"{file} is not a file saved by tslm. load() opens what save() wrote; for a table of "
        "data, use tslm.read()."
    )
