"""Streaming the records of an XML file, without fetching or expanding any entity."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from hf_xlnmt.files import GZIP_ERRORS, open_bytes

Element = Any
"""An lxml element. The library has no type annotations."""

CHUNK_BYTES = 1 << 16
MAX_RECORD_BYTES = 10_000_000  # a record is held in memory as a tree


def iterate_xml_records(path: Path, record_tag: str, root_tag: str, format_name: str) -> Iterator[Element]:
    """Yield each `record_tag` element, in any namespace. It is cleared once the next is requested.

    Args:
        path: The file, which may be compressed with gzip. Its XML declaration gives the encoding.
        record_tag: The local name of the records.
        root_tag: The local name that the root element must have.
        format_name: The name of the format in error messages.

    Raises:
        ValueError: If the file is malformed, has another root, uses entities of its own or has an oversized record.
    """
    parser = etree.XMLPullParser(
        ("start", "end"),
        tag=(f"{{*}}{root_tag}", f"{{*}}{record_tag}"),
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    record_byte_count = 0
    try:
        with open_bytes(path) as stream:
            for chunk in iter(lambda: stream.read(CHUNK_BYTES), b""):
                record_byte_count += len(chunk)
                if record_byte_count > MAX_RECORD_BYTES:
                    raise ValueError(
                        f"{path}: no <{record_tag}> ends within {MAX_RECORD_BYTES:,} bytes. "
                        f"Check that it is {format_name}."
                    )
                parser.feed(chunk)
                for event, element in parser.read_events():
                    if event == "start" and element.getparent() is None:
                        _check_no_entity_declarations(path, element)
                    elif event == "end" and etree.QName(element).localname == record_tag:
                        _check_no_entity_references(path, element)
                        yield element
                        element.clear()
                        record_byte_count = 0
        actual_root_tag = etree.QName(parser.close()).localname
    except (etree.XMLSyntaxError, *GZIP_ERRORS) as error:
        raise ValueError(f"{path}: not well-formed {format_name} ({error}). Export it again.") from None
    if actual_root_tag != root_tag:
        raise ValueError(f"{path}: not {format_name}, whose root element is <{root_tag}>, not <{actual_root_tag}>.")


def _check_no_entity_declarations(path: Path, root: Element) -> None:
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and dtd.entities():
        raise ValueError(f"{path}: declares XML entities, which are never expanded. Export it without a DOCTYPE.")


def _check_no_entity_references(path: Path, record: Element) -> None:
    for entity in record.iter(etree.Entity):
        raise ValueError(f"{path}, line {record.sourceline}: replace the XML entity {entity.text} with its text.")
