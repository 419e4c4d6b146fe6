"""Builds the index once, and then answers from it for as long as it runs."""

import csv
import io

from index import Index

import raincheck

worker = raincheck.Worker(concurrency=2)
index = Index()
print(f"Indexed {len(index.entries)} docstrings.", flush=True)


@worker.task("search")
def search(input, ctx):
    return index.search(input["question"], input["limit"])


@worker.task("answer-all")
def answer_all(input, ctx):
    with ctx.open(ctx.uploads["questions"]) as file:
        try:
            questions = [line.strip() for line in file.read().decode("utf-8-sig").splitlines() if line.strip()]
        except UnicodeDecodeError:
            raise raincheck.TaskError("not_text", "The questions must be text in UTF-8, one on each line.") from None

    table = io.StringIO()
    rows = csv.DictWriter(table, ["question", "name", "summary"])
    rows.writeheader()
    for done, question in enumerate(questions, 1):
        row = {"question": question, **next(iter(index.search(question, 1)), {})}
        rows.writerow(row)
        ctx.emit(row)
        ctx.progress(done=done, total=len(questions))
    return {"questions": len(questions), "answers": ctx.file("answers.csv", table.getvalue())}


if __name__ == "__main__":
    worker.run()
