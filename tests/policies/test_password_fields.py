import pytest

from scrapy_forager.policies.logins import has_password_field

FIELDS = {
    "quoted": (b'<input name="p" type="password">', True),
    "bare, in capitals": (b"<INPUT TYPE=PASSWORD>", True),
    "with spaces": (b"<input\n type = 'password'>", True),
    "a style for such fields": (b"<style>input[type=password] { color: red }</style>", False),
    "a script that looks for one": (b"<input><script>$('[type=password]')</script>", False),
}


@pytest.mark.parametrize(("html", "expected"), FIELDS.values(), ids=FIELDS)
def test_password_field(html, expected):
    assert has_password_field(html) is expected
