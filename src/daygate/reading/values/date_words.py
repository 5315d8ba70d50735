"""The words in dates and times, in several languages."""

import re
import unicodedata
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

# Western European, Nordic, Polish, Turkish and Russian names, without their accents.
_MONTHS = (
    "january januar janner janvier enero gennaio janeiro januari styczen stycznia ocak январь января",
    "february februar fevrier febrero febbraio fevereiro februari luty lutego subat февраль февраля",
    "march marz maerz mrz mars marzo marco maart mrt marts marzec marca март марта",
    "april avril abril aprile kwiecien kwietnia nisan апрель апреля",
    "may mai mayo maggio maio mei maj maja mayis маи мая",
    "june juni juin junio giugno junho czerwiec czerwca haziran июнь июня",
    "july juli juillet julio luglio julho lipiec lipca temmuz июль июля",
    "august aout agosto augustus augusti sierpien sierpnia agustos август августа",
    "september septembre septiembre settembre setembro wrzesien wrzesnia eylul сентябрь сентября",
    "october oktober octobre octubre ottobre outubro pazdziernika ekim октябрь октября",
    "november novembre noviembre novembro listopada kasim ноябрь ноября",
    "december dezember decembre diciembre dicembre dezembro desember grudzien grudnia aralik декабрь декабря",
)
_WEEKDAYS = (
    "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* mo di mi do fr sa so "
    "dienstag mittwoch donnerstag freitag samstag sonnabend sonntag "
    "lundi mardi mercredi jeudi vendredi samedi dimanche "
    "lunes martes miercoles jueves viernes sabado domingo "
    "lunedi martedi mercoledi giovedi venerdi sabato domenica "
    "(?:segunda|terca|quarta|quinta|sexta)(?:-feira)? "
    "(?:maan|dins|woens|donder|vrij|zater|zon|man|tirs|tis|ons|tors|fre|l[oø]r|s[oø]n)dag"
)
_WEEKDAY = rf"^(?:{_WEEKDAYS.replace(' ', '|')})\b[.,]*\s*"
_FILLERS = r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de|del|den|at)\b|(?<=\d{4}) ?(?:года|г|r)\.?$"
# Croatian, which puts a point after the day, has Polish names for other months.
_CROATIAN = r"\d\. ?li[ps]"
_TIMES = (
    (r"^((?:19|20)\d{6})(\d\d)(\d\d)$", r"\1 \2:\3"),
    (r"^(\d{4}-\d\d-\d\d)-(\d\d\.\d\d\.\d\d)", r"\1 \2"),  # DB2.
    (r"(:\d\d:\d\d):(\d{3} ?(?:[AP]M)?)$", r"\1.\2"),  # SQL Server.
    (r"(?i) (?:Uhr|uur|hrs?|h)\.?$", ""),
    (r" (\d\d?) ?h ?(\d\d)$", r" \1:\2"),
    (r" ?(\d\d?)[時时시] ?(\d\d?)[分분] ?(\d\d?)[秒초]$", r" \1:\2:\3"),
    (r" ?(\d\d?)[時时시] ?(\d\d?)[分분]$", r" \1:\2"),
    (r" ?(?:오전|上午|午前) ?(\d[\d:]+)$", r" \1 AM"),
    (r" ?(?:오후|下午|午後) ?(\d[\d:]+)$", r" \1 PM"),
    (r"(?i) (\d\d?) ?([ap]\.? ?m\.?)$", r" \1:00 \2"),
    (r",? (?:[-–]|à|às|um|om|alle|ore|a las?|kl\.?) +(\d\d?[:.]\d\d)", r" \1"),
)


@cache
def _month_numbers() -> dict[str, int]:
    """Each name and each start of one, unless it could be two months."""
    numbers: dict[str, int] = {}
    for number, names in enumerate(_MONTHS, 1):
        for start in {name[:length] for name in names.split() for length in range(3, len(name) + 1)}:
            numbers[start] = 0 if start in numbers else number
    return numbers


def month_number(name: str) -> int:
    """0 for a word that is not a month."""
    return _month_numbers().get(name, 0)


def plain_words(day: str) -> str:
    """In lower case, without accents, the weekday, or words such as "of"."""
    if not day.isascii():
        letters = (unicodedata.normalize("NFKD", c)[0] if c < "\u3000" or c > "\uff00" else c for c in day)
        day = "".join(letters).replace("ı", "i")
    day = day.lower()
    return "" if re.search(_CROATIAN, day) else re.sub(_FILLERS, "", re.sub(_WEEKDAY, "", day)).strip()


def with_plain_times(text: pa.Array) -> pa.Array:
    """14h05, 2 PM and 14時05分 as hours and minutes with a colon."""
    for pattern, plain in _TIMES:
        text = pc.replace_substring_regex(text, pattern, plain)
    return text
