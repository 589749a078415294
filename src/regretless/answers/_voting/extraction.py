"""Find the final answer in a model's reply."""

import re
from collections.abc import Iterator

_LONGEST_BARE_REPLY = 80
_LONGEST_STATEMENT = 500

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{(?!\s*\})")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,]|\\[(),]|\\q?quad|and|or){1,20}")
_BRACE = re.compile(r"\\.|[{}]")
_TAGGED = re.compile(r"<((?:final[_ ]?)?answer|solution)>", re.I)
_FIELD = re.compile(r'"(?:final[_ ]?)?answer"\s*:\s*(?:"((?:\\.|[^"\\])*)"|([^\s,}]+))', re.I)
_MARKER = re.compile(
    r"""
    ^\#\#\#\#(?=\ *(?:[-$\d][^\sa-z]*\ *$|[^\n]{1,40}\Z))
    | (?<=\n)[*_]{0,2}A[*_]{0,2}:(?=[^\n]*\Z)
    | ^[*_\#\ ]{0,8}(?:ans\.|ans:|answer\ [-\u2013]\ )
    | \\boxed(?=\ \w)
    | (?: \b(?<!\bif\ the\ )(?<!whether\ the\ )
          (?:answer | (?:correct|right|best)\ (?:option|choice) | final\ (?:result|value))
          (?:\ to\ [^\n.:]{1,60}?(?=\ is\b))?
        | ^[*_\#\ ]{0,8}(?:result|solution|final)(?=[*_]*:[^\n]*\Z) )
      [*_]* (?: \ (?:is|(?:would|should|must|will)\ be)\b[*_]*:? | \ ?[:=\uff1a] )
    | ^[*_\#\ ]{0,8}(?:final\ )?answer[*_\ ]*$
    """,
    re.I | re.M | re.X,
)
_LEAD_IN = re.compile(
    r"(?:[*_]+(?=\s)|[\s:,>\u2705]"
    r"|(?:therefore|thus|then|indeed|clearly|simply|just|still"
    r"|approximately|about|I think)\b(?! [a-z]))*"
)
_DISPLAYED = re.compile(r"\$\$(.+?)\$\$|\\\[(.+?)\\\]|```\w*\n(.+?)```", re.S)
_ABOUT_THE_ANSWER = re.compile(
    r"(?:not|correct|helpful|clear|reasonable|consistent|verified|confirmed|as follows)\b"
)
_SHORT_HEAD = r"(?:(?<=[\d$)%*])|(?<=^[A-J])|(?<=^[Yy]es)|(?<=^[Nn]o))"
_REMARK = re.compile(
    rf"""
    (?: (?<!\b[A-Z])(?<!\b[DMJS][rst])(?<!\bMrs)(?<!\bvs) | (?<=^[A-J]) )
      [.!?](?=[*_"]*\ +[A-Z(*](?!\.))
    | [,;]?\ (?:because|since|which|due\ to|given\ that|i\.e\.|and\ (?:I|it|this|that|not))(?!\w)
    | ,\ (?=(?:so|as|not)\ |the\ \w+\ of\ ) | (?<=\d)\.\ (?=[a-z])
    | {_SHORT_HEAD} (?: [,;]\ (?!and\ |or\ )(?=[a-z]{{2,}}\ ) | \ (?:as|so|but|after)\b
                    | \ ?\u2014 | \ [-\u2013]\ (?=[A-Za-z]{{3}}) )
    | \ \((?=[^\\()]*(?:[a-z]{{3}}|[=*\u00d7]|\dx\d|\ x\ )[^\\()]*\)(?:[.,]|$))
    """,
    re.X,
)
_QUANTITY = r"[*$]*\\?[($]?-?\d(?:[\d,./]| (?=\d{3}))*\\?[*$%)]*(?: (?!or\b|and\b)[a-z]+){0,3}"
_NO_STEP = r"(?!(?:First|Second|Next|Then|Now|Step|Let|If|Suppose)\b)"
_CLAUSE = re.compile(
    rf"{_NO_STEP}[A-Za-z\d].*"
    r"(?:=| (?:is|are|was|were|be|equals|ha[sd]|have|total of|(?:get|give|make|need|cost|take|pay"
    rf"|earn|spend|obtain)s?))(?: about| approximately)? ?({_QUANTITY})"
)
_CONCLUSION = re.compile(r"(?:So|Thus|Hence|Therefore)\b.*?(?:\*\*(.+)\*\*|(?:is|get) (\$.+\$))\.?")
_NAMED_AFTER = re.compile(
    r"(?:(?:So|Thus|Hence|Therefore|I think),? )?(.{1,40}?) is the (?:\w+ )?(?:answer|option)\.?"
)
_ONLY_NUMBER = re.compile(
    rf"{_NO_STEP}[^\d\n]*"
    r"(?: (?!not )[a-z\u00df-\u00ff\u0430-\u044f]+ (?=.*\.$)|[^\W\d][:\uff1a] ?|[\u3040-\u9fff] ?)"
    r"\**(-?\d+(?:[., ]\d+)*%?)\**[.\u3002]?"
)
_ALONE = re.compile(r"[*$]*(?:-?\d[\d,./]*%?|[(\[]*[A-J][)\]]*)[*$]*\.?")
_WORDS = re.compile(r"\b[a-z]{2,} [a-z]{2,} ")
_SENTENCE_END = re.compile(r"(?<=[a-z\d$)][.!?]) +(?=[A-Z])")
_BROKEN_OFF = re.compile(
    r"\w \S+.* (?:[-+*/=(]|and|or|the|an?|of|to|is|are|so|we|by|that|then|get)$|\w \w.*[,:]$"
)


