"""`content` and `remove` of FORAGER_SITES, through a crawl."""

HTML = "<p>Outside</p><div id=own><p>High water at noon.</p><p class=plug>Buy a boat.</p></div>"


def test_a_site_is_read_by_its_selectors(serve, project):
    server = serve({"a.test/": HTML})
    sites = {"a.test": {"content": "#own", "remove": ".plug"}}
    project.crawl(seeds=server.url("a.test"), settings={"FORAGER_SITES": sites})
    assert [item["text"] for item in project.ask("pages")] == ["High water at noon."]
