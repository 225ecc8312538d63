import pytest

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.reader import read_forms
from scrapy_forager.policies.forms.identity import Identity

MENU = "<select name=k><option>a<option>b</select>"
BOX = "<input name=w>"


def read(html, url="http://a.test/in/page?x=1", encoding="utf-8"):
    return read_forms(Page(html, url, encoding))[0]


def form(fields, attributes="action=/s"):
    return f"<form {attributes}>{fields}</form>"


def press(label, fields=MENU):
    return form(f"{fields}<button>{label}</button>")


SENT = {
    "the first option": (form(MENU), "/s?k=a"),
    "the selected option": (form("<select name=k><option>a<option value=2 selected>b</select>"), "/s?k=2"),
    "a disabled prompt": (form("<select name=k><option disabled selected>Pick<option>b</select>"), "/s?k="),
    "the checked radio": (
        form("<input type=radio name=r value=1><input type=radio name=r value=2 checked>"),
        "/s?r=2",
    ),
    "checked boxes alone": (
        form("<input type=checkbox name=c checked><input type=checkbox name=d>"),
        "/s?c=on",
    ),
    "hidden and default values": (
        form("<input type=hidden name=h value='1 2'><input name=w value=x>"),
        "/s?h=1+2&w=x",
    ),
    "the first button": (
        form(f"{BOX}<input type=submit name=b value=Go><button name=c>Find</button>"),
        "/s?w=&b=Go",
    ),
    "no disabled field": (
        form(f"{BOX}<fieldset disabled><input name=d></fieldset><input type=reset name=r>"),
        "/s?w=",
    ),
    "no action": (form(BOX, ""), "/in/page?w="),
    "the action's query is replaced": (form(BOX, "action='s?old=1#top'"), "/in/s?w="),
    "a base": ("<base href=/base/>" + form(BOX, "action=s"), "/base/s?w="),
    "the button's action": (form(f"{BOX}<button formaction=/t>Go</button>"), "/t?w="),
    "a field outside": (
        form(BOX, "id=f action=/s") + "<input type=hidden form=f name=h value=1>",
        "/s?w=&h=1",
    ),
    "between a table's rows": (f"<table><form action=/s><tr><td>{MENU}</td></tr></form></table>", "/s?k=a"),
}


@pytest.mark.parametrize(("html", "path"), SENT.values(), ids=SENT)
def test_the_bare_query_is_what_a_browser_sends(html, path):
    assert (read(html).url(), read(html).exclusion) == (f"http://a.test{path}", None)


ENCODED = {
    "the page's encoding": ("gb18030", "", "%D6%D0"),
    "accept-charset": ("utf-8", "accept-charset='nonsense big5'", "%A4%A4"),
    "never UTF-16": ("utf-16", "", "%E4%B8%AD"),
    "a character that it lacks": ("cp1252", "", "%26%2320013%3B"),
    "a codec that is no encoding": ("utf-8", "accept-charset=hex", "%E4%B8%AD"),
}


@pytest.mark.parametrize(("encoding", "attribute", "sent"), ENCODED.values(), ids=ENCODED)
def test_encoding(encoding, attribute, sent):
    assert read(form(BOX, attribute), encoding=encoding).url(((0, "中"),)).endswith(f"?w={sent}")


@pytest.mark.parametrize(
    ("first", "is_filter"),
    [
        ("value=''>Pick", True),
        ("value=0>All states", True),
        ("value=0>不限", True),
        ("value=0>-- Make --", True),
        ("value=-1>Select a state", True),
        (">Allentown", False),
    ],
)
def test_a_default_that_leaves_all_in(first, is_filter):
    assert read(form(f"<select name=k><option {first}<option>b</select>")).inputs[0].is_filter is is_filter


def test_a_page_own_query_is_no_default():
    html = form("<input name=w value=x><select name=k><option value=''><option selected>b</select>")
    assert read(html, "http://a.test/s?w=x&k=b").url() == "http://a.test/s?w=&k="


def test_identity():
    def identity(name, value):
        return Identity.of(read(form(f"{BOX}<input type=hidden name={name} value={value}>")))

    assert identity("t", "8f3a0b") == identity("t", "77c1d2")
    assert identity("from", "home") == identity("from", "about")
    assert identity("in", "books").own != identity("in", "films").own


