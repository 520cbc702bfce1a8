"""The words that count as units, each with its name in pint.

pint joins any prefix to any of a thousand names, and so finds a unit in almost any word: Grad is a gigaradian to it,
and cfm a centifermi. Here a unit takes only the prefixes that people use with it.
"""

import re
from functools import cache

_PREFIXES = {"a": "atto", "f": "femto", "p": "pico", "n": "nano", "µ": "micro", "m": "milli", "c": "centi"}
_PREFIXES |= {"d": "deci", "da": "deca", "h": "hecto", "k": "kilo", "M": "mega", "G": "giga", "T": "tera"}
_PREFIXES |= {"P": "peta", "E": "exa", "Ki": "kibi", "Mi": "mebi", "Gi": "gibi"}
_USUAL = "f p n µ m k M G T"

# pint's name: its symbols, the words for it besides that name, and its prefixes.
_PREFIXED = {
    "meter": ("m", "metre", "f p n µ m c d h k M G"),
    "gram": ("g", "gramme", f"{_USUAL} c d P"),
    "second": ("s", "sec", "a f p n µ m c k M"),
    "ampere": ("A", "amp ampère", f"{_USUAL} a"),
    "kelvin": ("K", "", "p n µ m k M G"),
    "mole": ("mol", "mol", f"{_USUAL} a c"),
    "liter": ("L l ℓ", "litre", "f p n µ m c d h k M"),
    "hertz": ("Hz", "", f"{_USUAL} P"),
    "newton": ("N", "", f"{_USUAL} c da"),
    "pascal": ("Pa", "", f"{_USUAL} h da"),
    "joule": ("J", "", f"{_USUAL} a P E"),
    "watt": ("W", "", f"{_USUAL} a P"),
    "coulomb": ("C", "", "a f p n µ m k M"),
    "volt": ("V", "", "f p n µ m k M G"),
    "ohm": ("Ω", "", f"{_USUAL} P"),
    "farad": ("F", "", "a f p n µ m k"),
    "tesla": ("T", "", "f p n µ m k"),
    "henry": ("H", "henries", "f p n µ m k"),
    "siemens": ("S", "mho", "f p n µ m d k M"),
    "weber": ("Wb", "", _USUAL),
    "candela": ("cd", "", "µ m k"),
    "lumen": ("lm", "", "m k"),
    "lux": ("lx", "", "µ m k"),
    "becquerel": ("Bq", "", f"{_USUAL} P"),
    "gray": ("Gy", "", "n µ m c k M"),
    "sievert": ("Sv", "", "n µ m c"),
    "katal": ("kat", "", "p n µ m"),
    "radian": ("rad", "", "n µ m"),
    "steradian": ("sr", "", "µ m"),
    "molar": ("M", "", "a f p n µ m"),
    "electron_volt": ("eV", "electronvolt", f"{_USUAL} P E"),
    "metric_ton": ("t", "tonne", "M G"),
    "dalton": ("Da", "", "m k M"),
    "bar": ("bar", "", "n µ m d k M"),
    "torr": ("torr", "", "µ m"),
    "meter_Hg": ("mHg", "", "m c"),
    "meter_H2O": ("mH2O", "", "m c"),
    "calorie": ("cal", "", "µ m k M G"),
    "watt_hour": ("Wh", "watthour", "µ m k M G T"),
    "ampere_hour": ("Ah", "", "µ m k"),
    "volt_ampere": ("VA", "", "m k M"),
    "year": ("a yr", "yr", "k M G"),
    "parsec": ("pc", "", "k M G"),
    "barn": ("b", "", "f p n µ m"),
    "curie": ("Ci", "", "p n µ m k"),
    "rem": ("rem", "", "µ m"),
    "gauss": ("G", "", "n µ m k"),
    "oersted": ("Oe", "", "m k"),
    "galileo": ("Gal", "", "µ m"),
    "poise": ("P", "", "µ m c"),
    "stokes": ("St", "", "c"),
    "darcy": ("", "", "m"),
    "enzyme_unit": ("U", "", "µ m k"),
    "strain": ("ε", "", "n µ m"),
    "tex": ("", "", "d"),
    "byte": ("B", "", "k M G T Ki Mi Gi"),
    "bit": ("", "", "k M G T"),
    "baud": ("Bd", "", "k M"),
    "counts_per_second": ("cps", "", "k M"),
}
# pint's name: its symbols, and the words for it besides that name.
_UNPREFIXED = {
    "minute": ("", "min"),
    "hour": ("h", "hr"),
    "day": ("d", ""),
    "degree": ("° º", "deg"),
    "arcminute": ("", "arcmin"),
    "arcsecond": ("", "arcsec"),
    "milliarcsecond": ("mas", ""),
    "grade": ("grad", "gon gradian"),
    "turn": ("", "rev revolution cycle"),
    "revolutions_per_minute": ("", "rpm"),
    "revolutions_per_second": ("rps", ""),
    "percent": ("%", ""),
    "permille": ("‰", ""),
    "degree_Celsius": ("℃", "celsius centigrade"),
    "degree_Fahrenheit": ("℉", "fahrenheit"),
    "degree_Rankine": ("degR", "rankine"),
    "angstrom": ("Å \u212b", "ångström"),
    "micron": ("µ", ""),
    "light_year": ("ly", "lightyear"),
    "astronomical_unit": ("au", ""),
    "inch": ("in", "inches"),
    "foot": ("ft", "feet"),
    "yard": ("yd", ""),
    "mile": ("mi", ""),
    "nautical_mile": ("nmi", ""),
    "hectare": ("ha", ""),
    "cubic_centimeter": ("cc", ""),
    "gallon": ("gal", ""),
    "quart": ("qt", ""),
    "fluid_ounce": ("floz", ""),
    "teaspoon": ("tsp", ""),
    "tablespoon": ("tbsp", ""),
    "pound": ("", "lb"),
    "ounce": ("oz", ""),
    "troy_ounce": ("ozt toz", ""),
    "carat": ("ct", ""),
    "kilogram": ("Kg KG kgs", ""),
    "unified_atomic_mass_unit": ("u amu", ""),
    "knot": ("kn", ""),
    "mile_per_hour": ("", "mph"),
    "kilometer_per_hour": ("", "kph"),
    "dyne": ("dyn", ""),
    "force_kilogram": ("kgf", ""),
    "force_gram": ("gf", ""),
    "force_pound": ("lbf", ""),
    "force_ounce": ("ozf", ""),
    "standard_atmosphere": ("", "atm atmosphere"),
    "pound_force_per_square_inch": ("", "psi"),
    "kip_per_square_inch": ("ksi", ""),
    "inch_Hg": ("inHg", ""),
    "inch_H2O": ("inH2O", ""),
    "british_thermal_unit": ("", "btu"),
    "horsepower": ("hp HP", ""),
    "hartree": ("Eh", ""),
    "rydberg": ("Ry", ""),
    "debye": ("D", ""),
    "maxwell": ("Mx", ""),
    "standard_liter_per_minute": ("slpm slm", ""),
    "standard_gravity": ("g0", ""),
    "speed_of_light": ("c", ""),
    "elementary_charge": ("e", ""),
    "particle": ("", "molecule"),
    "decibel": ("dB", ""),
    "neper": ("Np", ""),
    "octave": ("oct", ""),
    "kilohertz": ("KHz KHZ Khz khz", ""),
    "kilopascal": ("KPa kpa Kpa KPA", ""),
    "kiloohm": ("KΩ", "kilohm"),
    "megaohm": ("", "megohm"),
    "hertz": ("hz HZ", ""),
    "megahertz": ("Mhz MHZ", ""),
    "gigahertz": ("Ghz GHZ", ""),
}
_BY_NAME_ALONE = "week fortnight month century thou fathom furlong fermi bohr acre pint stone slug kip grain erg"
_BY_NAME_ALONE += " roentgen nit denier count pixel ppm decade svedberg"

