"""The signs and names of currencies."""

import re
import unicodedata

# Without ALL, CUP, KGS and TOP, which are words and units too.
_CODES = (
    "AED AFN AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF "
    "CHF CLP CNH CNY COP CRC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD "
    "HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KHR KMF KRW KWD KYD KZT LAK LBP LKR LRD LSL "
    "LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP "
    "PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND "
    "TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG"
)
_NAMES = "RMB KR ZŁ KČ FR SFR LEI RS RP RM TL R KSH S/ РУБ Р ЛВ ГРН ДИН 円 元 원"
_KNOWN = frozenset(f"{_CODES} {_NAMES}".split())
_IN_THIS_CASE = ("Ft", "kn")  # Not feet or kilonewtons.
_SAME = {
    "EUR": "€",
    "GBP": "£",
    "USD": "$",
    "US$": "$",
    "INR": "₹",
    "円": "¥",
    "JPY": "¥",
    "원": "₩",
    "KRW": "₩",
}


def currency(word: str) -> str | None:
    """One spelling for each currency, or None if the word is not one."""
    word = unicodedata.normalize("NFKC", word).removesuffix(".")
    name = word.upper()
    is_sign = re.fullmatch(r"[A-Z]{0,3}\W", name) and unicodedata.category(name[-1]) == "Sc"
    known = name in _KNOWN or word in _IN_THIS_CASE or (is_sign and name[0] not in "KTB¢")
    return _SAME.get(name, name) if known else None
