"""Read and write XMLBIF 0.3. The file is untrusted: only a ValueError may come out."""

from collections.abc import Iterator

from .drafts import DraftNetwork, Parts, unsupported
from .spelling import spell
from .xml_trees import only_text, parse_xml, texts


def parse_xmlbif(data: bytes, encoding: str | None = None) -> Parts:
    tree = parse_xml(data, encoding, "XMLBIF", "BIF")
    draft = DraftNetwork()
    count = len(tree.findall("network"))
    if count != 1:
        raise ValueError(f"The XMLBIF file must hold one <NETWORK>, but holds {count}.")
    if tree.find("network/probability") is not None:  # Its tables may run in another order.
        raise ValueError("The file is XMLBIF older than 0.3: it has <PROBABILITY> elements.")
    for variable in tree.findall("network/variable"):
        name = only_text(variable, "name")
        kind = variable.get("type", "nature")
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise unsupported(name, kind)
        properties = [text.partition("=")[::2] for text in texts(variable, "property")]
        draft.declare(name, texts(variable, "outcome"), properties)
    for definition in tree.findall("network/definition"):
        child = draft.family(only_text(definition, "for"), texts(definition, "given"))
        child.read_table(only_text(definition, "table"))
    return draft.finish()


def xmlbif_lines(parts: Parts) -> Iterator[str]:
    nodes = spell(*parts)  # Its words need no escaping.
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield from ('<BIF VERSION="0.3">', "<NETWORK>", "<NAME>unknown</NAME>")
    for node in nodes:
        yield from ('<VARIABLE TYPE="nature">', f"  <NAME>{node.name}</NAME>")
        yield from (f"  <OUTCOME>{state}</OUTCOME>" for state in node.states)
        for key, value in node.properties.items():
            yield f"  <PROPERTY>{key} = {value}</PROPERTY>"
        yield "</VARIABLE>"
    for node in nodes:
        yield from ("<DEFINITION>", f"  <FOR>{node.name}</FOR>")
        yield from (f"  <GIVEN>{parent}</GIVEN>" for parent in node.parents)
        yield from (f"  <TABLE>{' '.join(node.rows)}</TABLE>", "</DEFINITION>")
    yield from ("</NETWORK>", "</BIF>")
