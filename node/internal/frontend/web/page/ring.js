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
const arcs = byId("arcs");
let overview;
let wheel = []; // the segments, clockwise from the top
let chosen = null; // the place on the wheel that a pointer or the keyboard has picked

export function renderRing(latest, segments) {
  overview = latest;
  wheel = [...segments];
  arrange();
}

function arrange() {
  const order = byId("order").querySelector(":checked").value;
  wheel.sort(order === "owner" ? byOwners : (a, b) => a.number - b.number);
  const nodes = overview.nodes.map((node) => node.id + node.down);
  show(arcs, [order, nodes, overview.chains, overview.targets], draw);
  renderChoice();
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

function renderChoice() {
  const segment = wheel[chosen];
  byId("hub").replaceChildren(...(segment ? describeSegment(segment) : describeGrid()));
  show(byId("owners"), segment ? [segment.chain, segment.moving ? segment.target : []].map(namesOf) : null, describeOwners);
  byId("marker").setAttribute("d", segment ? sector([bands[0] - 3, rim[1]], chosen, chosen + 1) : "");
  const words = (nodes) => nodes.map((node) => node.name + (node.down ? " (down)" : "")).join(", ");
  Object.assign(svg, {
    ariaValueMax: Math.max(0, wheel.length - 1),
    ariaValueNow: chosen ?? 0,
    ariaValueText: segment ? `Segment ${segment.number}, owners ${words(segment.chain)}` + (segment.moving ? `, moving to ${words(segment.target)}` : "") : "None chosen",
  });
}

const namesOf = (nodes) => nodes.map(({ name, down }) => ({ name, down }));

function describeGrid() {
  if (wheel.length === 0) return [el("span", "", "no grid yet")];
  return [
    el("strong", "large", count(wheel.length)),
    el("span", "", `segments × ${plural(overview.owners, "owner")}`),
    el("span", "", `view ${overview.view}`),
  ];
}

function describeSegment({ number }) {
  return [el("strong", "", `Segment ${number}`), el("span", "", `slots ${slotsOf(number, wheel.length).join("–")}`)];
}

function describeOwners(owners) {
  if (!owners) return ["Point at a segment, tap it or use the arrow keys to see its owners."];
  const chips = (lead, nodes) => el("span", "chips", lead, ...nodes.map((node) => el(node.down ? "s" : "span", "", chip(node.name))));
  const [chain, target] = owners;
  return [chips("Owners: ", chain), target.length > 0 && chips("Moving to: ", target)];
}

function choose(place) {
  chosen = place;
  if (overview) renderChoice();
}

function point(event) {
  const box = svg.getBoundingClientRect();
  const x = (200 * (event.clientX - box.left)) / box.width - 100;
  const y = (200 * (event.clientY - box.top)) / box.height - 100;
  const radius = Math.hypot(x, y);
  const turn = (Math.atan2(x, -y) / (2 * Math.PI) + 1) % 1;
  choose(radius >= bands[0] && radius <= rim[1] ? Math.floor(turn * wheel.length) : null);
}

function step(event) {
  const [from, page] = [chosen ?? -1, Math.ceil(wheel.length / 32)];
  const back = chosen ?? 0;
  const to = {
    ArrowRight: from + 1, ArrowUp: from + 1, ArrowLeft: back - 1, ArrowDown: back - 1,
    PageUp: from + page, PageDown: back - page, Home: 0, End: -1, Escape: null,
  }[event.key];
  if (to === undefined || wheel.length === 0 || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  choose(to === null ? null : (to + wheel.length) % wheel.length);
}

// spotlight dims every node's arcs but those of the node that the event is on.
function spotlight({ target }) {
  const name = target.closest("#nodes [data-node], #pushes [data-node]")?.dataset.node;
  for (const path of svg.querySelectorAll("[data-node]")) {
    path.classList.toggle("dim", name !== undefined && path.dataset.node !== name);
  }
}

svg.addEventListener("pointermove", point);
svg.addEventListener("pointerdown", point);
// A finger leaves as it lifts, which is when its owner wants to read.
svg.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && choose(null));
svg.addEventListener("keydown", step);
for (const type of ["pointermove", "pointerdown", "focusin"]) document.body.addEventListener(type, spotlight);
byId("order").addEventListener("change", () => overview && arrange());
