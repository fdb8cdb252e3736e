// Usage: node caches.js HOST:PORT
//
// Answers the lines that caches.py does, through Keyv with its default settings. Keyv
// reports a failure as an event, which here ends the process.
import { createInterface } from "node:readline";
import KeyvRedis from "@keyv/redis";
import Keyv from "keyv";

const keyv = new Keyv(new KeyvRedis(`redis://${process.argv[2]}`));
keyv.on("error", (error) => {
  console.error(error);
  process.exit(1);
});

const verbs = {
  async put([value, ...keys]) {
    await keyv.setMany(keys.map((key) => ({ key, value })));
    return "OK";
  },
  async get(keys) {
    return (await keyv.getMany(keys)).map((value) => value ?? "-").join(" ");
  },
  async delete(keys) {
    await keyv.deleteMany(keys);
    return "OK";
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [verb, ...words] = line.split(" ");
  console.log(await verbs[verb](words));
}
process.exit();
