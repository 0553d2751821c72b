"""Wording that the embedding model is blind to. A false alarm costs only a call to triage, so the net is wide."""

import re

from helpkin.core.text.phrases import detect_alarm, gist

# "Can't log in" and "hasn't arrived" are ordinary problems, and not among these.
_NEGATED = (
    r"(?:dont|do not|didnt|did not|never|no longer)(?: \w+ly| even)? (?:want|need|wish|ask|request|mean|say|said)\w*",
    r"(?:^|please |pls |plz |so |but |just |[.,!] )(?:dont|do not) (?!know|see|have|understand)\w+",
    r"no (?:need|problems?|issues?|refunds?|returns?)|never ?mind|nvm|instead of|rather (?:not|than)",
    r"(?:not|isnt) (?:an?|late|broken|about|asking|looking|after|here|trying|requesting|interested)",
    r"nothing(?:s| is)? wrong|just (?:wanted to say|letting you know|fyi)",
)
_MIXED = (
    r"also|oh and|as well|separately|unrelated|on top of that|while im here|while i have you|secondly",
    r"(?:two|2|three|3|few|couple(?: of)?|another|other|one more|second) (?:\w+ )?(?:thing|question|issue|problem)s?",
)
_PRESSED = (
    r"asap|urgent\w*|immediately|right (?:now|away)|emergency|deadline|critical|outage|production|panic\w*",
    r"in (?:\w+ )?(?:an hour|minutes|mins)|about to|(?:whole|entire) (?:\w+ )?(?:team|office|floor|company)|losing",
)
_HEATED = (
    r"(?:yet|once) again|(?:down|late|broken|wrong) again|every single|this time|for once|still (?:no|nothing)",
    r"(?:second|third|fourth|fifth|last|\d+(?:nd|rd|th)) time|had enough|done with|(?:sick|tired) of|fed up",
    r"wait\w* (?:for |over )*(?:\w+ )?(?:weeks|months?)|ignor(?:ed|ing)|(?:you|u) (?:people|lot)|how (?:hard|dare)",
    r"(?:no ?one|nobody|anyone|anybody) (?:\w+ ){0,2}(?:answer|repl|respond|care|read|bother)\w*",
    r"(?:do|does|did|are|is|am|can) \w+ even|or (?:i|ill|im|we|well|else)|seriously|honestly|thanks for nothing",
    r"(?:oh|just|wow,?) (?:great|brilliant|wonderful|perfect|fantastic)|love (?:that|how)|(?:great|nice|good) job",
    r"(?:angr|furious|upset|annoy|frustrat|disappoint|unhapp|complain|disgust|appall|insult|incompeten|shame)\w*",
    r"terrible|awful|horrible|horrendous|worst|useless|garbage|rubbish|trash|junk|crap\w*|joke|pathetic|unbelievable",
    r"ridiculous|absurd|insane|nightmare|disaster|mess|stupid|idiots?|clowns?|liars?|lied|hate|sucks?|waste\w*|robb\w+",
    r"wtf|ffs|fuck\w*|\w*shit\w*|the hell|damn\w*|dispute|chargeback|lawyer|human|(?:talk|speak) (?:to|with)",
)
_UNSAFE = (
    r"fraud\w*|scam\w*|stole\w*|hack\w+|suspicious|unauthori[sz]ed (?:charge|payment|access)\w*|leaked|exposed",
    r"(?:that|which) i (?:didnt|did not|never)|(?:wasnt|was not) me|without (?:my |our )?(?:asking|permission|consent)",
    r"some(?:one|body) elses?|(?:another|other|different) (?:customer|user|people|person|compan)\w*|strangers?",
    r"swallow\w*|chok\w+|hurt|injur\w+|bleed\w*|blood|hospital|doctor|rash|burn\w*|smok\w+|spark\w*|fire|danger\w*",
)
_DOUBTFUL = re.compile(rf"\b(?:{'|'.join((*_NEGATED, *_MIXED, *_PRESSED, *_HEATED, *_UNSAFE))})\b")
_SHOUTING = re.compile(r"!!!|\?!|!\?|\?\?\?|\b[A-Z]{3,}\W+[A-Z]{2,}\W+[A-Z]{2,}\b|[😡🤬😠😤🖕💢🚨🙄]|:(?:rage|angry):")


def needs_judgement(message: str) -> bool:
    """Return whether the message may be negated, mixed, urgent, angry or about safety."""
    plain = " ".join(re.sub("['’]", "", message.lower()).split())
    return bool(_SHOUTING.search(message) or _DOUBTFUL.search(plain) or detect_alarm(message) or gist(message))
