"""Usage: python caches.py LIBRARY HOST:PORT

Answers "put VALUE KEY...", "get KEY..." and "delete KEY..." line by line, through a library
with its default settings. Each is one call of it. A failure ends the process.
"""

import sys


class Django:
    def __init__(self, url):
        from django.conf import settings

        settings.configure(CACHES={"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": url}})
        from django.core.cache import cache

        self.cache = cache

    def put(self, value, keys):
        self.cache.set_many(dict.fromkeys(keys, value))

    def get(self, keys):
        found = self.cache.get_many(keys)
        return [found.get(key) for key in keys]

    def delete(self, keys):
        self.cache.delete_many(keys)


class Pipeline:
    def __init__(self, url):
        import redis

        self.client = redis.Redis.from_url(url, decode_responses=True)

    def each(self, keys, queue):
        pipeline = self.client.pipeline()
        for key in keys:
            queue(pipeline, key)
        return pipeline.execute()

    def put(self, value, keys):
        self.each(keys, lambda pipeline, key: pipeline.set(key, value))

    def get(self, keys):
        return self.each(keys, lambda pipeline, key: pipeline.get(key))

    def delete(self, keys):
        self.each(keys, lambda pipeline, key: pipeline.delete(key))


library = {"django": Django, "pipeline": Pipeline}[sys.argv[1]](f"redis://{sys.argv[2]}")
for line in sys.stdin:
    match line.split():
        case ["put", value, *keys]:
            library.put(value, keys)
            print("OK", flush=True)
        case ["get", *keys]:
            print(*(value or "-" for value in library.get(keys)), flush=True)
        case ["delete", *keys]:
            library.delete(keys)
            print("OK", flush=True)
