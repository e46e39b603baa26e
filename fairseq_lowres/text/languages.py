"""The table of languages. A new language is one row."""

import re
from dataclasses import dataclass

from fairseq_lowres.errors import UserError


@dataclass(frozen=True)
class Language:
    code: str
    name: str
    flores: str = ""
    tokenizer: str = "unicode"
    # Pairs of what a keyboard types and the letter that the language means by it.
    variants: tuple[tuple[str, str], ...] = ()


# Arabic yeh, alef maksura and kaf, and the stroke that only stretches a word.
_PERSO_ARABIC = (("\u064a", "\u06cc"), ("\u0649", "\u06cc"), ("\u0643", "\u06a9"), ("\u0640", ""))
# Letters that older text writes with a joiner, which must not just be dropped.
_KHANDA_TA = (("ত্\u200d", "ৎ"),)
_CHILLUS = tuple(
    (f"{letter}്\u200d", chillu) for letter, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)
)

LANGUAGES = (
    Language("as", "Assamese", "asm_Beng", variants=_KHANDA_TA),
    Language("bn", "Bengali", "ben_Beng", variants=_KHANDA_TA),
    Language("brx", "Bodo", "brx_Deva"),
    Language("doi", "Dogri", "dgo_Deva"),
    Language("en", "English", "eng_Latn", tokenizer="13a"),
    Language("gu", "Gujarati", "guj_Gujr"),
    Language("hi", "Hindi", "hin_Deva"),
    Language("kn", "Kannada", "kan_Knda"),
    Language("kok", "Konkani", "gom_Deva"),
    Language("ks", "Kashmiri", "kas_Arab", variants=_PERSO_ARABIC),
    Language("mai", "Maithili", "mai_Deva"),
    Language("ml", "Malayalam", "mal_Mlym", variants=_CHILLUS),
    Language("mni", "Manipuri", "mni_Beng"),
    Language("mr", "Marathi", "mar_Deva"),
    Language("ne", "Nepali", "npi_Deva"),
    Language("or", "Odia", "ory_Orya"),
    Language("pa", "Punjabi", "pan_Guru"),
    Language("sa", "Sanskrit", "san_Deva"),
    # Sindhi spells with the Arabic yeh, and tells two kafs apart.
    Language("sd", "Sindhi", "snd_Arab"),
    Language("si", "Sinhala", "sin_Sinh"),
    Language("ta", "Tamil", "tam_Taml"),
    Language("tcy", "Tulu", "tcy_Knda"),
    Language("te", "Telugu", "tel_Telu"),
    Language("ur", "Urdu", "urd_Arab", variants=_PERSO_ARABIC),
    Language("xnr", "Kangri", "xnr_Deva"),
)

# What a header written in the language itself calls it.
_OWN_NAMES = {
    "doi": ("डोगरी",),
    "hi": ("हिंदी", "हिन्दी"),
    "kn": ("ಕನ್ನಡ",),
    "ks": ("کٲشُر",),
    "tcy": ("ತುಳು",),
}
_BY_CODE = {code: row for row in LANGUAGES for code in (row.code, row.flores[:3])}


def find_language(code: str) -> Language:
    """By ISO 639 or FLORES code. An unlisted one gets script-neutral defaults."""
    # Codes become parts of file names.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", code):
        raise UserError(f"{code!r} is not a language code; use one like kn, tcy or kas_Arab")
    return _BY_CODE.get(re.split("[_-]", code.lower())[0]) or Language(code, code)


def names_of(code: str) -> set[str]:
    """What a table's header may call the language, in lower case."""
    language = find_language(code)
    names = {code, language.code, language.name, language.flores, language.flores[:3]}
    names.update(_OWN_NAMES.get(language.code, ()))
    return {name.casefold() for name in names if name}
