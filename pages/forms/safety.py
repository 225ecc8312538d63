"""Whether a form only searches. One that might do anything else is never sent.

The words of acts and of personal data rule a form out. Since no list has them all, a form whose button says
something unknown must also show that it searches.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote_plus, urlsplit


class Control(NamedTuple):
    kind: str  # an input's type, `select` or `textarea`
    names: str
    label: str
    values: list[str]
    autocomplete: str


class Outline(NamedTuple):
    method: str
    target: str | None
    names: str
    captions: str
    before: list[str]  # the words right before it, then its heading. They may be about something else
    controls: list[Control]


# In these lists an underscore stands for a space or none, and a star for any letters. Words of spaced scripts
# match whole.
_DESTROYS = """
    delete destroy erase purge unsubscribe unsub deactivate löschen loeschen abbestellen supprimer
    désabonner eliminar borrar excluir apagar elimina verwijderen usuń hapus xóa удалить отписаться حذف
    हटाएं 删除 刪除 退订 退訂 注销 削除 退会 삭제 탈퇴
"""
# Wherever they stand.
_ACTS = f"""{_DESTROYS}
    subscribe newsletter* log_in log_on log_out log_off sign_in sign_up sign_out vote poll donate upload
    add_to_cart add_to_basket add_to_bag cart basket place_order order_now buy_now book_now apply_now
    anmelden abmelden einloggen abonnieren abstimmen warenkorb spenden registrieren abonner abonnez
    inscrire connexion connecter voter votez panier suscrib* suscríb* iniciar_sesión registrarse votar
    carrito carrinho inscrever cadastrar iscriviti accedi vota carrello inloggen abonneren winkelwagen
    zaloguj subskrybuj głosuj koszyk* abone_ol giriş_yap sepete berlangganan đăng_nhập đăng_ký подписаться
    войти голосовать проголосовать корзин* зарегистрироваться اشترك اشتراك تسجيل_الدخول تصويت 订阅 訂閱
    登录 登錄 登入 登陆 投票 购物车 購物車 下单 下單 上传 上傳 捐款 購読 ログイン カート 구독 로그인 투표
    장바구니
"""
# On a button, in the action's path, or as a command. As a field's label, "Order" is harmless.
_VERBS = """
    buy purchase pay payment checkout check_out reserve save add remove cancel confirm create edit join
    enrol enroll bid transfer invite approve accept reject publish comment reply feedback claim redeem
    renew borrow withdraw rm trash restart reboot shutdown enable disable activate subscription* order
    bestellen kaufen buchen speichern entfernen bezahlen reservieren commander acheter réserver
    enregistrer payer ajouter comprar pedir pedido reservar guardar pagar añadir adicionar salvar acquista
    compra ordina prenota salva kopen opslaan kup zamów zapisz satın sipariş sil beli pesan mua đặt_hàng
    купить заказать оформить оплатить сохранить добавить забронировать شراء اطلب खरीदें 购买 購買 订购
    訂購 订单 訂單 预订 預訂 预约 預約 支付 付款 结算 結帳 发表 發表 保存 添加 加入 注册 註冊 报名 報名
    取消 移除 留言 申请 申請 退出 購入 注文 予約 登録 申し込 구매 주문 예약 결제 저장 가입 신청
"""
# These count unless the form declares that it searches, as in "Find a book".
_SENDS = """
    send senden absenden envoyer enviar invia verzenden wyślij gönder kirim gửi отправить إرسال भेजें 发送
    發送 送信
"""
_VERBS_OR_NOUNS = """
    book booking post report rate register update request set reset del contact contact_us hold drop follow
    like orders votes voting polls survey auth session mailing_list notify
