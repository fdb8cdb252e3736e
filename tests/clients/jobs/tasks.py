"""Usage: BROKER=URL python3 tasks.py, or BROKER=URL celery -A tasks worker

The first queues a task for each name on its input, and answers OK. It waits for the result of
every tenth, which comes by Pub/Sub. A worker prints the names. Celery has its default settings.
"""

import os
import sys

from celery import Celery

app = Celery("tasks", broker=os.environ["BROKER"], backend=os.environ["BROKER"])


@app.task(name="report")
def report(name):
    os.write(1, f"{name}\n".encode())  # A worker sends sys.stdout to its log.
    return name


if __name__ == "__main__":
    for added, line in enumerate(sys.stdin, 1):
        name = line.strip()
        task = report.delay(name)
        result = task.get() if added % 10 == 0 else name
        print("OK" if result == name else f"the task returned {result}", flush=True)