def final_answer(reply: str) -> str | None:
    r"""Extract the final answer from a model's reply, or None if it states none.

    That is the last `\boxed{}` or `<answer>`; else what follows the last marker such as "answer
    is", without the remarks after it; else the value that the closing sentence arrives at; else
    the whole of a short one-line reply. Reasoning inside `<think>` is left out.

    Examples
    --------
    >>> final_answer(r"Not \boxed{3} but \boxed{\frac{1}{2}}."), final_answer("The answer is 42.")
    ('\\frac{1}{2}', '42')
    >>> final_answer("The answer is D because ice floats.")
    'D'
    """
    text = visible(reply)
    found = closing_number(text) if (marked := stated(text)) is None else marked
    if found is None and "\n" not in text and len(text) <= _LONGEST_BARE_REPLY:
        found = None if _BROKEN_OFF.search(text) else text.removesuffix(".")
    return found or None


def visible(reply: str) -> str:
    """Leave out the reasoning."""
    return reply.rpartition("</think>")[2].partition("<think>")[0].replace("\r\n", "\n").strip()


def stated(text: str) -> str | None:
    """Return the answer that a reply marks as such, "" if it breaks off there, or else None."""
    if starts := [box.span() for box in _BOX.finditer(text)]:
        return ", ".join(reversed(dict.fromkeys(_last_boxes(text, starts))))
    if tags := list(_TAGGED.finditer(text)):
        inside, closed, _ = text[tags[-1].end() :].partition(f"</{tags[-1][1]}>")
        return (_after_marker(inside.strip()) or inside.strip()) if closed else ""
    if fields := _FIELD.findall(text):
        quoted, plain = fields[-1]
        return str(quoted.replace("\\\\", "\\") or plain.removeprefix("null"))
    found = _after_marker(text)
    return _concluded(text) if found is None else found


def closing_number(text: str) -> str | None:
    """Read a last sentence, in any language, that ends in its only number."""
    line = text[-_LONGEST_STATEMENT:].rpartition("\n")[2].strip()
    found = _ONLY_NUMBER.fullmatch(_SENTENCE_END.split(line)[-1])
    return found and found[1]


def closing_brace(text: str, start: int) -> int | None:
    """Find the brace that closes the one before `start`."""
    depth = 1
    for mark in _BRACE.finditer(text, start):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.start()
    return None


def _last_boxes(text: str, boxes: list[tuple[int, int]]) -> Iterator[str]:
    """Boxes side by side are the parts of one answer. Yield them from the right."""
    following = None
    for start, inside in reversed(boxes):
        end = closing_brace(text, inside)
        if end is None or (following and not _BETWEEN_BOXES.fullmatch(text, end + 1, following)):
            return
        yield text[inside:end].strip()
        following = start


def _after_marker(text: str) -> str | None:
    for marker in reversed(list(_MARKER.finditer(text))):
        rest = text[marker.end() : marker.end() + _LONGEST_STATEMENT]
        rest = _LEAD_IN.sub("", rest, count=1)
        if block := _DISPLAYED.match(rest):
            return block[block.lastindex or 0].strip()
        line, _, below = rest.partition("\n")
        if _ABOUT_THE_ANSWER.match(line):
            continue
        value = _REMARK.split(line.strip(), maxsplit=1)[0].rstrip(".! ")
        if value.count("**") % 2:
            value = value.replace("**", "").rstrip(".! ")
        if value.count("{") > value.count("}"):
            return ""
        if below.strip() and value.count(" ") > 2 and (closing := _concluded(text)):
            return closing  # "Answer:" headed the working.
        clause = _CLAUSE.fullmatch(value) if re.search("[a-z]{2} ", value) else None
        return clause[1] if clause else value
    return None


def _concluded(text: str) -> str | None:
    """Read a reply with no marker by its last line."""
    before, _, line = text.rpartition("\n")
    line = line.strip()
    above = before.rstrip().rpartition("\n")[2]
    if (above.endswith((".", ":")) or _WORDS.search(above)) and _ALONE.fullmatch(line):
        return line.removesuffix(".").strip("[]")
    sentence = _SENTENCE_END.split(line[-_LONGEST_STATEMENT:])[-1]
    if (named := _NAMED_AFTER.fullmatch(sentence)) and _ALONE.fullmatch(named[1]):
        return named[1]
    if sentence.endswith(".") and (clause := _CLAUSE.fullmatch(sentence[:-1])):
        return clause[1] if before or " " in sentence.partition("=")[0].strip() else None
    conclusion = _CONCLUSION.fullmatch(sentence)
    return conclusion and (conclusion[1] or conclusion[2])
