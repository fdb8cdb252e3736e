// Usage: node socketio.js ADAPTER HOST:PORT HOST:PORT
//
// Runs two socket.io servers with a client each. Each server publishes through one node and
// subscribes through the other. ADAPTER is "plain", on ioredis, or "sharded", on node-redis.
// For each line of input, it prints what came of a broadcast, a census and a question.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { createAdapter, createShardedAdapter } from "@socket.io/redis-adapter";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { Server } from "socket.io";
import { io as connect } from "socket.io-client";

const [kind, ...nodes] = process.argv.slice(2);
const { open, adapter } = {
  plain: { open: async (url) => new Redis(url), adapter: createAdapter },
  sharded: { open: (url) => createClient({ url }).connect(), adapter: createShardedAdapter },
}[kind];

async function start(name, publishVia, subscribeVia) {
  const [publisher, subscriber] = await Promise.all([publishVia, subscribeVia].map((node) => open(`redis://${node}`)));
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const server = new Server(http, { adapter: adapter(publisher, subscriber) });
  server.on("connection", (socket) => socket.join("room"));
  server.on("who", (answer) => answer(name));
  const client = connect(`http://127.0.0.1:${http.address().port}`);
  await once(client, "connect");
  await subscriber.ping(); // The adapter does not wait for its subscriptions.
  return { server, client };
}

const [a, b] = await Promise.all([start("a", nodes[0], nodes[1]), start("b", nodes[1], nodes[0])]);

for await (const line of createInterface({ input: process.stdin })) {
  const arrivals = Promise.all([a, b].map(({ client }) => once(client, "news")));
  a.server.to("room").emit("news", Buffer.from(line));
  const heard = (await arrivals).map(String);
  const sockets = await b.server.fetchSockets();
  const others = await a.server.serverSideEmitWithAck("who");
  console.log(`heard ${heard}; ${sockets.length} sockets; answered by ${others}`);
}
process.exit();
