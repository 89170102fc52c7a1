"""Pairs of students whose answers are unusually alike. A pair is a lead for a person, and never a verdict.

Code is compared as tokens, without its comments and with its variables' names made alike. Runs of tokens that
the starter has, or that many students wrote, are set aside first. What is left is compared by edit distance.
"""

import keyword
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

from gpuedu.grading.formats import cuda_files
from gpuedu.grading.policy.totals import Standing

RUN = 6  # tokens in a run
LEAST_TOKENS = 20  # of an answer's own, below which two can be alike by chance
LEAST_LIKENESS = 0.85
MOST_PAIRS = 20
_MOST_TOKENS = 5000
_TOKEN = re.compile(r"\.?[^\W\d]\w*\(?|\d[\w.]*|\S")
_REMARKS = re.compile(r'#.*|"""[\s\S]*?"""')
Tokens = tuple[str, ...]


@dataclass
class Answers:
    """The class's `texts`, by exercise and then by student. The exercises in `prose` are not code.

    Students with the same entry in `teams` handed in together.
    """

    texts: dict[str, dict[str, str]] = field(default_factory=dict)
    prose: set[str] = field(default_factory=set)
    teams: dict[str, str] = field(default_factory=dict)

    def add(self, standing: Standing) -> None:
        student = standing.student
        for sheet in standing.sheets.values():
            if student.system == "Gradescope" and sheet.top:
                self.teams[student.name] = sheet.top
            for name, result in sheet.exercises.items():
                if result.status != "unanswered" and result.work:
                    self.texts.setdefault(name, {})[student.name] = result.work
                    self.prose |= {name for cell in result.shown if cell.kind != "code"}


@dataclass
class Pair:
    """`likeness` is by exercise, from 0 to 1.

    `weight` counts the unusual tokens that the two share, and is less if others have them too.
    """

    first: str
    second: str
    likeness: dict[str, float] = field(default_factory=dict)
    weight: float = 0


def alike(answers: Answers, starter: str) -> list[Pair]:
    """The likest pairs."""
    teams, given = answers.teams, {split: set(_runs(split(starter))) for split in (_words, _tokens)}
    pairs: dict[tuple[str, str], Pair] = {}
    for exercise, texts in answers.texts.items():
        split = _words if exercise in answers.prose else _tokens
        own = _unusual({name: split(text)[:_MOST_TOKENS] for name, text in texts.items()}, given[split])
        names = [name for name, tokens in own.items() if len(tokens) >= LEAST_TOKENS]
        if len(names) < 2:
            continue
        rows = [own[name] for name in names]
        scores = process.cdist(rows, rows, scorer=Indel.normalized_similarity, score_cutoff=LEAST_LIKENESS)
        # An answer that ten others have says less than a unique one.
        matches = np.count_nonzero(scores, axis=1) - 1
        for i, j in zip(*np.nonzero(np.triu(scores, 1)), strict=True):
            first, second = names[i], names[j]
            if first not in teams or teams[first] != teams.get(second):
                pair = pairs.setdefault((first, second), Pair(first, second))
                pair.likeness[exercise] = float(scores[i, j])
                pair.weight += (
                    float(scores[i, j]) * min(len(rows[i]), len(rows[j])) / max(matches[i], matches[j])
                )
    return sorted(pairs.values(), key=lambda pair: -pair.weight)[:MOST_PAIRS]


def _unusual(answers: dict[str, Tokens], given: set[Tokens]) -> dict[str, Tokens]:
    """Of each answer, the middle token of every run that is not `given`, and that few students have."""
    counts = Counter(run for tokens in answers.values() for run in set(_runs(tokens)))
    # A tenth of the class; but up to four, or half of a small class, may have copied from one another.
    many = max(len(answers) / 10, min(4, len(answers) / 2), 2)
    own = defaultdict[str, Tokens](tuple)
    for name, tokens in answers.items():
        rare = [i for i, run in enumerate(_runs(tokens)) if counts[run] <= many and run not in given]
        own[name] = tuple(tokens[i + RUN // 2] for i in rare)
    return own


def _runs(tokens: Tokens) -> list[Tokens]:
    return [tokens[i : i + RUN] for i in range(len(tokens) - RUN + 1)]


def _tokens(code: str) -> Tokens:
    """Keywords, attributes and the functions that are called keep their names. Any other name becomes `x`."""
    code = cuda_files.plain(code) if "__global__" in code else code
    found = _TOKEN.findall(re.sub(r"\bdef +\w+", "def x ", _REMARKS.sub("", code)))
    return tuple("x" if each.isidentifier() and not keyword.iskeyword(each) else each for each in found)


def _words(text: str) -> Tokens:
    return tuple(re.findall(r"\w+", text.casefold()))
