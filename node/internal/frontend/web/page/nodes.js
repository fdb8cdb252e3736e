// Shows the nodes as cards, grouped by site and rack.

import { chip, paint } from "./colour.js";
import { bar, byId, el, label, show } from "./dom.js";
import { bytes, count, duration, plural, roughly } from "./format.js";
import { tones } from "./summary.js";

const nearlyFull = 0.9;
const alphabet = new Intl.Collator("en", { numeric: true });

// cards has each node's element by incarnation. They last, so that an update takes away
// neither the focus nor the details that a reader has opened.
let cards = new Map();

export function renderNodes({ nodes, health }) {
  cards = new Map(nodes.map((node) => [keyOf(node), cards.get(keyOf(node)) ?? emptyCard(node)]));
  for (const node of nodes) {
    fillCard(cards.get(keyOf(node)), node, health.problems.find((problem) => problem.nodes.includes(node.name)));
  }
  const inOrder = (rack) => rack.toSorted((a, b) => alphabet.compare(a.name, b.name)).map((node) => cards.get(keyOf(node)));
  show(byId("nodes"), [...cards.keys()].sort(), () => groups(nodes, "site", (site) => groups(site, "rack", inOrder)));
}

const keyOf = (node) => node.id + node.name;

// groups sorts nodes by one field of their topology. A field that none of them
// sets gets no heading.
function groups(nodes, field, fill) {
  const values = [...new Set(nodes.map((node) => node[field] ?? ""))].sort(alphabet.compare);
  return values.map((value) => {
    const heading = value ? [el("span", "", `${field} `), label(value)] : [el("span", "", `no ${field}`)];
    const members = nodes.filter((node) => (node[field] ?? "") === value);
    return el("div", field, (value || values.length > 1) && el("h3", "", ...heading), el("div", "group", ...fill(members)));
  });
}

function emptyCard({ name }) {
  const summary = Object.assign(el("summary", "", "Details"), { ariaLabel: `Details of ${name}` });
  return paint(el("article", "node", el("h4"), el("div", "facts"), el("details", "", summary, el("dl"))), name);
}

function fillCard(card, node, problem) {
  card.classList.toggle("down", node.down);
  show(card.querySelector("h4"), stateOf(node, problem), ([state, tone]) => [chip(node.name), state && el("span", `badge ${tone}`, state)]);
  show(card.querySelector(".facts"), node, node.down ? absence : facts);
  show(card.querySelector("dl"), details(node), (pairs) => pairs.flatMap(([name, value]) => [el("dt", "", name), el("dd", "", label(value))]));
}

const line = (className, ...parts) => el("p", className, ...parts.map((part) => el("span", "", part)));

function facts({ copies, target, heads, report }) {
  return [
    line("", copies === target ? plural(copies, "segment") : `${count(copies)} → ${count(target)} segments`, `head of ${count(heads)}`),
    report && line("", `${roughly(report.keys)} keys as head`, `${roughly(report.calls_per_second)} calls/s`),
    report?.capacity > 0 && line("data", `${bytes(report.bytes)} of data`, `fits ${bytes(report.capacity)}`),
    report && memory(report.memory),
  ];
}

const exits = { down: "Declared down", stopped: "Stopped", left: "Left cleanly" };

function absence({ exit, gone_seconds, named }) {
  return [exit && line("", `${exits[exit]} ${duration(gone_seconds)} ago.`), named && line("", "Chains still name it.")];
}

function memory({ used, limit }) {
  const full = limit > 0 && used / limit >= nearlyFull;
  return el("div", full ? "memory full" : "memory", limit > 0 && bar(used / limit), limit > 0 ? `${bytes(used)} of ${bytes(limit)}` : bytes(used));
}

// stateOf picks the one thing that an operator most needs to know of a node.
function stateOf(node, problem) {
  if (node.held) return ["restarting", "busy"];
  if (node.exit === "left" && !node.named) return ["left", ""];
  if (node.exit === "left" || node.exit === "stopped") return ["stopped", "warn"];
  if (node.down) return ["down", "bad"];
  if (problem) return [problem.cause.replaceAll("_", " "), tones[problem.level]];
  if (!node.report) return ["no answer", "warn"];
  if (node.leaving) return ["leaving", "busy"];
  if (node.target > node.copies) return ["filling", "busy"];
  return [];
}

function details(node) {
  return Object.entries({
    machine: node.machine,
    weight: !node.down && String(node.weight),
    store: node.durable && "on disk",
    Redis: node.resp,
    HTTP: node.http,
    version: node.report?.version,
    incarnation: node.id,
  }).filter(([, value]) => value);
}
