"""The words by which forms and links say what they do, in some twenty languages."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

# In these lists an underscore stands for a space or none, and a star for any letters. Words of spaced scripts
# match whole.
DESTROYS = """
    delete destroy erase purge unsubscribe unsub deactivate löschen loeschen abbestellen supprimer
    désabonner eliminar borrar excluir apagar elimina verwijderen usuń hapus xóa удалить отписаться حذف
    हटाएं 删除 刪除 退订 退訂 注销 削除 退会 삭제 탈퇴
"""
LOGS_OUT = """
    log_out log_off sign_out abmelden sign_off log_me_out end_session ausloggen déconnexion deconnexion
    se_déconnecter déconnecter cerrar_sesión cerrar_sesion salir desconectar sair terminar_sessão esci
    disconnetti uitloggen afmelden wyloguj wyloguj_się logga_ut logg_ut log_ud kirjaudu_ulos odhlásit
    çıkış çıkış_yap keluar đăng_xuất выйти выход вийти تسجيل_الخروج 退出登录 退出登錄 登出 ログアウト 로그아웃
"""
LOGS_IN = """
    log_in log_on sign_in anmelden einloggen connexion connecter iniciar_sesión accedi inloggen zaloguj
    giriş_yap đăng_nhập войти تسجيل_الدخول 登录 登錄 登入 登陆 ログイン 로그인
"""
DEEDS = """
    subscribe vote add_to_cart add_to_basket add_to_bag place_order order_now buy_now book_now abonnieren
    abstimmen abonner voter votez votar vota abonneren subskrybuj głosuj abone_ol подписаться голосовать
    проголосовать اشترك تصويت 订阅 訂閱 投票 下单 下單 購読 구독 투표
"""
# Wherever they stand. That is not so for all of LOGS_OUT: "Çıkış" is also a search's day of departure.
ACTS = f"""{DESTROYS} {LOGS_IN} {DEEDS} log_out log_off sign_out abmelden
    newsletter* sign_up poll donate upload cart basket apply_now warenkorb spenden registrieren abonnez
    inscrire panier suscrib* suscríb* registrarse carrito carrinho inscrever cadastrar iscriviti carrello
    winkelwagen koszyk* sepete berlangganan đăng_ký корзин* зарегистрироваться اشتراك 购物车 購物車 上传
    上傳 捐款 カート 장바구니
"""
REMOVES = "remove trash entfernen sil 移除"
ALTERS = """
    buy save add cancel confirm create edit join enrol enroll approve accept reject publish redeem renew
    withdraw rm restart reboot shutdown enable disable activate kaufen speichern acheter enregistrer
    ajouter comprar guardar añadir adicionar salvar acquista salva kopen opslaan kup zapisz купить
    сохранить добавить 购买 購買 保存 添加 取消 購入 구매 저장
"""
# On a button, in the action's path, or as a command. As a field's label, "Order" is harmless.
VERBS = f"""{REMOVES} {ALTERS}
    purchase pay payment checkout check_out reserve bid transfer invite comment reply feedback claim borrow
    subscription* order bestellen buchen bezahlen reservieren commander réserver payer pedir pedido reservar
    pagar compra ordina prenota zamów satın sipariş beli pesan mua đặt_hàng заказать оформить оплатить
    забронировать شراء اطلب खरीदें 订购 訂購 订单 訂單 预订 預訂 预约 預約 支付 付款 结算 結帳 发表 發表
    加入 注册 註冊 报名 報名 留言 申请 申請 退出 注文 予約 登録 申し込 주문 예약 결제 가입 신청
"""
# These count unless the form declares that it searches, as in "Find a book".
SENDS = """
    send senden absenden envoyer enviar invia verzenden wyślij gönder kirim gửi отправить إرسال भेजें 发送
    發送 送信
"""
VERBS_OR_NOUNS = """
    book booking post report rate register update request set reset del contact contact_us hold drop follow
    like orders votes voting polls survey auth session mailing_list notify
"""
RUN_TOGETHER = "*delete delete* remove* *subscribe* add_cart"  # in an address or a command
INVITES = "contact_us get_in_touch rate_this rate_our mailing_list 联系我们 聯絡我們"  # in a heading
TIDIES = "clear empty archive ban block mark"  # as the button's first word
PERSONAL = """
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
FULL_NAMES = "first_name last_name full_name sur_name given_name family_name fname lname 姓名 氏名"
# A box for one of these takes a name that is not the visitor's.
SOUGHT = "author* artist company_name composer title product species 作者 著者 书名 書名"
# These count unless something shows that the form searches.
PERSONAL_OR_SOUGHT = """
    name address street zip post_code postal age gender message comment amount coupon promo code nom user
    msg body 手机 手機 nombre nome adresse dirección indirizzo имя адрес 名字 地址 名前 이름 주소
"""
SEARCHES = """
    search* find* filter* query q keyword* kw look_up browse results explore refine such* finden filtern
    anzeigen recherche* chercher trouver filtrer afficher busca* búsqueda filtrar pesquis* procurar
    consultar cerca ricerca trova zoek* szukaj wyszukaj sök søk søg hae hledat ara cari tìm* поиск найти
    искать показать пошук بحث ابحث खोज* 搜 查询 查詢 查找 检索 檢索 筛选 篩選 検索 探す 絞り込 검색 조회
    찾기 ค้นหา
"""
# These say as much only where they open a button's words or end an address: "Clear list" does not search.
SHOWS = "show list view display see 查看 浏览 瀏覽"
FETCHES = "get check fetch look"
NEUTRAL = "go let_s_go ok submit los valider ir vai 提交 确定 確定"
LISTS = "sort* all any 全部 不限 排序"
COMMANDS = (
    "action bulk_action form_action act do cmd command op operation task mode method func function step"
)

_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s\d!-/:-@\[-`{-~]+")
_SPACED_OUT = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")  # as 查 询 on a button
_ICONS = {ord("🗑"): " delete ", ord("🛒"): " cart "}
FIRST_UNSPACED = "\u0e00"  # Thai; the scripts of East Asia come after it


def first_word(text: str) -> str:
    return plain(text).partition(" ")[0]


def find(words: str, texts: Iterable[str], *, whole: bool = False) -> str | None:
    found = next(filter(None, map(_finder(words, whole), map(plain, texts))), None)
    return found[0] if found else None


def plain(text: str) -> str:
    text = _SPACED_OUT.sub("", unicodedata.normalize("NFKC", text)).translate(_ICONS)
    return _BETWEEN_WORDS.sub(" ", text).strip().lower()


@cache
def _finder(words: str, whole: bool) -> Callable[[str], re.Match[str] | None]:
    spaced = [
        word.replace("_", " ?").replace("*", r"\w{0,30}") for word in words.split() if word < FIRST_UNSPACED
    ]
    unspaced = [word for word in words.split() if word >= FIRST_UNSPACED]
    pattern = re.compile("|".join([rf"(?<!\w)(?:{'|'.join(spaced)})(?!\w)", *unspaced]))
    return pattern.fullmatch if whole else pattern.search
