// Plots the last minutes of the whole grid.

import { byId, el, show } from "./dom.js";
import { bytes, latency, roughly } from "./format.js";

// A line is broken where points are further apart than this.
const gapSeconds = 5;

const measures = [
  { name: "Calls a second", field: "calls_per_second", format: roughly },
  { name: "Latency, 99th percentile", field: "latency", format: latency },
  { name: "Memory", field: "memory", format: bytes },
];

export function renderPlots({ trend }) {
  show(byId("plots"), trend, () => measures.map((measure) => plot(measure, trend)));
}

function plot({ name, field, format }, trend) {
  const points = trend.filter((point) => field in point).map((point) => ({ age: point.age, value: point[field] }));
  const peak = Math.max(0, ...points.map((point) => point.value));
  const spanSeconds = 60 * Math.max(1, Math.ceil(((trend[0]?.age ?? 0) - gapSeconds) / 60));
  const latest = points.at(-1);
  return el("figure", `plot-${field}`,
    el("figcaption", "", name), el("strong", "", latest?.age <= gapSeconds ? format(latest.value) : "–"),
    line(points, peak, spanSeconds),
    el("small", "", `last ${spanSeconds / 60} min`), el("small", "", peak > 0 && `peak ${format(peak)}`),
  );
}

// line scales values from 0 to the peak. A point without neighbours shows as a dot.
function line(points, peak, spanSeconds) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(byId("ring").namespaceURI, tag));
  const steps = points.map(({ age, value }, i) => {
    const place = `${Math.max(0, spanSeconds - age).toFixed(1)} ${(1 - value / (peak || 1)).toFixed(3)}`;
    return i > 0 && points[i - 1].age - age <= gapSeconds ? `L${place}` : `M${place}h0`;
  });
  path.setAttribute("d", steps.join(""));
  svg.setAttribute("viewBox", `0 0 ${spanSeconds} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = true; // The figures around it say as much.
  svg.append(path);
  return svg;
}
