// Usage: node shell.js LIBRARY HOST:PORT...
//
// Answers "SET key value" and "GET key" line by line, as valkey-cli does, through a
// library with its default settings. A command that fails ends the process.
import { createInterface } from "node:readline";

const [library, ...addrs] = process.argv.slice(2);
const urls = addrs.map((addr) => `redis://${addr}`);

const libraries = {
  async "node-redis"() {
    const { createClient } = await import("redis");
    return createClient({ url: urls[0] }).connect();
  },
  async "node-redis-cluster"() {
    const { createCluster } = await import("redis");
    return createCluster({ rootNodes: urls.map((url) => ({ url })) }).connect();
  },
  async ioredis() {
    const { Redis } = await import("ioredis");
    return new Redis(urls[0]);
  },
  async "ioredis-cluster"() {
    const { Cluster } = await import("ioredis");
    return new Cluster(urls);
  },
};

const client = await libraries[library]();
for await (const line of createInterface({ input: process.stdin })) {
  const [verb, key, value] = line.split(" ");
  console.log(await (verb === "SET" ? client.set(key, value) : client.get(key)));
}
process.exit();
