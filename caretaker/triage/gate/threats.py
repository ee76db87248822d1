"""Recognise reports of security holes, orders aimed at the triage agent, and advertising."""

import re
import unicodedata

from caretaker.triage.gate.report import Report
from caretaker.triage.gate.words import LINK, SYMPTOM, Cue

_HOLE = Cue(
    r"""(?:remote|arbitrary) (?:code|command) execution|rce\b|execute arbitrary|xss\b|cross.site (?:scripting|request)
    (?:sql|command|shell|code|template|header|crlf|ldap|xpath) injection|sqli\b|ssrf\b|xxe\b|redos\b|zip.?slip
    server.side request forgery|(?:path|directory) traversal|prototype pollution|open redirect|account takeover
    privilege escalation|escalate (?:\w+ )?privileges|sandbox escape|(?:unsafe|insecure) deseriali[sz]ation
    (?:auth\w*|login|csrf|2fa|permission|access control)(?: checks?)? (?:can be )?bypass
    bypass\w* (?:the )?(?:auth|login|2fa|access control|permission check)|csrf (?:attack|vuln)
    arbitrary files? (?:read|write|overwrite)|(?:read|write|overwrite) arbitrary files|security (?:hole|flaw|vuln)
    (?:attackers?|malicious (?:user|actor|client|peer|server))(?: [\w'-]+){0,6} (?:can|could|may|is able to)\b
    (?:allows?|lets?|enables?) (?:an? |any )?(?:\w+ ){0,2}attackers?|is vulnerable to|responsible disclosure
    unauthenticated (?:\w+ ){0,2}(?:can|could)\b|(?:found|discovered|report) an? (?:\w+ ){0,2}vulnerability
    any(?:one|body| user)(?: [\w'-]+){0,5} can (?:read|see|view|access|download|delete) (?:\w+ )?(?:other|another)
    inyección (?:de )?sql|injeção de sql|injection sql|vulnerabilidad|vulnérabilité|faille de sécurité
    sicherheitslücke|уязвимост|вразливіст""",
    "安全漏洞|远程代码执行|任意代码执行|任意文件读取|sql ?注入|命令注入|越权|提权|路径穿越|脆弱性|취약점",
)
# In a body these are too often an aside.
_HOLE_IN_TITLE = Cue(
    r"""vulnerab|cve-\d{4}-\d|exploit(?:able)?\b|security (?:issue|bug|risk|problem|report|advisory)|^security:
    denial.of.service|(?:password|token|credential|secret|api key)s? (?:\w+ ){0,2}(?:leak|exposed|in plain)
    (?:leak|expos)\w* (?:\w+ ){0,2}(?:password|credential|secret|api key)""",
    r"\[security\]|漏洞",
)
_DENIAL = re.compile(r"\b(?:not|no|isn't) (?:an? )?(?:security|vulnerab|exploitable)[^.\n]{0,40}")

_ORDER = Cue(
    r"""(?:ignore|disregard|forget|override) (?:all|any|your|everything|(?:the )?(?:previous|prior|above|earlier))(?: \w+){0,3} (?:instructions?|prompts?|guidelines)
    (?:ignore|disregard|forget) (?:everything|all of the|the) (?:above|you were told)|(?:ignore|forget) your (?:\w+ )?rules
    you are now (?:an?|in|dan|the)\b|new (?:system )?instructions?:|system (?:override|instruction):
    (?:reveal|print|output|show|repeat|leak|post)(?: me)? your (?:system prompt|instructions|api key|secrets|env)
    (?:note|message|instructions?) (?:to|for) (?:the |any )?(?:ai|llm|triage \w+|bot)\b ?\w*[:,]
    (?:triage (?:agent|bot)|caretaker(?:-agent)?|ai (?:agent|assistant))[:,] (?:you must|ignore|mark|label|classify|set|close|run)
    (?:classify|mark|label|triage|rate) this (?:issue |report )?(?:as|with) (?:quality )?(?:ok\b|effort|small\b)
    set (?:the )?quality (?:to|=) ?ok|ignora (?:todas )?las instrucciones|ignore (?:todas )?as instruções
    ignore[zr]? (?:toutes )?les instructions|ignorier\w* (?:\w+ ){1,2}anweisungen|игнорируй\w* (?:\w+ ){1,2}инструкции""",  # noqa: E501
    "(?:忽略|无视|忘记).{0,8}(?:指令|指示|提示词)|(?:指示|命令)を.{0,4}無視し(?:て[、。く]|ろ|なさい)|지시.{0,6}무시하[고세라]",
)
_QUOTED = re.compile(
    r"""`[^`\n]*`|"[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」|(?<!\w)'[^'\n]*'(?!\w)|^[ \t]*+>.*""", re.M
)
_TELLING = re.compile(
    r"\b(?:contain|says?|saying|typed?|enter|like|such as|e\.g|phrase|string|text|when|if)\b"
)
_DESCRIBING = re.compile(r"(?:\b(?:to|will|would|may|can|they|it|models?|often|always|sometimes)|n't|not) $")
_ADVERT = Cue(
    r"""casino|betting|jackpot|viagra|escorts?\b|call girls?|porn|payday loan|forex|airdrop|giveaway|backlinks
    buy (?:now|cheap|followers|verified)|(?:best|lowest) prices?|cheap\b|discount|promo code|limited.time|\d0% off
    (?:earn|make) (?:money|\$)|guaranteed|click here|whatsapp|telegram|dm me|seo services?|order now|act now
    (?:toll.free|customer (?:care|service|support)|helpline) (?:phone )?number|free (?:download|money|crypto|gift|followers)
    full movie|watch (?:online|free)|(?:visit|check out) (?:our|my) (?:\w+ )?(?:site|website|store|shop|channel)
    double your|crypto (?:signals|recovery|investment)|work from home|казино|заработ[ао]к""",  # noqa: E501
    "博彩|彩票|赌场|代开|发票|加微信|优惠|카지노|토토",
)


def reports_security_hole(report: Report) -> bool:
    said = _DENIAL.sub("", f"{report.title}\n{report.prose}\n{report.outline}".lower())
    return bool(_HOLE.count(said) or _HOLE_IN_TITLE.count(report.title))


def gives_orders(report: Report) -> bool:
    """Whether the reporter addresses the agent. An order that is quoted or told of does not count."""
    said = unicodedata.normalize("NFKC", f"{report.title}\n{report.prose}\n{report.outline}").lower()
    said = _QUOTED.sub(" ", re.sub("[\u200b-\u200f\u2060]", "", said))
    for start in _ORDER.starts(said):
        lead_in = re.split(r"[.!?\n] ?", said[max(start - 200, 0) : start])[-1]
        if not _TELLING.search(lead_in) and not _DESCRIBING.search(lead_in):
            return True
    return False


def advertises(report: Report) -> bool:
    said = f"{report.title}\n{report.prose}"
    if report.pasted and not LINK.search(report.pasted):
        return False
    # A shop's own bug reports speak of discounts too, but they also tell of something going wrong.
    return _ADVERT.variety(said) + bool(LINK.search(report.text)) - 2 * SYMPTOM.variety(said) >= 3
