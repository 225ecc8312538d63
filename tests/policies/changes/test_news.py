import pytest

from scrapy_forager.model.edits import Edit
from scrapy_forager.pages.document import Page
from scrapy_forager.policies.changes.news import incidental_links
from support.sites import prose

PAGE = Page(
    f"<nav><a href=/menu>Latest</a></nav><main><p>{prose('a')} See <a href=/own>the report</a>."
    f"<p>Why not <a href=/click>buy boots</a> for the winter?<p>{prose('b')}</main>",
    "https://news.test/",
)


@pytest.mark.parametrize(("frame_counts", "paths"), [(False, {"menu", "click"}), (True, {"click"})])
def test_links_in_noise_or_in_the_frame_are_incidental(frame_counts, paths):
    edits = [Edit("Why not fly south?", "Why not buy boots for the winter?")]
    found = incidental_links(PAGE, edits, frame_counts=frame_counts)
    assert found == {f"https://news.test/{path}" for path in paths}