TWO_READINGS = {
    "AU": "au for astronomical units, or no unit for absorbance and arbitrary units",
    "Grad": "deg for degrees, or gon for 400 to the turn",
    "mil": "thou for a thousandth of an inch, or mrad for an angle",
    "mils": "thou for a thousandth of an inch, or mrad for an angle",
    "ton": "t for 1000 kg, or short_ton or long_ton",
    "tons": "t for 1000 kg, or short_ton or long_ton",
    "kt": "kn for knots, or Gg for kilotonnes",
    "gr": "g for grams, or grain",
    "mb": "mbar, or millibarn",
    "pH": "no unit for acidity, or picohenry",
    "ppt": "‰ for parts per thousand, or ng/kg for parts per trillion",
    "Calorie": "cal, or kcal for the food Calorie",
    "Calories": "cal, or kcal for the food Calorie",
    "mhz": "mHz, or MHz",
    "rads": "rad for an angle, or cGy for a dose",
}


@cache
def _spellings() -> tuple[dict[str, str], dict[str, str]]:
    """pint's names by symbol, where letter case matters, and by word, in lower case."""
    symbols: dict[str, str] = {}
    words: dict[str, str] = {}

    def add(name: str, its_symbols: list[str], its_words: list[str]) -> None:
        symbols.update(dict.fromkeys(its_symbols, name))
        words.update({f"{word}{plural}".lower(): name for word in its_words for plural in ("s", "")})

    for name, (short, long, prefixes) in _PREFIXED.items():
        stems = [name, *long.split()]
        for prefix in prefixes.split():
            add(
                _PREFIXES[prefix] + name,
                [prefix + symbol for symbol in short.split()],
                [_PREFIXES[prefix] + stem for stem in stems],
            )
    for name, (short, long, _) in _PREFIXED.items():
        add(name, short.split(), [name, *long.split()])
    for name, (short, long) in (_UNPREFIXED | dict.fromkeys(_BY_NAME_ALONE.split(), ("", ""))).items():
        add(name, short.split(), [name, *long.split()])
    return symbols, words | {"rad": "radian"}


def known_words() -> list[str]:
    symbols, words = _spellings()
    return [*words, *symbols]


def pint_name_of(word: str) -> str | None:
    """None for a word that is no unit, or that has two readings."""
    if word in TWO_READINGS:
        return None
    symbols, words = _spellings()
    word = word.replace("μ", "µ").replace("\u2126", "Ω")
    found = symbols.get(word) or symbols.get(re.sub("^u", "µ", word)) or words.get(word.lower())
    if found or word.isupper():  # MOHM could be milli or mega
        return found
    prefix, name = {"u": "µ", "K": "k"}.get(word[0], word[0]), words.get(word[1:].lower())  # as in kOhm and msec
    takes_it = name in _PREFIXED and prefix in _PREFIXED[name][2].split()
    return f"{_PREFIXES[prefix]}{name}" if takes_it else None
