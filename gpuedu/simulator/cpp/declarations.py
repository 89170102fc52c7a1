"""Splits preprocessed source into declarations, so that host code can be left out.

This is not a parser. It looks only at brackets and a few keywords, and leaves the meaning of the code to clang.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TEXT = r"""R"(?P<fence>[^()\s]*)\((?s:.*?)\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])+'"""
_MARK = re.compile(rf"{_TEXT}|^#.*|\b(?:public|private|protected)\s*:(?!:)|[;{{}}()]", re.M)
_DEVICE = re.compile(r"\b__(global|device|constant|shared|managed)__\b")
# Device code can use a type or a constant that is not marked as its own.
_NEUTRAL = re.compile(r"\b(const|constexpr|typedef|using|struct|class|union|enum|static_assert|namespace)\b")
_ATTRIBUTES = (
    "alignas|__attribute__|__declspec|__align__|__builtin_align__|__launch_bounds__|__maxnreg__|decltype"
)


class Declaration(NamedTuple):
    """One declaration, from `start` to `end` in the text.

    Its `head` is the text before any body, without the parameters and the attributes.
    """

    start: int
    end: int
    head: str
    is_host: bool  # a function or a variable that device code cannot use
    scope: str = ""  # its namespaces, as in "outer::inner::"
    has_body: bool = True
    members: tuple["Declaration", ...] = ()

    @property
    def name(self) -> str:
        """The name that it declares, as far as the head shows that."""
        before = re.split(r"[(=\[,]|(?<!:):(?!:)", self.head)[0]
        return next(reversed(re.findall(r"\w+", before)), "")

    @property
    def is_kernel(self) -> bool:
        return "__global__" in self.head and self.has_body

    @property
    def is_device_variable(self) -> bool:
        return bool(re.search(r"\b__(device|constant|managed)__\b", self.head)) and not _is_function(
            self.head
        )

    def is_empty_in(self, text: str) -> bool:
        """Whether it is a function with nothing in its body."""
        return bool(re.fullmatch(r"[^{]*\{\s*\}", text[self.start : self.end]))

    def host_parts(self) -> Iterator["Declaration"]:
        """Return this declaration if it is host code, or else its methods that are host code."""
        if self.is_host:
            yield self
        else:
            for member in self.members:
                yield from member.host_parts()


def declarations(text: str) -> list[Declaration]:
    """Return the declarations at the top level of the text, and in its namespaces."""
    return _inside(text, _MARK.finditer(text), 0, "", in_type=False)[0]


def _inside(
    text: str, marks: Iterator[re.Match[str]], start: int, scope: str, in_type: bool
) -> tuple[list[Declaration], int]:
    """Return the declarations up to the brace that closes a namespace or a type, and the position after it."""
    found, depth, head, members = list[Declaration](), 0, None, list[Declaration]()
    for mark in marks:
        sign, end = mark[0], mark.end()
        depth = max(depth + (sign == "(") - (sign == ")"), 0)
        if sign == "}":
            if in_type or scope:
                return found, end
            start = end
        elif sign[0] in "#p" and not text[start : mark.start()].strip():  # a pragma, or `public:`
            start = end
        elif sign == "{" and depth:
            _skip(marks, text)
        elif sign == "{":
            head = _outline(text[start : mark.start()]) if head is None else head
            if opening := re.fullmatch(r'\s*(?:(?:inline\s+)?namespace\s*([\w:]*)|extern\s*"C\+*")\s*', head):
                inner, start = _inside(text, marks, end, f"{scope}{opening[1] or ''}::", in_type=False)
                found, head = found + inner, None
            elif _is_function(head):
                end = _skip(marks, text)
                if not re.compile(r"\s*[,{]").match(text, end):  # if so, the braces initialized a member
                    found.append(_declaration(start, end, head, scope, in_type, has_body=True))
                    start, head = end, None
            elif re.search(r"\b(struct|class|union)\b", head) and not re.search(r"=|\benum\b", head):
                members += _inside(text, marks, end, scope, in_type=True)[0]
            else:
                _skip(marks, text)
        elif sign == ";":
            made = _declaration(start, end, head or _outline(text[start:end]), scope, in_type, has_body=False)
            found.append(made._replace(members=tuple(members)))
            start, depth, head, members = end, 0, None, []
    if text[start:].strip():
        found.append(Declaration(start, len(text), _outline(text[start:]), not _DEVICE.search(text, start)))
    return found, len(text)


def _skip(marks: Iterator[re.Match[str]], text: str) -> int:
    """Pass the `marks` up to the brace that closes the one just read, and return the position after it."""
    depth = 1
    for mark in marks:
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.end()
    return len(text)


def _outline(head: str) -> str:
    """A declaration's head with nothing in its parentheses, and with no attributes, lengths or template arguments."""
    head = re.sub(r"\boperator\s*(\(\s*\)|[^\w\s(]+)", "operator", head.replace("->", " "))
    # This is a pointer to a function, or to rows.
    head = re.sub(r"\(\s*[*&]\s*(\w+)[^()]*\)\s*([(\[])", r" \1 = \2", head)
    for inner, left in ((r"\([^()]*\)", "\0"), (r"\[[^][]*\]", " "), (r"<[^<>]*>", " ")):
        changes = 1
        while changes:
            head, changes = re.subn(inner, left, head)
    return re.sub(rf"\b({_ATTRIBUTES})\s*\0", " ", head).replace("\0", "()")


def _is_function(head: str) -> bool:
    return bool(re.search(r"\w\s*\(", head.partition("=")[0]))


def _declaration(start: int, end: int, head: str, scope: str, in_type: bool, has_body: bool) -> Declaration:
    if _DEVICE.search(head) or re.search(
        r"\b(constexpr|virtual|default|delete|typedef|using|static_assert)\b", head
    ):
        is_host = False
    elif in_type or has_body:
        is_host = _is_function(head)
    else:
        is_host = not _NEUTRAL.search(re.split("[(=]", head)[0])
    return Declaration(start, end, head, is_host, re.sub(r"(^|(?<=::))(::)+", "", scope), has_body)
