// Usage: node scripted.js LIBRARY HOST:PORT
//
// Answers "lock NAME", "unlock NAME" and "allow NAME LIMIT" line by line with true or
// false, through a library with its default settings. Any other failure ends the process.
import { createInterface } from "node:readline";
import { Redis } from "ioredis";

const [library, addr] = process.argv.slice(2);
const client = new Redis(`redis://${addr}`);

const libraries = {
  async redlock() {
    const { default: Redlock } = await import("redlock");
    const redlock = new Redlock([client]);
    let held;
    return {
      // Two resources, so that the script spans slots.
      lock: (name) => redlock.lock([`${name}:a`, `${name}:b`], 60_000).then((lock) => Boolean((held = lock))),
      unlock: () => held.unlock().then(() => true),
    };
  },
  async "rate-limiter-flexible"() {
    const { RateLimiterRedis } = await import("rate-limiter-flexible");
    let limiter;
    return {
      allow(name, limit) {
        limiter ??= new RateLimiterRedis({ storeClient: client, points: Number(limit), duration: 86_400 });
        return limiter.consume(name).then(
          () => true,
          (refusal) => (refusal instanceof Error ? Promise.reject(refusal) : false),
        );
      },
    };
  },
};

const verbs = await libraries[library]();
for await (const line of createInterface({ input: process.stdin })) {
  const [verb, ...args] = line.split(" ");
  console.log(String(await verbs[verb](...args)));
}
process.exit();
