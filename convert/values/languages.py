"""Recognises the hreflang codes that search engines accept, in links and in column headers."""

import re
from functools import lru_cache

_ISO_639_1 = """
aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de
dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id
ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu
lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu
rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr
ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
_ISO_3166_1 = """
ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bl bm bn bo bq br bs bt
bv bw by bz ca cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz ec ee eg eh
er es et fi fj fk fm fo fr ga gb gd ge gf gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk hm hn hr ht
hu id ie il im in io iq ir is it je jm jo jp ke kg kh ki km kn kp kr kw ky kz la lb lc li lk lr ls
lt lu lv ly ma mc md me mf mg mh mk ml mm mn mo mp mq mr ms mt mu mv mw mx my mz na nc ne nf ng ni
nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw py qa re ro rs ru rw sa sb sc sd se sg
sh si sj sk sl sm sn so sr ss st sv sx sy sz tc td tf tg th tj tk tl tm tn to tr tt tv tw tz ua ug
um us uy uz va vc ve vg vi vn vu wf ws ye yt za zm zw
"""


_AS_A_HEADER = r"(?ai)([a-z]{2}|fil)(?:-(?:hans|hant|latn|cyrl|arab))?(?:-(?:[a-z]{2}|[0-9]{3}))?"


@lru_cache(maxsize=1024)
def code_in(header: str) -> str | None:
    """Return the language code that a header spells, such as en-GB for en_GB, or None."""
    code = re.sub("[_ ]", "-", header)
    found = re.fullmatch(_AS_A_HEADER, code)
    is_code = found[1].lower() in (*_ISO_639_1.split(), "fil") if found else is_default(code)
    return code if is_code else None


def is_default(code: str) -> bool:
    return code.lower() == "x-default"


@lru_cache(maxsize=256)
def is_hreflang(code: str, *, exactly: bool = True) -> bool:
    """Return whether `code` is x-default, or a language with an optional script and region."""
    if not exactly and code.partition("-")[0].lower() in _ISO_639_1.split():
        return True
    found = re.fullmatch(r"([a-z]{2})(?:-[a-z]{4})?(?:-([a-z]{2}))?", code.lower())
    if not found:
        return is_default(code)
    return found[1] in _ISO_639_1 and (found[2] or "") in _ISO_3166_1
