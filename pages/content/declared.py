"""What a page declares itself to be, in Open Graph and schema.org terms."""

from scrapy_forager.pages.parsing import Tree

_OPEN_GRAPH = ("product", "article")
_SCHEMA = (('"Product"',), ('Article"', '"BlogPosting"'), ('"ItemList"', '"CollectionPage"'))


def declared_types(tree: Tree) -> list[bool]:
    stated = " ".join(
        meta.attr("content") or "" for meta in tree.by_tag["meta"] if meta.attr("property") == "og:type"
    )
    data = "".join(
        script.text for script in tree.by_tag["script"] if script.attr("type") == "application/ld+json"
    )
    return [name in stated for name in _OPEN_GRAPH] + [
        any(name in data for name in names) for names in _SCHEMA
    ]
