"""The one place that reads XML: as a stream, within limits, and without entities."""

from collections.abc import Callable, Mapping
from xml.sax import SAXParseException

from defusedxml import DefusedXmlException

from periopipe.errors import UserError
from periopipe.locations import filesystem_of

MAX_BYTES = 128 << 20
MAX_ELEMENTS = 2_000_000
MAX_DEPTH = 100


def visit_xml(url: str, visit: Callable[[str, Mapping[str, str]], None]) -> None:
    """Call `visit` on each element, in any namespace. Its ValueError becomes a message with the line."""
    from defusedxml.expatreader import DefusedExpatParser

    elements, depth = 0, 0

    # Expat calls these two itself. A ContentHandler would add two calls to each.
    class Parser(DefusedExpatParser):
        def start_element(self, name: str, attrs: Mapping[str, str]) -> None:
            nonlocal elements, depth
            if (elements := elements + 1) > MAX_ELEMENTS:
                raise ValueError(f"more than {MAX_ELEMENTS:,} elements are not read")
            if (depth := depth + 1) > MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
            visit(name.rpartition(":")[2], attrs)

        def end_element(self, name: str) -> None:
            nonlocal depth
            depth -= 1

    parser = Parser()
    filesystem, path = filesystem_of(url)
    try:
        if filesystem.size(path) > MAX_BYTES:
            raise UserError(f"{url} is larger than {MAX_BYTES >> 20} MB, the limit for an XML file.")
        with filesystem.open(path) as file:
            parser.parse(file)
    except SAXParseException as error:
        raise UserError(
            f"{url}, line {error.getLineNumber()}: this is not XML ({error.getMessage()})."
        ) from None
    except DefusedXmlException:
        raise UserError(f"{url} declares entities or refers to other files, which is not allowed.") from None
    except (ValueError, LookupError) as error:
        raise UserError(f"{url}, line {parser.getLineNumber()}: {error}.") from None
    except OSError as error:
        raise UserError(f"{url} cannot be read: {error}") from None
