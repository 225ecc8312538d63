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
    heading: str  # what stands before it, and may be about something else
    controls: list[Control]


# In these lists an underscore stands for a space or none, and a star for any ending. Words of spaced scripts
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
    buy purchase pay payment checkout check_out reserve send save add remove cancel confirm create edit
    join enrol enroll bid transfer invite approve accept reject publish comment reply
    feedback claim redeem renew borrow withdraw rm trash restart reboot shutdown enable
    disable activate subscription* order bestellen kaufen buchen senden absenden speichern entfernen
    bezahlen reservieren commander acheter réserver envoyer enregistrer payer ajouter comprar pedir pedido
    reservar enviar guardar pagar añadir adicionar salvar acquista compra ordina prenota invia salva kopen
    verzenden opslaan kup zamów wyślij zapisz satın sipariş gönder sil beli pesan kirim mua đặt_hàng gửi
    купить заказать оформить оплатить отправить сохранить добавить забронировать شراء اطلب إرسال खरीदें
    भेजें 购买 購買 订购 訂購 订单 訂單 预订 預訂 预约 預約 支付 付款 结算 結帳 发送 發送 发表 發表 保存
    添加 加入 注册 註冊 报名 報名 取消 移除 留言 申请 申請 退出 購入 注文 予約 送信 登録 申し込 구매 주문
    예약 결제 저장 가입 신청
"""
# These count unless the button says that it searches, as in "Find a book".
_VERBS_OR_NOUNS = (
    "book booking post report rate register update request set reset del contact hold drop follow like"
)
_PERSONAL = """
    pass_word passwd pwd pass pin otp captcha e_mail* mail phone* telephone tel mobile user_name user_id
    first_name last_name full_name sur_name given_name family_name your_name fname lname your_address
    street_address home_address billing shipping_address birth_day birth_date date_of_birth dob ssn
    social_security passport national_id credit_card card_number card_no cc_num* cvv cvc iban
    account_number passwort kennwort telefon* vorname nachname geburtsdatum mot_de_passe courriel
    téléphone prénom naissance contraseña correo teléfono apellido* nacimiento dni senha telefone
    sobrenome cpf cognome codice_fiscale wachtwoord telefoon* hasło nazwisko şifre e_posta kata_sandi
    mật_khẩu điện_thoại пароль телефон* почта фамилия паспорт* كلمة_المرور البريد الهاتف पासवर्ड ईमेल 密码
    密碼 邮箱 郵箱 电子邮件 電子郵件 手机号 手機號 电话 電話 姓名 身份证 身分證 护照 護照 银行卡 信用卡
    卡号 验证码 驗證碼 用户名 帳號 账号 收货 出生日期 パスワード メール 氏名 お名前 住所 生年月日 비밀번호
    이메일 전화번호 휴대폰 주민등록
"""
# These count unless something shows that the form searches: a name may be an author's.
_PERSONAL_OR_SOUGHT = """
    name address street zip post_code postal age gender message comment amount coupon promo code nom
    nombre nome adresse dirección indirizzo имя адрес 名字 地址 名前 이름 주소
"""
_SEARCHES = """
    search* find* filter* query q keyword* kw look_up browse results show list view display explore such*
    finden filtern anzeigen recherche* chercher trouver filtrer afficher busca* búsqueda filtrar pesquis*
    procurar consultar cerca ricerca trova zoek* szukaj wyszukaj sök søk søg hae hledat ara cari tìm*
    поиск найти искать показать пошук بحث ابحث खोज* 搜 查询 查詢 查找 检索 檢索 筛选 篩選 検索 探す 絞り込
    검색 조회 찾기 ค้นหา
