"""Parse untrusted XML."""

import itertools
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from .._limits import check_limit
from .tokens import decode

MAX_XML_ELEMENTS = 2**22  # In memory, an empty element is many times its size in the file.


def parse_xml(data: bytes, encoding: str | None, kind: str, root: str) -> Element:
    """The tree, with tags and the names of attributes in lower case. Entities are refused."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    counter = itertools.count(1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        check_limit(next(counter), MAX_XML_ELEMENTS, "The file has at least {} elements")
        builder.start(tag.lower(), {key.lower(): value for key, value in attributes.items()})

    def refuse_entity(name: str, *_: Any) -> NoReturn:
        raise ValueError(f"XML entities, such as {name!r:.40}, are not read.")

    parser.buffer_text = True
    parser.specified_attributes = True  # A long default would be copied to every element.
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(decode(data, encoding, kind) if encoding else data, True)
    except expat.ExpatError as error:
        raise ValueError(
            f"The {kind} file is not valid XML: {error}. If it is not in the encoding that it "
            "declares, name the right one with encoding (--model-encoding)."
        ) from None
    except (ValueError, LookupError) as error:  # The second is for an unknown encoding.
        raise ValueError(f"Line {parser.CurrentLineNumber} of the {kind} file: {error}") from None
    tree = builder.close()
    if tree.tag != root.lower():
        raise ValueError(f"This is no {kind} file: it starts with <{tree.tag:.40}>, not <{root}>.")
    return tree


def texts(element: Element, tag: str) -> list[str]:
    """The text of each child with this tag."""
    return [(child.text or "").strip() for child in element.findall(tag)]


def only_text(element: Element, tag: str) -> str:
    """The text of the child with this tag, which is empty if there is none."""
    found = texts(element, tag)
    if len(found) > 1:
        raise ValueError(f"A <{element.tag}> has more than one <{tag}>: {found[1]!r:.80}.")
    return "".join(found)
