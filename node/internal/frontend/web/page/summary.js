// Shows the grid at a glance: a verdict, a few figures, and whatever is wrong.

import { byId, el, label, show } from "./dom.js";
import { bytes, count, plural, ranges, roughly, sum } from "./format.js";

export function renderSummary(overview, segments) {
  byId("grid").textContent = overview.grid;
  show(byId("source"), [overview.name, overview.version], ([name, version]) => ["seen from ", label(name), version && " · ", version && label(version)]);
  renderVerdict(...verdictOf(overview));
  show(byId("figures"), figuresOf(overview), (figures) =>
    figures.map(([name, value, tone]) => el("div", tone, el("dt", "", name), el("dd", "", value))));
  show(byId("notices"), noticesOf(overview, segments), (notices) =>
    notices.map(([tone, lead, text]) => el("p", `notice ${tone}`, el("strong", "", lead), " ", text)));
}

export function renderVerdict(text, tone) {
  show(byId("verdict"), text, () => [text]);
  byId("verdict").className = `badge ${tone}`;
  document.title = `${text} · Pushgrid ${byId("grid").textContent}`;
}

function verdictOf({ ready, log, segments, settled }) {
  if (log.fault) return ["Log fault", "bad"];
  if (!ready) return ["Not ready", "warn"];
  if (segments.unavailable > 0) return ["Segments unavailable", "bad"];
  if (segments.missing_copies > 0) return [segments.moving > 0 ? "Restoring copies" : "Short of copies", "warn"];
  if (!log.reachable) return ["Log unreachable", "warn"];
  return settled ? ["Settled", "good"] : ["Rehashing", "busy"];
}

function figuresOf({ nodes, segments }) {
  const reports = nodes.map((node) => node.report).filter(Boolean);
  const members = nodes.filter((node) => !node.down).length;
  const unlessZero = (name, n, tone) => [name, count(n), n > 0 ? tone : ""];
  return [
    reports.length < members ? ["Members answering", `${reports.length} of ${members}`, "warn"] : ["Members", count(members)],
    ["Entries, all copies", roughly(sum(reports, (report) => report.entries))],
    ["Memory", bytes(sum(reports, (report) => report.memory.used))],
    ["Calls a second", roughly(sum(reports, (report) => report.calls_per_second))],
    unlessZero("Segments moving", segments.moving, "busy"),
    unlessZero("Missing copies", segments.missing_copies, "warn"),
    unlessZero("Unavailable", segments.unavailable, "bad"),
  ];
}

function noticesOf({ ready, log }, segments) {
  const about = (condition, tone, one, many) => {
    const numbers = segments.filter((segment) => segment.condition === condition).map((segment) => segment.number);
    return numbers.length > 0 && [tone, `${plural(numbers.length, one, many)}:`, ranges(numbers)];
  };
  return [
    log.fault && ["bad", "The log must be reseeded:", log.fault],
    !ready && ["warn", "This node takes no requests.", "It is starting, joining again or stopping, and may not know the latest."],
    ready && !log.reachable && ["warn", "JetStream does not answer.", "Settled segments keep serving; changes of membership wait."],
    about("unavailable", "bad", "segment has no live owner", "segments have no live owner"),
    about("short", "warn", "segment lacks a copy", "segments lack a copy"),
  ].filter(Boolean);
}
