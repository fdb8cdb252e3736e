// Shows the grid at a glance: a verdict, a few figures, and whatever is wrong.

import { byId, el, label, sentence, show } from "./dom.js";
import { bytes, count, ranges, roughly, sum } from "./format.js";
import { otherPages, pageLinks } from "./links.js";

export const tones = { ok: "good", busy: "busy", warning: "warn", critical: "bad" };

const hitRateSeconds = 60;

export function renderSummary(overview, segments) {
  byId("grid").textContent = overview.grid;
  show(byId("source"), [overview.name, overview.version], ([name, version]) => ["seen from ", label(name), version && " · ", version && label(version)]);
  renderVerdict(overview.health.title, tones[overview.health.level]);
  show(byId("figures"), figuresOf(overview), (figures) =>
    figures.map(([name, value, tone]) => el("div", tone, el("dt", "", name), el("dd", "", value))));
  show(byId("notices"), noticesOf(overview, segments), (notices) => notices.map(notice));
}

export function renderVerdict(text, tone) {
  show(byId("verdict"), text, () => [text]);
  byId("verdict").className = `badge ${tone}`;
  document.title = `${text} · Pushgrid ${byId("grid").textContent}`;
}

function figuresOf({ nodes, segments, balance, trend }) {
  const reports = nodes.map((node) => node.report).filter(Boolean);
  const members = nodes.filter((node) => !node.down).length;
  const atLeast = reports.length < members || segments.unavailable > 0 ? "≥ " : "";
  const unlessZero = (name, n, tone) => [name, count(n), n > 0 ? tone : ""];
  return [
    reports.length < members ? ["Members answering", `${reports.length} of ${members}`, "warn"] : ["Members", count(members)],
    ["Keys", atLeast + roughly(sum(reports, (report) => report.keys))],
    ["Hit rate, last minute", hitRate(trend.filter((point) => point.age <= hitRateSeconds))],
    ["Peak data to share", timesShare(balance?.bytes)],
    ["Peak calls to share", timesShare(balance?.calls)],
    unlessZero("Segments moving", segments.moving, "busy"),
    unlessZero("Missing copies", segments.missing_copies, "warn"),
    unlessZero("Unavailable", segments.unavailable, "bad"),
  ];
}

function hitRate(points) {
  const hits = sum(points, (point) => point.hits);
  const reads = hits + sum(points, (point) => point.misses);
  return reads > 0 ? `${((100 * hits) / reads).toFixed(1)}%` : "–";
}

// timesShare words the load of the member that is furthest above its share.
const timesShare = (peak) => (peak?.ratio ? `${peak.ratio.toFixed(2)}×` : "–");

// noticesOf leaves out what is only busy, which the panels below show better.
function noticesOf(overview, segments) {
  const { ready, health } = overview;
  const unavailable = segments.filter((segment) => segment.condition === "unavailable").map((segment) => segment.number);
  const textOf = ({ cause, text }) => (cause === "unavailable" ? `${text} Segments: ${ranges(unavailable)}` : text);
  return [
    ...health.problems.filter(({ level }) => level !== "busy").map((problem) => [tones[problem.level], `${problem.title}.`, textOf(problem), problem.remedy]),
    !ready && ["warn", "This node is not ready.", "It is waiting for its copies, or is out of the grid and may show what is out of date.", "", otherPages(overview)],
  ].filter(Boolean);
}

function notice([tone, lead, text, remedy, pages = []]) {
  return el("p", `notice ${tone}`, el("strong", "", lead), " ", ...sentence(text),
    remedy && el("span", "remedy", ...withCode(remedy)), pages.length > 0 && el("span", "remedy", ...pageLinks(pages)));
}

// withCode sets what lies between backquotes as a command.
const withCode = (text) => text.split("`").map((part, i) => el(i % 2 ? "code" : "span", "", ...sentence(part)));