"""
_RUN_TOGETHER = "*delete delete* remove* *subscribe* add_cart"  # in an address or a command
_INVITES = "contact_us get_in_touch rate_this rate_our mailing_list 联系我们 聯絡我們"  # in a heading
_TIDIES = "clear empty archive ban block mark"  # as the button's first word
_PERSONAL = """
    pass_word passwd pwd pw pass pin otp captcha e_mail* *email mail phone* telephone tel mobile user_name
    user_id your_name your_address street_address home_address billing shipping_address birth_day
    birth_date date_of_birth dob ssn social_security passport national_id credit_card card_number card_no
    cc_num* cvv cvc iban account_number passwort kennwort telefon* vorname nachname geburtsdatum
    mot_de_passe courriel téléphone prénom naissance contraseña correo teléfono apellido* nacimiento dni
    senha telefone sobrenome cpf cognome codice_fiscale wachtwoord telefoon* hasło nazwisko şifre e_posta
    kata_sandi mật_khẩu điện_thoại пароль телефон* почта фамилия паспорт* كلمة_المرور البريد الهاتف
    पासवर्ड ईमेल 密码 密碼 邮箱 郵箱 电子邮件 電子郵件 手机号 手機號 电话 電話 身份证 身分證 护照 護照
    银行卡 信用卡 卡号 验证码 驗證碼 用户名 帳號 账号 收货 出生日期 パスワード メール お名前 住所 生年月日
    비밀번호 이메일 전화번호 휴대폰 주민등록
"""
_FULL_NAMES = "first_name last_name full_name sur_name given_name family_name fname lname 姓名 氏名"
# A box for one of these takes a name that is not the visitor's.
_SOUGHT = "author* artist company_name composer title product species 作者 著者 书名 書名"
# These count unless something shows that the form searches.
_PERSONAL_OR_SOUGHT = """
    name address street zip post_code postal age gender message comment amount coupon promo code nom user
    msg body 手机 手機 nombre nome adresse dirección indirizzo имя адрес 名字 地址 名前 이름 주소
"""
_SEARCHES = """
    search* find* filter* query q keyword* kw look_up browse results explore refine such* finden filtern
    anzeigen recherche* chercher trouver filtrer afficher busca* búsqueda filtrar pesquis* procurar
    consultar cerca ricerca trova zoek* szukaj wyszukaj sök søk søg hae hledat ara cari tìm* поиск найти
    искать показать пошук بحث ابحث खोज* 搜 查询 查詢 查找 检索 檢索 筛选 篩選 検索 探す 絞り込 검색 조회
    찾기 ค้นหา
