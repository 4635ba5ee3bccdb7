#!/usr/bin/env python3
"""Write HFiles for the tests and the benchmark.

As a program it reads a JSON object that maps paths to files. A file has "cells",
each a list of Cell's fields, and any of Format's fields. Bytes are Latin-1.

The files have no real index, which the reader has no use for.
"""

import ctypes
import gzip
import json
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

PUT = 4
CODECS = {"LZO": 0, "GZ": 1, "NONE": 2, "SNAPPY": 3, "LZ4": 4, "ZSTD": 6, "BARE_ZSTD": 6}
ENCODINGS = {"PREFIX": 2, "DIFF": 3, "FAST_DIFF": 4, "PREFIX_TREE": 6, "ROW_INDEX_V1": 7}
CHECKSUMS = {"NULL": 0, "CRC32": 1, "CRC32C": 2}
DICTIONARY_SIZE = 127


class Cell(NamedTuple):
    row: bytes
    qualifier: bytes
    ts: int
    value: bytes = b""
    type: int = PUT
    sequence: int = 0
    tags: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Format:
    family: bytes = b""
    major: int = 3
    minor: int = 3
    codec: str = "NONE"
    encoding: str = "NONE"
    checksum: str = "CRC32"
    checksum_stride: int = 16384
    block_size: int = 65536
    chunk_size: int = 200_000
    tags: bool = False
    compress_tags: bool = False
    sequences: bool = True
    encrypted: bool = False
    sort: bool = True
    info: dict[bytes, bytes] = field(default_factory=dict)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def shortest(number: int) -> bytes:
    return number.to_bytes(max((number.bit_length() + 7) // 8, 1), "big")


def vlong(number: int) -> bytes:
    return (
        bytes([number]) if number < 128 else bytes([144 - len(shortest(number))]) + shortest(number)
    )


def delimited(data: bytes) -> bytes:
    return varint(len(data)) + data


def proto(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + delimited(value)


def common_length(a: bytes, b: bytes) -> int:
    size = min(len(a), len(b))
    return (
        size
        - ((int.from_bytes(a[:size], "big") ^ int.from_bytes(b[:size], "big")).bit_length() + 7)
        // 8
    )


@cache
def crc32c_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [crc >> 1 ^ (0x82F63B78 if crc & 1 else 0) for crc in table]
    return table


def crc32c(data: bytes) -> int:
    table, crc = crc32c_table(), 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ table[crc & 255 ^ byte]
    return crc ^ 0xFFFFFFFF


@cache
def library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(f"lib{name}.so.1")


def compress_chunk(codec: str, data: bytes) -> bytes:
    out = ctypes.create_string_buffer(2 * len(data) + 128)
    size, room = ctypes.c_size_t(len(data)), ctypes.c_size_t(len(out))
    if codec == "SNAPPY":
        library("snappy").snappy_compress(data, size, out, ctypes.byref(room))
        return out.raw[: room.value]
    if codec == "LZ4":
        length = library("lz4").LZ4_compress_default(data, out, len(data), len(out))
    else:
        length = library("zstd").ZSTD_compress(out, room, data, size, 1)
    return out.raw[:length]


def compress(form: Format, data: bytes) -> bytes:
    if form.codec in ("NONE", "LZO"):
        return data
    if form.codec == "GZ":
        return gzip.compress(data, 1, mtime=0)
    if form.codec == "BARE_ZSTD":
        return compress_chunk(form.codec, data)
    starts = range(0, len(data), form.chunk_size)
    chunks = [compress_chunk(form.codec, data[at : at + form.chunk_size]) for at in starts]
    return struct.pack(">I", len(data)) + b"".join(struct.pack(">I", len(c)) + c for c in chunks)


def block(form: Format, magic: bytes, data: bytes) -> bytes:
    stored = compress(form, data)
    if (form.major, form.minor) == (2, 0):
        return struct.pack(">8sIIq", magic, len(stored), len(data), -1) + stored
    size, stride = 33 + len(stored), form.checksum_stride
    starts = range(0, size, stride)
    sizes = struct.pack(">8sIIq", magic, len(stored) + 4 * len(starts), len(data), -1)
    body = sizes + struct.pack(">BII", CHECKSUMS[form.checksum], stride, size) + stored
    if form.checksum == "NULL":
        return body + bytes(4 * len(starts))
    chunks = [body[at : at + stride] for at in starts]
    sums = [crc32c(chunk) if form.checksum == "CRC32C" else zlib.crc32(chunk) for chunk in chunks]
    return body + struct.pack(f">{len(sums)}I", *sums)


class Encoder:
    """The cells of one block."""

    def __init__(self, form: Format) -> None:
        self.form = form
        self.family = bytes([len(form.family)]) + form.family
        self.flat = form.encoding in ("NONE", "ROW_INDEX_V1")
        self.data = bytearray()
        self.flat_size = 0
        self.row_offsets: list[int] = []
        self.last: Cell | None = None
        self.last_key = b""
        self.dictionary: dict[bytes, int] = {}  # least recently used first

    def names(self, cell: Cell, key: bytes, same_key: bool, same_value: bool) -> bytes:
        """What DIFF and FAST_DIFF share."""
        common = common_length(key[:-9], self.last_key[:-9])
        row_end = 2 + len(cell.row)
        if self.last is None and self.form.encoding == "FAST_DIFF":
            rest = key[:-9]
        else:
            rest = key[common:row_end] + cell.qualifier if common < row_end else key[common:-9]
        key_length = b"" if same_key else varint(len(key))
        value_length = b"" if same_value else varint(len(cell.value))
        return key_length + value_length + varint(common) + rest

    def alike(self, cell: Cell, key: bytes) -> tuple[bool, bool, bool]:
        """Are the key's length, the value's length and the type those of the last cell?"""
        if self.last is None:
            return False, False, False
        same_value = len(cell.value) == len(self.last.value)
        return len(key) == len(self.last_key), same_value, cell.type == self.last.type

    def diff(self, cell: Cell, key: bytes) -> bytes:
        same_key, same_value, same_type = self.alike(cell, key)
        difference = self.last.ts - cell.ts if self.last else cell.ts
        relative = len(shortest(abs(difference))) < len(shortest(abs(cell.ts)))
        number = difference if relative else cell.ts
        ts = shortest(abs(number))[::-1]
        flags = same_key | same_value << 1 | same_type << 2 | relative << 3
        flags |= (len(ts) - 1) << 4 | (number < 0) << 7
        start = (b"" if self.last else self.family) + bytes([flags])
        kind = b"" if same_type else key[-1:]
        return start + self.names(cell, key, same_key, same_value) + ts + kind + cell.value

    def fast_diff(self, cell: Cell, key: bytes) -> bytes:
        same_key, same_value, same_type = self.alike(cell, key)
        repeated = self.last is not None and cell.value == self.last.value
        common = common_length(key[-9:-2], self.last_key[-9:-2])
        flags = common | same_key << 3 | same_value << 4 | same_type << 5 | repeated << 6
        tail = key[common - 9 : -1 if same_type else None] + (b"" if repeated else cell.value)
        return bytes([flags]) + self.names(cell, key, same_key, same_value) + tail

    def prefix(self, cell: Cell, key: bytes) -> bytes:
        common = common_length(key, self.last_key)
        lengths = varint(len(key) - common) + varint(len(cell.value)) + varint(common)
        return lengths + key[common:] + cell.value

    def compressed_tag(self, tag: bytes) -> bytes:
        if tag in self.dictionary:
            self.dictionary[tag] = self.dictionary.pop(tag)
            return struct.pack(">H", self.dictionary[tag])
        place = len(self.dictionary)
        if place == DICTIONARY_SIZE:
            place = self.dictionary.pop(next(iter(self.dictionary)))
        self.dictionary[tag] = place
        return b"\xff" + delimited(tag)

    def tags(self, cell: Cell) -> bytes:
        plain = b"".join(struct.pack(">H", len(tag)) + tag for tag in cell.tags)
        if self.flat:
            return struct.pack(">H", len(plain)) + plain
        if self.form.compress_tags:
            return varint(len(plain)) + b"".join(map(self.compressed_tag, cell.tags))
        return delimited(plain)

    def add(self, cell: Cell) -> None:
        names = struct.pack(">H", len(cell.row)) + cell.row + self.family + cell.qualifier
        key = names + struct.pack(">qB", cell.ts, cell.type)
        if self.last is None or cell.row != self.last.row:
            self.row_offsets.append(len(self.data))
        if self.flat:
            self.data += struct.pack(">II", len(key), len(cell.value)) + key + cell.value
        elif self.form.encoding == "DIFF":
            self.data += self.diff(cell, key)
        elif self.form.encoding == "FAST_DIFF":
            self.data += self.fast_diff(cell, key)
        else:
            self.data += self.prefix(cell, key)
        if self.form.tags:
            self.data += self.tags(cell)
        if self.form.sequences:
            self.data += vlong(cell.sequence)
        self.flat_size += 8 + len(key) + len(cell.value)
        self.last, self.last_key = cell, key

    def finish(self) -> bytes:
        data = bytes(self.data)
        if self.form.encoding == "NONE":
            return block(self.form, b"DATABLK*", data)
        if self.flat:
            numbers = [len(self.row_offsets), *self.row_offsets, len(data)]
            data += struct.pack(f">{len(numbers)}I", *numbers)
        else:
            data = struct.pack(">I", self.flat_size) + data
        return block(
            self.form, b"DATABLKE", struct.pack(">H", ENCODINGS[self.form.encoding]) + data
        )


def data_blocks(form: Format, cells: Iterable[Cell]) -> Iterator[tuple[bytes, int]]:
    """Each with its number of cells."""
    encoder, count = Encoder(form), 0
    for cell in cells:
        encoder.add(cell)
        count += 1
        if encoder.flat_size >= form.block_size:
            yield encoder.finish(), count
            encoder, count = Encoder(form), 0
    if count:
        yield encoder.finish(), count


def uses_protobuf(form: Format) -> bool:
    return (form.major, form.minor) >= (2, 2)


def file_info(form: Format) -> bytes:
    items = dict(form.info)
    if form.sequences:
        items[b"KEY_VALUE_VERSION"] = struct.pack(">I", 1)
    if form.tags:
        items[b"hfile.MAX_TAGS_LEN"] = struct.pack(">I", 100)
        items[b"hfile.TAGS_COMPRESSED"] = b"\xff" if form.compress_tags else b"\0"
    if uses_protobuf(form):
        pairs = [proto(1, proto(1, name) + proto(2, value)) for name, value in items.items()]
        return b"PBUF" + delimited(b"".join(pairs))
    pairs = [vlong(len(k)) + k + b"\0" + vlong(len(v)) + v for k, v in items.items()]
    return struct.pack(">I", len(pairs)) + b"".join(pairs)


def trailer(form: Format, load_on_open: int, count: int) -> bytes:
    codec = CODECS[form.codec]
    if uses_protobuf(form):
        key = proto(13, b"key") if form.encrypted else b""
        fields = delimited(proto(2, load_on_open) + proto(7, count) + proto(12, codec) + key)
    else:
        fields = struct.pack(">8xQ24xQI", load_on_open, count, codec)
    padded = (b'TRABLK"$' + fields).ljust(208 if form.major == 2 else 4092, b"\0")
    return padded + struct.pack(">I", form.minor << 24 | form.major)


def write(path: Path, cells: Iterable[Cell], form: Format) -> None:
    if form.sort:
        cells = sorted(cells, key=lambda c: (c.row, c.qualifier, -c.ts, -c.type, -c.sequence))
    path.parent.mkdir(parents=True, exist_ok=True)
    total = 0
    with path.open("wb") as out:
        for number, (data, count) in enumerate(data_blocks(form, cells)):
            out.write(data + (block(form, b"BLMFBLK2", b"bloom") if number % 5 == 1 else b""))
            total += count
        load_on_open = out.tell()
        out.write(2 * block(form, b"IDXROOT2", b"") + block(form, b"FILEINF2", file_info(form)))
        out.write(trailer(form, load_on_open, total))


def from_json(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode("latin-1")
    if isinstance(value, list):
        return tuple(map(from_json, value))
    if isinstance(value, dict):
        return dict(from_json([list(item) for item in value.items()]))
    return value


def main() -> None:
    for path, options in json.load(sys.stdin).items():
        cells = [Cell(*fields) for fields in from_json(options.pop("cells"))]
        options |= {
            name: from_json(options[name]) for name in ("family", "info") if name in options
        }
        write(Path(path), cells, Format(**options))


if __name__ == "__main__":
    main()
