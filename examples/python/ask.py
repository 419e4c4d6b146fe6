"""A caller: it asks one question, and then a file of them, whose answers it prints as they come."""

from pathlib import Path

import raincheck

client = raincheck.Client()

for hit in client.run("search", {"question": "delete a directory tree"}):
    print(f"{hit['name']}: {hit['summary']}")

handle = client.submit("answer-all", uploads={"questions": Path(__file__).with_name("questions.txt")})
for event in handle.output():
    if isinstance(event, raincheck.Reset):
        print(f"The worker was retried, so only the first {event.keep} answers above stand.")
    else:
        print(f"{event.value['question']} -> {event.value.get('name', 'nothing')}")

client.download(handle.result()["answers"], "answers.csv")
print("Wrote answers.csv.")