"""
_NEUTRAL = "go ok submit los valider ir vai 提交 确定 確定"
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
_CHOICES = ("select", "radio", "checkbox")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s\d!-/:-@\[-`{-~]+")
_FIRST_UNSPACED = "\u0e00"  # Thai; the scripts of East Asia come after it


def exclusion_of(form: Outline) -> str | None:
    return next(_objections(form), None)


def _objections(form: Outline) -> Iterator[str]:
    yield from (_REFUSED_KINDS[field.kind] for field in form.controls if field.kind in _REFUSED_KINDS)
    if form.method in ("post", "dialog", "put", "patch", "delete"):
        yield f"not-get: its method is {form.method.upper()}"
    if form.target is None:
        yield "not-http: its action is no web address"
    for field in form.controls:
        if word := _personal_word(field):
            yield f"personal-data: it asks for '{word}'"
    address = urlsplit(form.target or "")
    path = unquote_plus(f"{address.path} {address.query}")
    pressed = next((field.label for field in form.controls if field.kind in _SUBMITS), "")
    fields = [f"{field.kind} {field.names}" for field in form.controls if field.kind not in _CHOICES]
    searches = bool(_find(_SEARCHES, [pressed, path, form.names, *fields]))
    if word := _act_in(form, path, searches=searches):
        yield f"acts: it says '{word}'"
    if searches:
        return
    boxes = [text for field in form.controls if field.kind == "text" for text in (field.names, field.label)]
    if word := _find(_PERSONAL_OR_SOUGHT, boxes):
        yield f"personal-data: it asks for '{word}'"
    menus = [
        text for field in form.controls if field.kind in _CHOICES for text in (field.names, *field.values[:1])
    ]
    if any(map(str.isalpha, pressed)) and not (
        _find(_NEUTRAL, [pressed], whole=True) or _find(_LISTS, menus)
    ):
        yield f"not-a-search: nothing shows that '{pressed[:40]}' only searches"


def _personal_word(field: Control) -> str | None:
    """A menu can offer telephones, and a search box can suggest them, without asking for one."""
    if field.kind in (*_SUBMITS, "button", "reset"):
        return None
    if stated := _PERSONAL_AUTOFILL.search(field.autocomplete.lower()):
        return stated[0]
    if field.kind == "text" and (address := _MAIL_ADDRESS.search(field.label)):
        return address[0]
    if field.kind in _CHOICES:
        return _find("birth* dob", [field.names])
    is_prompt = field.kind == "search" or _find(_SEARCHES, [field.label])
    return _find(
        _PERSONAL, [field.names] if is_prompt or field.kind == "hidden" else [field.names, field.label]
    )


def _act_in(form: Outline, path: str, *, searches: bool) -> str | None:
    about, deeds = [form.names, form.captions, "" if searches else form.heading], [path]
    offers: list[str] = []
    submits = [field.label for field in form.controls if field.kind in _SUBMITS]
    says_search = _find(_SEARCHES, [*submits, path.rpartition("/")[2]])
    for field in form.controls:
        if field.kind in _SUBMITS or (field.kind == "button" and not says_search):
            deeds += [field.label, field.names, *field.values]
        elif field.kind in ("hidden", *_CHOICES):
            is_command = any(_find(_COMMANDS, [name], whole=True) for name in field.names.split())
            (deeds if is_command else offers).extend([field.label, *field.values])
    names = [field.names for field in form.controls]
    labels = [field.label for field in form.controls if field.kind != "radio"]
    return (
        _find(_ACTS, [*about, *deeds, *names, *labels])
        or _find(_VERBS, deeds if searches else deeds + about)
        or _find(_VERBS_OR_NOUNS, [] if says_search else deeds)
        or _find("post put patch", deeds, whole=True)
        or _find(_DESTROYS, offers)
        or _find("qty quantity", names)
    )


def _find(words: str, texts: Iterable[str], *, whole: bool = False) -> str | None:
    found = next(filter(None, map(_finder(words, whole), map(_plain, texts))), None)
    return found[0] if found else None


def _plain(text: str) -> str:
    return _BETWEEN_WORDS.sub(" ", unicodedata.normalize("NFKC", text)).strip().lower()


@cache
def _finder(words: str, whole: bool) -> Callable[[str], re.Match[str] | None]:
    spaced = [
        word.replace("_", " ?").replace("*", r"\w*") for word in words.split() if word < _FIRST_UNSPACED
    ]
    unspaced = [word for word in words.split() if word >= _FIRST_UNSPACED]
    pattern = re.compile("|".join([rf"(?<!\w)(?:{'|'.join(spaced)})(?!\w)", *unspaced]))
    return pattern.fullmatch if whole else pattern.search