EXCLUDED = {
    "password": [form("<input type=PASSWORD name=p>"), form(BOX, "id=f") + "<input type=password form=f>"],
    "upload": [form(f"{BOX}<input type=file>")],
    "not-get": [form(BOX, "method=' Post'"), form(f"{BOX}<button formmethod=post>Search</button>")],
    "not-http": [form(BOX, "action=mailto:a@a.test"), form(BOX, "action='javascript:go()'")],
    "personal-data": [
        *(press("Search", f"<input name=w type={kind}>") for kind in ("email", "tel")),
        *(
            press("Search", f"<input name={name}>")
            for name in ("userEmail", "last_name", "cardNumber", "ssn", "pwd")
        ),
        *(
            press("Go", f"<label>{label} {BOX}</label>")
            for label in ("Date of birth", "身份证号", "Телефон", "お名前")
        ),
        press("Go", "<label for=x>Passwort</label><input id=x name=w>"),
        press("Go", "<table><tr><td>Your e-mail<td><input name=w></table>"),
        press("Go", "<span>邮箱</span> <input name=w>"),
        press("Go", "<input name=w placeholder='you@example.com'>"),
        press("Search", "<input name=w autocomplete=cc-number>"),
        press("Submit", "<input name=name><input name=address>"),
        *(press("Go", f"<input name={name}>") for name in ("useremail", "user", "pw", "msg")),
        press("Go", "<div><div>Email</div><div><input name=w></div></div>"),
        press("Go", f"{BOX}<label>Email</label>"),
        press("Go", "<input name=w value='Enter your email'>"),
        press("Go", "<input name=w inputmode=email>"),
        press("提交", f"姓 名{BOX}"),
        form("<input name=name><input name=message><button>Submit</button>", "action=/list"),
    ],
    "acts": [
        *map(press, ["Buy", "Add to cart", "Book", "Subscribe", "Vote!", "Delete", "Sign in", "Save search"]),
        *map(
            press,
            [
                "立即购买",
                "訂閱",
                "删除",
                "注文する",
                "구독",
                "Jetzt bestellen",
                "Supprimer",
                "Comprar",
                "Купить",
            ],
        ),
        *(
            form(MENU, f"action={path}")
            for path in ("/cart/add", "/order.php", "/deleteItem", "/x?do=vote", "/book")
        ),
        press("Search", f"{MENU}<button>Remove</button>"),
        press("Search", f"{MENU}<input type=hidden name=_method value=PUT>"),
        press("Search", f"{BOX}<label><input type=checkbox name=c>Subscribe to alerts</label>"),
        press("Go", "<select name=action><option>view<option>remove</select>"),
        press("Go", "<select name=k><option>Keep<option>Delete all</select>"),
        press("Go", f"{MENU}<input name=qty value=1>"),
        press("OK", f"<legend>Order prints</legend>{MENU}"),
        form(f"{MENU}<input type=image alt=Checkout>"),
        form(f"{MENU}<button name=remove><svg></svg></button>"),
        "<h2>Vote for your favourite</h2>" + press("Submit"),
        "<h2>Newsletter</h2><p>Out each week.</p>" + press("Go", BOX),
        "<h2>Contact us</h2>" + press("Submit", BOX),
        *map(press, ["订 阅", "🗑", "<i class='fa fa-trash'></i>", "Clear list", "Send", "Send me results"]),
        *(form(MENU, f"action=/{path}") for path in ("deleteitem.php", "addcart", "polls/3", "orders/new")),
        *(press("Go", f"{MENU}<input type=hidden {pair}>") for pair in ("name=remove", "name=a value=buy")),
        press("Go", f"<label>Remove item {MENU}</label>"),
        form(MENU, "onsubmit='return confirm(`Sure?`)'"),
        form(f"{MENU}<button>Search</button>", "action=/order/17"),
    ],
    "not-a-search": [
        press("Apply"),
        press("Poista"),
        press("Get started", BOX),
        press("Keep me posted", f"{BOX}<input type=hidden name=list value=news>"),
        press("Submit", "Which is best? <input type=radio name=a value=1><input type=radio name=a value=2>"),
        press("Search", "<textarea name=sql></textarea>"),
        press("Go", "<input type=hidden name=id value=3>"),
    ],
}
SEARCHES = [
    form(f"<label>Çıkış tarihi {MENU}</label><button>Ara</button>"),  # the day of departure, not a logout
    *map(
        press,
        ["Search", "Go", "Submit", "Find a book", "Show flights", "Update results", "搜索", "Suchen", "🔍"],
    ),
    press("Apply", "<select name=k><option value=''>All<option>b</select>"),
    press("Etsi", "<input type=search name=w>"),
    press("Search", f"{BOX}<label>Order <select name=order><option>asc<option>desc</select></label>"),
    press("Search", "<label>Author's name <input name=name></label><input name=zip>"),
    press("Search", "<input name=w placeholder='Search phones and tablets'>"),
    press("Search", "<select name=k><option>Mobile<option>Purchasing<option>Registered nurse</select>"),
    press("Search", f"<h2>Book a flight</h2>{MENU}<p><a href=/login>Log in</a> to see more</p>"),
    press(
        "Search", f"{BOX}<input type=hidden name=type value=book><button type=button>Add a filter</button>"
    ),
    "<h2>Newsletter</h2><p>Out each week.</p>" + press("Search", BOX),
    form(BOX, "action=/book/search"),
    *map(press, ["查 询", "提 交", "查看", "Get flights", "Check availability", "See jobs", "Refine"]),
    form("<input name=q><button>Go</button>", "action=/book"),
    form(f"{MENU}<button>Search</button>", "action=/order/list"),
    form(f"{BOX}<button>Senden</button>", "action=/suche"),
    form("<input name=q><input type=submit id=edit-submit value=Apply>"),
    form(f"{MENU}<input type=submit name=send value=Search>"),
    press("Go", f"<p>Order by</p>{MENU}"),
    press("Go", f"<label>Title or author name {BOX}</label>"),
    press("检索", f"<label>作者姓名 {BOX}</label>"),
    press("Search", "<select name=mode><option>buy<option>rent</select>"),
    press("Search", f"{MENU}<input type=hidden name=mobile value=0>"),
    "<h2>Buy a used car</h2>" + press("Go", "<select name=k><option>Any<option>b</select>"),
]


@pytest.mark.parametrize(("code", "html"), [(code, html) for code in EXCLUDED for html in EXCLUDED[code]])
def test_excluded(code, html):
    assert str(read(html).exclusion).startswith(f"{code}: ")


@pytest.mark.parametrize("html", SEARCHES)
def test_searches(html):
    assert read(html).exclusion is None
