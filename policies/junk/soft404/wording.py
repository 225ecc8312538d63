"""How error pages put it in some common languages. Wording adds to other evidence; none is needed."""

import re
from collections.abc import Callable

_GONE = r"_(?:(?:has|been|was|is)_)*(?:removed|deleted|withdrawn|taken_down|expired|unavailable)"
_THINGS = "page article post content story item product listing video entry"
_MISSING = (
    "".join(rf"{thing}(?<!\w{thing}){_GONE} | " for thing in _THINGS.split())
    + r"""
    404(?<!\w404)\b | not_found | no_longer_(?:available|exists?|here) | no_such_(?:page|article|item|product)
    | does(?:_not|n.t)_exist | c(?:ould_not|ouldn.t|annot|an.t)_(?:be_found|find)
    | nicht_gefunden | nicht_mehr_verfügbar | existiert_nicht | wurde_(?:entfernt|gelöscht)
    | introuvable | non_trouvée? | n.existe_(?:pas|plus) | n.est_plus_disponible | a_été_supprimé
    | no_encontrad | ya_no_está_disponible | ha_sido_eliminad | não_encontrad | foi_removid
    | non_trovat | è_stat[ao]_rimoss | niet_gevonden | is_verwijderd | hittades_inte
    | nie_znaleziono | została?_usunięt | nenalezena | bulunamad[ıi] | tidak_ditemukan | không_tìm_thấy
    | не_найден | не_знайден | ст(?:раница|атья)_(?:была_)?удалена | материал_(?:был_)?удал[её]н
    | غير_موجود
    | 不存在 | 找不到 | 未找到 | 已被?[删刪]除 | 見つかりません
    | 削除され | お探しのページ | 찾을_수_없 | 삭제되었
"""
)
_SIGN_IN = r"""
    \b(?:sign|log)_?in_(?:to|required) | (?:please|must|need_to)_(?:sign|log)_?in
    | melden_sie_sich | bitte_anmelden | connectez-vous | veuillez_vous_connecter | inici[ae]_sesión
    | faça_login | accedi_per | zaloguj_się | войдите | [请請]先?登[录錄入] | ログインして | 로그인이_필요
"""
_PASSING = r"""
    maintenance | temporar(?:il)?y_(?:un|down|offline) | be_(?:right_)?back | try_again_(?:later|in)
    | wartung | mantenimiento | manutenzione | manutenção | onderhoud | технические_работы
    | 维护 | 維護 | メンテナンス | 점검
"""


def _finder(phrases: str) -> Callable[[str], bool]:
    """An underscore stands for a space. It is quick where each phrase starts with a lower-case letter."""
    search = re.compile(phrases.replace("_", "[ ]"), re.VERBOSE).search
    return lambda text: search(text.lower()) is not None


says_missing, says_sign_in, says_back_soon = map(_finder, (_MISSING, _SIGN_IN, _PASSING))
