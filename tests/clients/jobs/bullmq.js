// Usage: node bullmq.js add|work HOST:PORT
//
// With "add", queues a job for each name on its input, and answers OK. Every fifth is delayed,
// and every tenth awaited through the queue's stream of events. With "work", runs the jobs and
// prints their names until SIGTERM. BullMQ has its default settings.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Queue, QueueEvents, Worker } from "bullmq";

const [role, addr] = process.argv.slice(2);
const [host, port] = addr.split(":");
const options = { connection: { host, port: Number(port) } };

if (role === "work") {
  const worker = new Worker("jobs", async (job) => (console.log(job.name), job.name), options);
  worker.on("error", console.error);
  await once(process, "SIGTERM");
  await worker.close();
} else {
  const queue = new Queue("jobs", options);
  const events = new QueueEvents("jobs", options).on("error", console.error);
  await events.waitUntilReady();
  let added = 0;
  for await (const name of createInterface({ input: process.stdin })) {
    const job = await queue.add(name, {}, ++added % 5 === 0 ? { delay: 20 } : {});
    const result = added % 10 === 0 ? await job.waitUntilFinished(events) : name;
    console.log(result === name ? "OK" : `the job returned ${result}`);
  }
}
process.exit();
