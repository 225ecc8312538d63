"""Made-up local news in four languages. A sentence takes one phrase from each column of its language."""

from dataclasses import dataclass
from random import Random

_SENTENCES_A_PARAGRAPH = 4


@dataclass(frozen=True, slots=True)
class Language:
    """`sentence` and `headline` are formats whose fields are numbers of columns."""

    code: str
    sentence: str
    headline: str
    space: str
    columns: tuple[list[str], ...]


def headline(language: Language, number: int) -> str:
    """The headline that a large random number stands for. It is cheap, as every link shows one."""
    phrases = []
    for column in language.columns:
        number, choice = divmod(number, len(column))
        phrases.append(column[choice])
    return language.headline.format(*phrases).capitalize()


def paragraphs(language: Language, random: Random) -> list[str]:
    count = random.randint(5, 9) * _SENTENCES_A_PARAGRAPH
    rows = zip(*(random.choices(column, k=count) for column in language.columns), strict=True)
    sentences = [language.sentence.format(*row).capitalize() for row in rows]
    return [
        language.space.join(sentences[start : start + _SENTENCES_A_PARAGRAPH])
        for start in range(0, count, _SENTENCES_A_PARAGRAPH)
    ]


def _columns(*columns: str) -> tuple[list[str], ...]:
    return tuple(column.split("|") for column in columns)


ENGLISH = Language(
    "en",
    sentence="{0}, {1} {2} the {3} {4} {5} the {6}.",
    headline="{1} {2} {3} {4} {5} the {6}",
    space=" ",
    columns=_columns(
        "last week|at dawn|this spring|after lunch|by nightfall|yesterday|in autumn|meanwhile|at last|"
        "before sunrise|once again|overnight|years ago|despite rain|soon afterwards|at noon",
        "volunteers|engineers|students|farmers|surveyors|neighbours|sailors|gardeners|historians|rangers|"
        "carpenters|librarians|divers|beekeepers|cyclists|inspectors|painters|geologists|bakers|teachers",
        "restored|measured|painted|discovered|inspected|photographed|rebuilt|mapped|cleaned|reopened|"
        "sketched|repaired|visited|studied|praised|fenced|widened|sheltered|insured|described",
        "old|narrow|wooden|forgotten|flooded|northern|quiet|crooked|famous|tiny|rusty|painted|abandoned|"
        "sunlit|temporary|mossy|tall|busy|weathered|new",
        "footbridge|lighthouse|windmill|greenhouse|clock tower|boathouse|fountain|observatory|granary|"
        "staircase|pier|bandstand|workshop|aqueduct|signal box|barn|sundial|tunnel|kiln|ferry",
        "near|behind|beside|above|below|beyond|opposite|outside",
        "harbour|market|orchard|station|meadow|quarry|canal|library|dunes|reservoir|school|marsh|vineyard|"
        "town hall|forest|island|cliffs|museum|river|square",
    ),
)

CHINESE = Language(
    "zh",
    sentence="{0}，{1}在{2}{3}{4}了{5}的{6}。",
    headline="{1}在{2}{4}{5}的{6}",
    space="",
    columns=_columns(
        "上周|清晨|今年春天|午后|昨天|傍晚|去年秋天|最近|周末|雨后|月初|入冬前",
        "志愿者|工程师|学生们|农民|居民|水手|园丁|木匠|教师|画家|护林员|测量员",
        "港口|市场|果园|车站|草地|运河|图书馆|水库|学校|森林|广场|博物馆",
        "附近|后面|旁边|东侧|对面|北边|西侧|南边",
        "修复|测量|粉刷|发现|检查|拍摄|重建|清理|参观|研究|加固|描绘",
        "古老|狭窄|安静|著名|破旧|高大|崭新|小巧|漂亮|结实|废弃|简朴",
        "木桥|灯塔|风车|温室|钟楼|船坞|喷泉|粮仓|码头|作坊|隧道|凉亭",
    ),
)

JAPANESE = Language(
    "ja",
    sentence="{0}、{1}が{2}の{3}で{4}{5}を{6}した。",
    headline="{1}が{2}の{4}{5}を{6}",
    space="",
    columns=_columns(
        "先週|早朝|今春|午後|昨日|夕方|昨年|最近|週末|昨夜|先月|今朝",
        "住民|技師|学生|農家|船員|庭師|大工|教師|画家|職人|司書|漁師",
        "港|市場|果樹園|駅|牧場|運河|図書館|湖|学校|公園|広場|博物館",
        "近く|裏|そば|東|前|北|西|南",
        "古い|狭い|静かな|有名な|小さな|高い|新しい|白い|美しい|丈夫な|赤い|珍しい",
        "橋|灯台|風車|温室|時計台|小屋|噴水|倉庫|桟橋|工房|階段|水門",
        "修理|測量|塗装|発見|点検|撮影|再建|掃除|見学|調査|補強|公開",
    ),
)

RUSSIAN = Language(
    "ru",
    sentence="{0} {1} {2} {3} {4} {5} {6}.",
    headline="{1} {2} {3} {4} {5} {6}",
    space=" ",
    columns=_columns(
        "вчера|на рассвете|весной|после обеда|вечером|осенью|недавно|в субботу|наконец|зимой|утром|летом",
        "волонтёры|инженеры|студенты|фермеры|соседи|моряки|садовники|плотники|учителя|художники|геологи",
        "восстановили|измерили|покрасили|обнаружили|осмотрели|перестроили|очистили|изучили|укрепили|открыли",
        "старый|узкий|деревянный|забытый|тихий|знаменитый|высокий|новый|каменный|маленький|заброшенный",
        "мост|маяк|фонтан|амбар|причал|тоннель|павильон|колодец|склад|шлюз|навес|сарай",
        "возле|около|напротив|позади|вблизи|недалеко от",
        "гавани|рынка|сада|вокзала|канала|библиотеки|озера|школы|леса|площади|музея|реки",
    ),
)
