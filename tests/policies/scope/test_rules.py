import pytest

from scrapy_forager.policies.scope.rules import LinkRules, Scope, ScopeUnion

SCOPES = {
    "a site has its bare name": ("site", "https://www.a.org/", "http://a.org/x", True),
    "a site has its subdomains": ("site", "https://www.a.org/", "https://x.y.a.org/", True),
    "a site lacks its siblings": ("site", "https://docs.a.org/", "https://blog.a.org/", False),
    "a site lacks a name that ends alike": ("site", "https://a.org/", "https://aa.org/", False),
    "www before a public suffix stays": ("site", "https://www.gov.uk/", "https://other.gov.uk/", False),
    "an address is only itself": ("site", "http://127.0.0.1:81/", "http://127.0.0.2:81/", False),
    "a domain has its siblings": ("domain", "https://docs.a.co.uk/", "https://blog.a.co.uk/", True),
    "a domain ends at a private suffix": ("domain", "https://a.github.io/", "https://b.github.io/", False),
    "a host lacks its subdomains": ("host", "https://a.org/", "https://www.a.org/", False),
    "a prefix has what is below": ("prefix", "https://a.org/docs", "http://a.org/docs/x?y", True),
    "a prefix has itself": ("prefix", "https://a.org/docs/", "https://a.org/docs?page=2", True),
    "a prefix ends at a slash": ("prefix", "https://a.org/docs", "https://a.org/docs-old/", False),
    "a file's prefix is its folder": (
        "prefix",
        "https://a.org/docs/index.html",
        "https://a.org/docs/b",
        True,
    ),
    "a version is a folder": ("prefix", "https://a.org/docs/3.11", "https://a.org/docs/3.12/", False),
    "any": ("any", "https://a.org/", "https://b.org/", True),
}


@pytest.mark.parametrize(("scope", "seed", "url", "inside"), SCOPES.values(), ids=SCOPES)
def test_scope(scope, seed, url, inside):
    scopes = ScopeUnion()
    scopes.add(seed, Scope(scope))
    assert (url in scopes) is inside


RULES = {
    "allowed": ("/news/1", True, None),
    "deny beats allow": ("/news/old/1", True, "denied"),
    "not allowed": ("/shop", True, "not-allowed"),
    "a redirect need not match allow": ("/shop", False, None),
    "a redirect is denied too": ("/old/", False, "denied"),
    "a picture": ("/news/a.JPG?w=1", True, "file-type"),
    "an archive": ("/news/a.zip", True, "file-type"),
    "a product's name": ("/news/Node.js", True, None),
    "a company's domain": ("/news/acme.ai", True, None),
    "a wiki's page about a picture": ("/news/File:Cat.jpg", True, None),
    "the same in Russian": ("/news/%D0%A4%3Aa.jpg", True, None),
    "a picture named by its time": ("/news/at12:30.jpg", True, "file-type"),
    "a file name in the query": ("/news/?file=a.jpg", True, None),
    "too long": ("/news/" + "x" * 60, True, "url-too-long"),
}


@pytest.mark.parametrize(("path", "linked", "code"), RULES.values(), ids=RULES)
def test_link_rules(path, linked, code):
    rules = LinkRules(["/news/"], ["/old/"], longest_url=60)
    rules.scopes.add("https://a.org/", Scope.SITE)
    refusal = rules.refusal(f"https://a.org{path}", linked=linked)
    assert (refusal and refusal.partition(":")[0]) == code


def test_a_host_name_is_no_file_name():
    rules = LinkRules([], [], longest_url=0)
    rules.scopes.add("https://a.zip/", Scope.SITE)
    assert rules.refusal("https://a.zip/") is None
