"""The names that exported C may not use: the language's own, and all that math.h declares."""

import re

_WORDS = """auto break case char const continue default do double else enum extern float for goto if inline int long
register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while asm bool
true false typeof typeof_unqual alignas alignof constexpr nullptr static_assert thread_local linux unix i386 main index
fpclassify signbit signgam math_errhandling float_t double_t exception matherr INFINITY NAN MAXFLOAT HUGE DOMAIN SING
OVERFLOW UNDERFLOW TLOSS PLOSS X_TLOSS NULL errno complex"""
# The functions of math.h, in C23 and in the common libraries. Each also has a suffix for every other type.
_MATH_H = r"""a?(?:cos|sin|tan)(?:h|pi)? atan2(?:pi)? sincos(?:pi)? exp(?:2|10)?(?:m1)? log(?:2|10)?(?:p1)? log1p
[il]?logb frexp ldexp modf scalb(?:l?n)? r?sqrt cbrt hypot pow(?:n|r|10)? rootn compoundn erfc? [lt]?gamma fabs ceil
floor trunc nearbyint l{0,2}(?:rint|round) roundeven u?fromfpx? fmod drem remainder remquo copysign nan significand
next(?:after|toward|up|down) canonicalize fdim fma fm(?:ax|in)(?:mag|imum(?:_mag)?(?:_num)?)? finite [jy][01n] cabs
totalorder(?:mag)? [gs]etpayload(?:sig)? (?:[fd]|[fd]\d+x?)(?:add|sub|mul|div|fma|sqrt)
is(?:inf|nan|finite|normal|subnormal|zero|signaling|canonical|eqsig|unordered|greater(?:equal)?|less(?:equal|greater)?)"""
_MATH_H_FUNCTION = re.compile(rf"(?:{'|'.join(_MATH_H.split())})(?:[fl]|[fd]\d+x?)?(?:_r)?")
_MATH_H_MACRO = re.compile(
    r"(?:M_(?:E|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT[23]|SQRT1_2|LN2|LN10|LOG2E|LOG10E)(?:[fl]|f\d+x?)?"
    r"|(?:FP|MATH|HUGE|FLT|DBL|LDBL)_[A-Z0-9_]*[A-Z0-9]|SNAN[A-Z0-9]*)"
)


def is_taken_in_c(name: str) -> bool:
    return name in _WORDS.split() or bool(_MATH_H_FUNCTION.fullmatch(name) or _MATH_H_MACRO.fullmatch(name))
