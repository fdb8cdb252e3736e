// Shows the latest events of the log.

import { byId, el, show } from "./dom.js";
import { clock, plural, runs } from "./format.js";

const tones = { JOIN: "good", RESUME: "good", VIEW: "busy", LEAVE: "warn", HOLD: "warn", SHRINK: "warn", DOWN: "bad", LOST: "bad", RESTORE: "bad" };

export function renderTimeline({ timeline }) {
  // One rehash makes many handovers, which would bury the events that explain it.
  const rows = runs(timeline, (a, b) => a.type === "HANDOVER" && b.type === "HANDOVER");
  show(byId("timeline"), rows, () => (rows.length > 0 ? rows.map(row) : [el("li", "empty", "No events yet.")]));
}

function row({ first: event, length }) {
  const date = new Date(event.time);
  const today = date.toDateString() === new Date().toDateString();
  const time = el("time", "", today ? clock(date) : date.toLocaleDateString("en-GB", { day: "numeric", month: "short" }));
  time.title = `${date.toLocaleString()}, position ${event.position}`;
  const text = el("span", "text", el("bdi", "", event.text), length > 1 && el("small", "", `, after ${plural(length - 1, "other")}`));
  text.title = event.text;
  return el("li", "", time, el("span", `badge ${tones[event.type] ?? ""}`, event.type), text);
}
