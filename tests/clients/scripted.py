"""Usage: python3 scripted.py HOST:PORT

Answers "lock NAME" and "unlock NAME" line by line with true, through redis-py's Lock with
its default settings. A failure ends the process.
"""

import sys

import redis

client = redis.Redis.from_url(f"redis://{sys.argv[1]}")
for line in sys.stdin:
    verb, name = line.split()
    if verb == "lock":
        held = client.lock(name)
        held.acquire()
    else:
        held.release()
    print("true", flush=True)
