"""The spans of a manuscript whose numbers cite nothing: links, tags, labels, lengths and code."""

import re

NON_PROSE_SPAN = re.compile(
    r"(?![bcefgi-rtuxyz]|(?<=[a-z])[a-z ])(?:"  # This rejects most positions before any alternative is tried.
    r"\b(?:https?://|www\.|doi:|arXiv:)[^\s<>{}]+|\]\([^\s()]{1,500}"
    r"|<[A-Za-z][\w-]+(?:\s+[\w:-]+(?:=(?:\"[^\"]{0,2000}\"|'[^']{0,2000}'|[^\s<>$]+))?){1,50}\s*/?>"
    r"|(?<!\w)(?:Theorem|Lemma|Definition|Section|Chapter|Figure|Fig\.|Table|Listing|Example|Exercise|Problem"
    r"|Equation|Eq\.|그림|표|정리|정의|식|예제|문제)[ ~(]{1,2}[1-9]\d?\.\d\d?(?!\d)"
    r"|\\(?:\w{0,8}ref|cite\w*|label|url|includegraphics|input|include|[hv]space|rule|scalebox|linespread)\*?(?:\[[^\]]{0,200}\])?\{[^{}]{0,300}\}"
    r"|(?<![\d.])[\d.]++\s?\\(?:\w+(?:width|height|skip|length)|[hv]size)|[=\[{]\s?-?[\d.]+(?:pt|cm|mm|in|em|ex|px|bp)\b"
    r"|(?m:^(?:#{1,6}|={1,6}) +\d\d?\.\d\d?(?![\d%]))|§ ?[\d.]+|\b(?:Python|[Vv]ersion) \d+\.\d+"
    r"|\b(?:width|height|scale) ?[=:] ?\"?[\d.]+"
    r"|(?s:(?m:^ *(`{3,}|~{3,})[ {.]*(?:py|r\b|julia|js|c\b|cpp|toml|ya?ml|json).{0,20000}?^ *\1))"
    r"|(?m:^\.\. (?:code|code-block|sourcecode):: *py.*(?:\n(?:[ \t\r].*)?$){0,500}))"
)
