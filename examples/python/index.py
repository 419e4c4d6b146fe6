"""A search index of the standard library's docstrings. Like a model, it is slow to load and quick to ask."""

import ast
import math
import re
import sysconfig
from collections import Counter, defaultdict
from pathlib import Path

SKIPPED = {"site-packages", "dist-packages", "test", "tests", "idlelib", "lib2to3", "encodings", "pydoc_data"}


class Index:
    def __init__(self):
        self.entries = [{"name": name, "summary": summary} for name, summary in documented_names()]
        texts = [words(f"{entry['name']} {entry['summary']}") for entry in self.entries]
        mean_length = sum(map(len, texts)) / len(texts)
        self.weights = defaultdict(dict)
        for number, text in enumerate(texts):
            for word, count in Counter(text).items():
                # BM25's weight for a word in a text.
                self.weights[word][number] = count * 2.2 / (count + 0.3 + 0.9 * len(text) / mean_length)

    def search(self, question, limit):
        scores = Counter()
        for word in words(question):
            found = self.weights.get(word, {})
            rarity = math.log(len(self.entries) / (len(found) + 1))
            for number, weight in found.items():
                scores[number] += rarity * weight
        return [self.entries[number] for number, _ in scores.most_common(limit)]


def words(text):
    return re.findall(r"[a-z0-9]+", text.lower())


def documented_names():
    """Parses each public module, without importing it."""
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted([*root.glob("*.py"), *root.glob("*/*.py")]):
        parts = [part for part in path.relative_to(root).with_suffix("").parts if part != "__init__"]
        if any(part in SKIPPED or part.startswith("_") for part in parts):
            continue
        for node in ast.parse(path.read_bytes()).body:
            is_public = isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_")
            if is_public and (docstring := ast.get_docstring(node)):
                yield ".".join([*parts, node.name]), " ".join(docstring.split("\n\n")[0].split())
