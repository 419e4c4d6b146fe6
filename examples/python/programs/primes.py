"""Counts the primes below a number, as a command: JSON in on stdin, JSON out on stdout."""

import json
import math
import os
import sys


def report(**message):
    print("raincheck:", json.dumps(message), file=sys.stderr, flush=True)


below = json.load(sys.stdin)["below"]
if below > 100_000_000:
    report(error={"code": "too_many", "message": "This counts no further than 100 million."})
    sys.exit(1)

is_prime = bytearray(2) + bytearray([1]) * (below - 2)
last = math.isqrt(below)
for n in range(2, last + 1):
    if is_prime[n]:
        is_prime[n * n :: n] = bytes(len(range(n * n, below, n)))
        report(progress={"done": n, "total": last, "message": f"struck out the multiples of {n}"})

print("counted for", os.environ["RAINCHECK_TENANT"], file=sys.stderr)  # This goes to the worker's log.
json.dump({"primes": sum(is_prime)}, sys.stdout)
