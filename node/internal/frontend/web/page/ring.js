// Draws the segments as a wheel, with one band for each place in the chain.

import { chip, paint } from "./colour.js";
import { byId, el, show } from "./dom.js";
import { count, plural, runs } from "./format.js";
import { slotsOf } from "./segments.js";

// Radii, of a wheel that reaches to 100.
const rim = [95, 99.5];
const bands = [54, 92];
const gap = 0.8;

const svg = byId("ring");
let overview;
let wheel = []; // the segments, clockwise from the top
let pointed = null; // the place on the wheel under the pointer, from 0 to 1

export function renderRing(latest, segments) {
  overview = latest;
  wheel = [...segments];
  arrange();
}

function arrange() {
  const order = byId("order").querySelector(":checked").value;
  wheel.sort(order === "owner" ? byOwners : (a, b) => a.number - b.number);
  const nodes = overview.nodes.map((node) => node.id + node.down);
  show(svg, [order, nodes, overview.chains, overview.targets], draw);
  renderHub();
}

// byOwners gathers segments by head, then by the later owners. In each group,
// those that are about to move come last, so that they show as one arc.
function byOwners(a, b) {
  for (let i = 0; i < overview.owners; i++) {
    const difference = (a.places[i] ?? -1) - (b.places[i] ?? -1);
    if (difference !== 0) return difference;
  }
  return a.moving - b.moving || a.number - b.number;
}

// draw makes one path for each node, and one for each condition.
function draw() {
  const outlines = new Map();
  const trace = (radii, valueOf) => {
    for (const { first, start, length } of runs(wheel.map(valueOf), Object.is)) {
      if (first) outlines.set(first, (outlines.get(first) ?? "") + sector(radii, start, start + length));
    }
  };
  const width = (bands[1] - bands[0]) / overview.owners;
  for (let i = 0; i < overview.owners; i++) {
    const outer = bands[1] - i * width;
    trace([outer - width + gap, outer], ({ chain }) => (chain[i] && !chain[i].down ? chain[i] : "vacant"));
  }
  trace(rim, (segment) => segment.condition);

  return [...outlines].map(([subject, outline]) => {
    const path = document.createElementNS(svg.namespaceURI, "path");
    path.setAttribute("d", outline);
    if (typeof subject === "string") path.classList.add(subject);
    else paint(path, subject.name);
    return path;
  });
}

// sector outlines part of a band. Each edge is two arcs, as one cannot be a full circle.
function sector([inner, outer], from, to) {
  const point = (radius, place) => {
    const angle = (2 * Math.PI * place) / wheel.length;
    return `${(radius * Math.sin(angle)).toFixed(3)} ${(-radius * Math.cos(angle)).toFixed(3)}`;
  };
  const arc = (radius, clockwise, end) =>
    [(from + to) / 2, end].map((place) => `A${radius} ${radius} 0 0 ${clockwise} ${point(radius, place)}`).join("");
  return `M${point(outer, from)}${arc(outer, 1, to)}L${point(inner, to)}${arc(inner, 0, from)}Z`;
}

function renderHub() {
  const segment = pointed !== null && wheel[Math.floor(pointed * wheel.length)];
  const lines = segment ? describeSegment(segment) : describeGrid();
  byId("hub").replaceChildren(...lines.filter(Boolean));
}

function describeGrid() {
  if (wheel.length === 0) return [el("span", "", "no grid yet")];
  return [
    el("strong", "large", count(wheel.length)),
    el("span", "", `segments × ${plural(overview.owners, "owner")}`),
    el("span", "", `view ${overview.view}`),
  ];
}

function describeSegment({ number, chain, target, moving }) {
  const chips = (nodes) => el("span", "chips", ...nodes.map((node) => el(node.down ? "s" : "span", "", chip(node.name))));
  return [
    el("strong", "", `Segment ${number}`),
    el("span", "", `slots ${slotsOf(number, wheel.length).join("–")}`),
    chips(chain),
    moving && el("span", "", "moving to"),
    moving && chips(target),
  ];
}

function point(event) {
  const box = svg.getBoundingClientRect();
  const x = (200 * (event.clientX - box.left)) / box.width - 100;
  const y = (200 * (event.clientY - box.top)) / box.height - 100;
  const radius = Math.hypot(x, y);
  const onWheel = event.type !== "pointerleave" && radius >= bands[0] && radius <= rim[1];
  pointed = onWheel ? (Math.atan2(x, -y) / (2 * Math.PI) + 1) % 1 : null;
  if (overview) renderHub();
}

// spotlight dims every node's arcs but those of the node that the event is on.
function spotlight({ target }) {
  const name = target.closest("#nodes [data-node], #pushes [data-node]")?.dataset.node;
  for (const path of svg.querySelectorAll("[data-node]")) {
    path.classList.toggle("dim", name !== undefined && path.dataset.node !== name);
  }
}

svg.addEventListener("pointermove", point);
svg.addEventListener("pointerleave", point);
document.body.addEventListener("pointermove", spotlight);
byId("order").addEventListener("change", () => overview && arrange());
