"""The wording of what changes on a page by itself: counters, clocks and advertisements.

The same words can state a fact ("It drew 300 comments."), so they count only in a label, not in a sentence.
"""

import re

_NUMBER = r"(?<![\d.,])\d(?:[\d.,]|\s(?=\d{3}\b)){0,15}\s?(?:[km]\b|[万萬千亿만천]|тыс\.?|mil\b)?\+?"
_COUNTED = r"""(?:
    (?:page\s?)?views?|comments?|repl(?:y|ies)|reads|readers?|likes?|shares|hits|clicks|visits|visitors?
    |downloads?|reactions?|upvotes?|followers?|(?:users?\s|guests?\s)?online
    |aufrufe?|kommentare?|besucher|zugriffe|klicks|vues?|commentaires?|lectures|visites|visiteurs|partages
    |visitas|vistas|lecturas|visualiza(?:ciones|ções)|coment[aá]rios?|visualizzazioni|comment[io]|visite
    |weergaven|reacties?|wyświetle\w+|komentar\w*|görüntülen?me|yorum|dilihat|lượt\sxem|bình\sluận
    |просмотр\w*|комментари\w+|перегляд\w*|коментар\w*|(?:ال)?مشاهد\w+|(?:ال)?تعليق\w*
)"""
_COUNTED_UNSPACED = """(?:
    阅读|閱讀|浏览|瀏覽|点击|點擊|點閱|访问|訪問|评论|評論|留言|回复|点赞|分享|收藏|转发|播放|人气|查看|在线|跟帖
    |閲覧|コメント|アクセス|いいね|ビュー|조회|댓글|추천
)"""
_UNIT = r"""(?:
    (?:sec|sek|seg|min|hour|hr|day|week|month|year|stund|std|tag|woch|monat|jahr|heure|jour|semaine|mois|an
    |hora|d[ií]a|seman|mes|mês|año|or[ae]|giorn|settiman|uur|dag|godz|dni|saniye|dakika|saat|gün|menit|jam|hari
    |giây|phút|giờ|ngày|секунд|мин|хвилин|час|годин|дн|день|недел|месяц|год|лет|ثاني|دقيق|دقائق|ساع|يوم|أيام
    )\w{0,5}\.?|[smhdw]
)"""
_HOW_MANY = r"(?:\d{1,3}\s?|(?:an?|one|a\sfew|eine[rm]|une?|un[ao]|uma?|quelques)\s)"
_SPAN = rf"(?:{_HOW_MANY}{_UNIT}\b[\s,.]{{0,2}}){{1,3}}"
_VOLATILE = re.compile(
    rf"""
    (?:about\s|over\s|less\sthan\s)?{_SPAN}(?:ago|fa|atrás|geleden|temu|önce|(?:yang\s)?lalu|trước|назад|тому)\b
    |\b(?:vor|il\sy\sa|hace|há|منذ|قبل)\s{_SPAN}
    |(?:\d{{1,3}}|[半一两几])\s?[个個ヶか]?(?:秒钟?|分[钟鐘]?|小[时時]|時間|[天日周週月年초분일주]|시간|개월)\s?[前전]
    |(?:\b(?:just\snow|moments\sago|yesterday|today(?=,?\s(?:at\s)?\d\d?:)|gerade\seben|gestern|à\sl.instant
        |только\sчто|вчера)\b|刚刚|剛剛|昨天|前天|今天(?=\s?\d\d?:)|たった今|방금\s전)(?:,?\s?(?:at\s)?\d\d?:\d\d)?
    |(?:{_NUMBER}|\bno\s)\s?{_COUNTED}\b(?![:(]|\s(?:from|on|of|about|in|to|per|were|was|are|ha[sdv]e?)\b)
    |\b{_COUNTED}(?:\scount|\stoday|\sso\sfar)?\s?[:：(（\#]?\s?{_NUMBER}\)?
    |\b(?:(?:hit|visit(?:or)?|view)\s(?:counter|count|number)|counter(?=:)):?\s{_NUMBER}
    |{_COUNTED_UNSPACED}(?:[量数數수]|[次人][数數])?\s?[:：(（]?\s?{_NUMBER}[次条條人回件회]?[)）]?
    |{_NUMBER}\s?(?:[次条條人个回件]|人次)?[已の]?{_COUNTED_UNSPACED}(?![量数數次]{{0,2}}\s?[:：(（])|暂无评论
    |[👁💬👍❤♥]\ufe0f?\s?{_NUMBER}|\b1[6-9]\d{{8}}\.\d+
    |(?<![\d:])(?:\d\d?:\d\d:\d\d\s?[ap]m\b|\d\d:\d\d:\d\d(?:\.\d+)?)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# These speak of the page itself, and so are counters even as whole sentences.
_OF_THE_PAGE = re.compile(
    rf"""
    (?:^|\b(?:this\s\w+|article|page|post|story)\s(?:has\sbeen|was)\s)(?:viewed|read|seen|visited|accessed|shared)
        :?\s(?:{_NUMBER}\s?times?|by\s{_NUMBER}(?=\s?(?:people|users|readers)))
    |\bthis\s(?:article|page|post|story)\shas\s(?:had\s)?(?:{_NUMBER}\s?{_COUNTED}\b(?:,?\s(?:and\s)?)?){{1,3}}
    |\byou\sare\s(?:our\s|the\s)?(?:visitor\s(?:number\s|no\.\s?|\#)?)?{_NUMBER}
    |{_NUMBER}\s?(?:people|users|readers|others)\s(?:are\s|have\s)?(?:currently\s)?
        (?:(?:read|view|like)(?:ing|e?d)?\sthis|online)
    |\b(?:generated|rendered|served|loaded)\sin\s{_NUMBER}\s?(?:ms|s|sec\w*)\b
    |^(?:page\s)?(?:served|loaded|fetched|generated|rendered)\s(?:at|on)\s
        (?:.{{0,30}}\d\d:\d\d:\d\d|\d{{10}})[\d.]*
    |本[文页頁站]已?被?{_COUNTED_UNSPACED}了?\s?{_NUMBER}|[您你]是本?站?的?第\s?{_NUMBER}
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What follows these in a label is the time of the page, and not a time that it tells of.
_STAMP = re.compile(
    r"""
    \b(?:updated?|modified|generated|rendered|retrieved|refreshed|printed|(?:current|local|server)\s(?:time|date)
        |time\s(?:now|is\snow)|it\sis\snow|^the\stime\sis|today\sis|today's\sdate|(?:now|today)(?=:)
        |aktualisiert|stand(?=:)|mise?\sà\sjour|a[ck]?tualizad[oa]|aggiornato|bijgewerkt|обновлено|сейчас)\b
    |更新|(?:当前|當前|现在|現在|北京|系统|服务器)(?:时间|時間|時刻)|今天是|生成(?:于|时间)|업데이트|현재\s?시[간각]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAMES = r"""
    jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?
    |nov(?:ember)?|dec(?:ember)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?
    |[ap]m|gmt|utc|[ecmp][sd]t|ces?t
"""
_DATE_PART = re.compile(
    rf"\d+(?:st|nd|rd|th)?|(?<![a-z])(?:{_NAMES})\b|(?:星期|周|週)[一二三四五六日天]|[月火水木金土日]曜日?|[上下]午"
    r"|(?<=\d)[年月日时時分秒년월일TZ]",
    re.VERBOSE | re.IGNORECASE,
)
_BYLINE = re.compile(r"\W*(?:(?:posted|published|written|submitted|by)\b|发[布表]于)", re.IGNORECASE)
_ADVERTISEMENT = r"""
    ads?|advert(?:isement|ising|orial)?|sponsor(?:ed)?(?:\s(?:content|links?|post|message))?|promot(?:ed|ion)
    |paid\s(?:content|post)|partner\scontent|anzeige|werbung|publicité|publicidade?|anuncio|patrocinado
    |pubblicità|advertentie|reklama?|iklan|quảng\scáo|реклама|إعلان|广告|廣告|推广|赞助|広告|pr|광고
"""
_ELSEWHERE = r"""
    related(?:\s\w+)?|read\s(?:more|also|next)|also\sread|recommended(?:\sfor\syou)?|trending|most\s(?:read|popular)
    |you\s(?:may|might)\s(?:also\s)?like|lesen\ssie\sauch|(?:à\s)?lire\saussi|lee\stambién|читайте\sтакже
    |相[关關](?:阅读|閱讀|文章|新闻|推荐)|推荐阅读|延伸阅读|猜你喜欢|関連記事|관련\s?기사
"""
_LEAD_IN = re.compile(
    rf"\W{{0,3}}(?:(?P<ad>{_ADVERTISEMENT})|{_ELSEWHERE})(?:\s?\#?\d+)?(?:(?P<alone>\W*$)|\s?[:：|\]】)）]|\s[-–—·]\s)",
    re.VERBOSE | re.IGNORECASE,
)
_SPONSORED = re.compile(
    r"^(?:sponsored|brought\sto\syou)\sby\b|[(\[（【](?:ad|sponsored|advertisement|广告)[)\]）】]$",
    re.IGNORECASE,
)

_BREAK = re.compile(r"(?<=[.!?])\s(?=[^\W\d_a-zа-я])|(?<=[。！？])|\s?[|｜·•]\s?")
_FULL_STOP = re.compile(r"(?<![ap]\.m)[.!?。！？।][\"'”’)）]?$")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]+")
_TIME = re.compile(r"\d:\d\d")
_YEAR = re.compile(r"20\d\d")
_THIS_PAGE = re.compile(r"\b(?:page|last)\b|本页", re.IGNORECASE)
_LONGEST_LABEL = 200  # characters
_FEW_WORDS = 5


def is_advertisement(line: str) -> bool:
    """Whether a line calls itself one."""
    lead_in = _LEAD_IN.match(line)
    return bool((lead_in and lead_in["ad"]) or _SPONSORED.search(line))


def points_elsewhere(line: str) -> bool:
    return bool(_LEAD_IN.match(line))


def heads_insert(line: str) -> bool:
    """Whether a line is no more than the heading of an advertisement or of other pages' titles."""
    return bool((lead_in := _LEAD_IN.match(line)) and lead_in["alone"] is not None)


def is_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and not _FULL_STOP.search(text)


def without_dates(text: str) -> str:
    return _DATE_PART.sub("", text)


def steady(line: str) -> str:
    """A line without its counters and clocks."""
    return " ".join(filter(_has_letters_or_digits, map(_steady_piece, _BREAK.split(line))))


def _has_letters_or_digits(text: str) -> bool:
    return any(map(str.isalnum, text))


def _steady_piece(piece: str) -> str:
    if len(piece) > _LONGEST_LABEL:
        return piece
    piece = _OF_THE_PAGE.sub("", piece)
    rest = _VOLATILE.sub("", piece)
    if (stamp := _STAMP.search(rest)) and _is_stamp(piece, rest[: stamp.start()], rest[stamp.end() :]):
        return rest[: stamp.end()] + " ".join(_WORD.findall(without_dates(rest[stamp.end() :])))
    if rest != piece and _TIME.search(piece) and not _words(without_dates(rest)):
        return ""  # a clock's date moves on with it
    is_short = _words(rest) <= (_FEW_WORDS if _BYLINE.match(rest) else 1)
    return rest if is_short or is_label(piece) else piece


def _is_stamp(piece: str, before: str, after: str) -> bool:
    is_about_page = is_label(piece) or not _words(before) or bool(_THIS_PAGE.search(before))
    allowed = 3 if _TIME.search(piece) or _YEAR.search(after) else 0
    return is_about_page and _words(before) <= _FEW_WORDS and _words(without_dates(after)) <= allowed


def _words(text: str) -> int:
    return len(_WORD.findall(text))