"""
# These say as much only where they open a button's words or end an address: "Clear list" does not search.
_SHOWS = "show list view display see 查看 浏览 瀏覽"
_FETCHES = "get check fetch look"
_NEUTRAL = "go let_s_go ok submit los valider ir vai 提交 确定 確定"
_LISTS = "sort* all any 全部 不限 排序"
_COMMANDS = (
    "action bulk_action form_action act do cmd command op operation task mode method func function step"
)

_PERSONAL_AUTOFILL = re.compile(
    r"\b(?:name|nickname|username|password|one-time-code|email|tel|cc|bday|sex|street-address|address-line\d)\b"
)
_MAIL_ADDRESS = re.compile(r"\w+@\w+\.\w+")
_REFUSED_KINDS = {
    "password": "password: it asks for one",
    "file": "upload: it sends a file",
    "email": "personal-data: it asks for an e-mail address",
    "tel": "personal-data: it asks for a telephone number",
    "textarea": "not-a-search: it takes a long text",
}
_SUBMITS = ("submit", "image")
_BUTTONS = (*_SUBMITS, "button", "reset")
_CHOICES = ("select", "radio", "checkbox")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s\d!-/:-@\[-`{-~]+")
_SPACED_OUT = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")  # as 查 询 on a button
_SORT_ORDER = re.compile(r"\b(?:order(?:ed)? by|sort(?:ing)? order)\b", re.IGNORECASE)
_ICONS = {ord("🗑"): " delete ", ord("🛒"): " cart "}
_FIRST_UNSPACED = "\u0e00"  # Thai; the scripts of East Asia come after it


class _Signs(NamedTuple):
    """How plainly a form says that it searches."""

    path: str
    last_step: str  # of the path, with the query
    pressed: str
    button_searches: bool
    declares: bool  # by a button or the end of its address, or it has a search box and no other
    searches: bool  # by any of its names
    narrows: bool  # a menu sorts, or starts from "all"

    @classmethod
    def of(cls, form: Outline) -> "_Signs":
        address = urlsplit(form.target or "")
        steps = [step for step in address.path.split("/") if any(map(str.isalpha, step))] or [""]
        path, last_step = (unquote_plus(f"{part} {address.query}") for part in (address.path, steps[-1]))
        submits = [field.label for field in form.controls if field.kind in _SUBMITS]
        pressed = submits[0] if submits else ""
        fields = [field for field in form.controls if field.kind not in _CHOICES]
        names = [f"{field.kind} {field.names}" for field in fields]
        boxes = [f"{field.kind} {field.names}" for field in fields if field.kind in ("text", "search")]
        is_plain = not any(map(str.isalpha, pressed)) or _find(f"{_NEUTRAL} apply", [pressed], whole=True)
        button_searches = bool(_find(_SEARCHES, [pressed]) or _find(_SHOWS, [_first_word(pressed)]))
        declares = button_searches or bool(
            _find(_SEARCHES, [*submits, last_step])
            or (is_plain and len(boxes) == 1 and _find(_SEARCHES, boxes))
        )
        searches = declares or bool(
            _find(_SEARCHES, [path, form.names, *names]) or (not boxes and _find(_SHOWS, [last_step]))
        )
        menus = [text for f in form.controls if f.kind in _CHOICES for text in (f.names, *f.values[:1])]
        return cls(path, last_step, pressed, button_searches, declares, searches, bool(_find(_LISTS, menus)))


def exclusion_of(form: Outline) -> str | None:
    return next(_objections(form), None)


def _objections(form: Outline) -> Iterator[str]:
    yield from (_REFUSED_KINDS[field.kind] for field in form.controls if field.kind in _REFUSED_KINDS)
    if form.method in ("post", "dialog", "put", "patch", "delete"):
        yield f"not-get: its method is {form.method.upper()}"
    if form.target is None:
        yield "not-http: its action is no web address"
    signs = _Signs.of(form)
    for field in form.controls:
        if word := _personal_word(field, signs):
            yield f"personal-data: it asks for '{word}'"
    if word := _act_in(form, signs):
        yield f"acts: it says '{word}'"
    if not signs.searches and (doubt := _doubt(form, signs)):
        yield f"not-a-search: {doubt}"


def _doubt(form: Outline, signs: _Signs) -> str | None:
    """Of a form that nowhere says that it searches."""
    if signs.narrows:
        return None
    asked = [field for field in form.controls if field.kind not in (*_BUTTONS, "hidden")]
    groups = {(field.kind, field.names.partition(" ")[0]) for field in asked}
    if [kind for kind, _ in groups] == ["radio"] and _plain(signs.pressed) not in ("", "go"):
        return "it asks one question, as a poll does"
    only_menus = all(field.kind in _CHOICES for field in asked)
    is_harmless = (
        not any(map(str.isalpha, signs.pressed))
        or _find(_NEUTRAL, [signs.pressed], whole=True)
        or (only_menus and _find(_FETCHES, [_first_word(signs.pressed)]))
        or (only_menus and len(asked) > 1 and _find("apply", [signs.pressed], whole=True))
    )
    return None if is_harmless else f"nothing shows that '{signs.pressed[:40]}' only searches"


def _personal_word(field: Control, signs: _Signs) -> str | None:
    """A menu can offer telephones, and a search box can suggest them, without asking for one."""
    if field.kind in _BUTTONS or (field.kind == "hidden" and signs.declares):
        return None
    if stated := _PERSONAL_AUTOFILL.search(field.autocomplete.lower()):
        return stated[0]
    if field.kind in _CHOICES:
        return _find("birth* dob", [field.names])
    if field.kind == "hidden":
        return _find(f"{_PERSONAL} {_FULL_NAMES}", [field.names])
    said = " ".join([field.label, *field.values])  # a box's first value may be its prompt
    if field.kind == "text" and (address := _MAIL_ADDRESS.search(said)):
        return address[0]
    texts = [field.names] if field.kind == "search" or _find(_SEARCHES, [said]) else [field.names, said]
    word = _find(_PERSONAL, texts)
    if word or _find(_SOUGHT, texts):
        return word
    may_be_sought = signs.searches or field.kind != "text"
    return _find(_FULL_NAMES, texts) or _find(_PERSONAL_OR_SOUGHT, [] if may_be_sought else texts)


def _act_in(form: Outline, signs: _Signs) -> str | None:
    about = [form.names, form.captions]
    before = [] if signs.searches else form.before
    # A search may stand in a site's section for orders.
    commands, offers, hidden = [signs.last_step if signs.button_searches else signs.path], [], []
    deeds: list[str] = []
    for field in form.controls:
        if field.kind in _SUBMITS or (field.kind == "button" and not signs.declares):
            deeds += [field.label, *field.values, "" if signs.declares else field.names]
        elif field.kind in ("hidden", *_CHOICES):
            is_command = any(_find(_COMMANDS, [name], whole=True) for name in field.names.split())
            if is_command and (field.kind == "hidden" or not signs.button_searches):
                commands += [field.label, *field.values]
            offers += [field.label, *field.values]
            hidden += [field.names, *field.values] * (field.kind == "hidden")
    names = [field.names for field in form.controls]
    labels = [field.label for field in form.controls if field.kind != "radio"]
    deeds += commands
    prose = [] if signs.searches else about + before[: not signs.narrows]
    return (
        _find(_ACTS, [signs.path, *about, *before, *deeds, *names, *labels])
        or _find(_RUN_TOGETHER, commands)
        or _find(_VERBS, deeds + [_SORT_ORDER.sub("", text) for text in prose])
        or _find(_SENDS, [] if signs.declares else deeds + prose)
        or _find(_SENDS, [text for text in deeds if " " in _plain(text)])  # as "Send me results"
        or _find(_VERBS_OR_NOUNS, [] if signs.declares else deeds)
        or _find(_INVITES, [] if signs.searches else about + before)
        or _find(_TIDIES, [_first_word(signs.pressed)])
        or _find("remove cancel", [] if signs.declares else map(_first_word, labels))
        or _find(f"{_ACTS} {_VERBS}", [] if signs.declares else _without_order(hidden), whole=True)
        or _find("post put patch", [*commands[1:], signs.pressed], whole=True)
        or _find(f"{_DESTROYS} subscribe", offers)
        or _find("qty quantity", names)
    )


def _without_order(texts: list[str]) -> list[str]:
    """A hidden `order` sorts."""
    return [text for text in texts if "order" not in text.lower()]


def _first_word(text: str) -> str:
    return _plain(text).partition(" ")[0]


def _find(words: str, texts: Iterable[str], *, whole: bool = False) -> str | None:
    found = next(filter(None, map(_finder(words, whole), map(_plain, texts))), None)
    return found[0] if found else None


def _plain(text: str) -> str:
    text = _SPACED_OUT.sub("", unicodedata.normalize("NFKC", text)).translate(_ICONS)
    return _BETWEEN_WORDS.sub(" ", text).strip().lower()


@cache
def _finder(words: str, whole: bool) -> Callable[[str], re.Match[str] | None]:
    spaced = [
        word.replace("_", " ?").replace("*", r"\w{0,30}") for word in words.split() if word < _FIRST_UNSPACED
    ]
    unspaced = [word for word in words.split() if word >= _FIRST_UNSPACED]
    pattern = re.compile("|".join([rf"(?<!\w)(?:{'|'.join(spaced)})(?!\w)", *unspaced]))
    return pattern.fullmatch if whole else pattern.search
