// Shows the nodes as cards, grouped by site and rack.

import { chip, paint } from "./colour.js";
import { bar, byId, el, label, show } from "./dom.js";
import { bytes, count, plural, roughly } from "./format.js";
import { tones } from "./summary.js";

const nearlyFull = 0.9;
const alphabet = new Intl.Collator("en", { numeric: true });

export function renderNodes({ nodes, health }) {
  const judged = nodes.map((node) => ({ ...node, problem: health.problems.find((problem) => problem.nodes.includes(node.name)) }));
  show(byId("nodes"), judged, () => groups(judged, "site", (site) => groups(site, "rack", cards)));
}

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

function cards(nodes) {
  return nodes.toSorted((a, b) => alphabet.compare(a.name, b.name)).map(card);
}

function card(node) {
  const { report } = node;
  const [state, tone] = stateOf(node);
  const element = el("article", node.down ? "node down" : "node",
    el("h4", "", chip(node.name), state && el("span", `badge ${tone}`, state)),
    node.down ? el("p", "", "Chains still name it.") : el("p", "", ...share(node)),
    report && el("p", "", el("span", "", `${roughly(report.entries)} entries`), el("span", "", `${roughly(report.calls_per_second)} calls/s`)),
    report?.capacity > 0 && el("p", "data", el("span", "", `${bytes(report.bytes)} of data`), el("span", "", `fits ${bytes(report.capacity)}`)),
    report && memory(report.memory),
  );
  element.title = details(node);
  return paint(element, node.name);
}

function share({ copies, target, heads }) {
  const text = copies === target ? plural(copies, "copy", "copies") : `${count(copies)} → ${count(target)} copies`;
  return [el("span", "", text), el("span", "", plural(heads, "head"))];
}

function memory({ used, limit }) {
  const full = limit > 0 && used / limit >= nearlyFull;
  return el("div", full ? "memory full" : "memory", limit > 0 && bar(used / limit), limit > 0 ? `${bytes(used)} of ${bytes(limit)}` : bytes(used));
}

// stateOf picks the one thing that an operator most needs to know of a node.
function stateOf(node) {
  if (node.held) return ["restarting", "busy"];
  if (node.down) return ["down", "bad"];
  if (node.problem) return [node.problem.cause.replaceAll("_", " "), tones[node.problem.level]];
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
  }).filter(([, value]) => value).map((pair) => pair.join(": ")).join("\n");
}
