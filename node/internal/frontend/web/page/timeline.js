// Shows the latest events of the log.

import { byId, el, sentence, show } from "./dom.js";
import { clock } from "./format.js";

const tones = { JOIN: "good", RESUME: "good", VIEW: "busy", LEAVE: "busy", HOLD: "warn", SHRINK: "warn", STOPPED: "warn", DOWN: "bad", LOST: "bad", RESTORE: "bad" };

export function renderTimeline({ timeline }) {
  show(byId("timeline"), timeline, () => (timeline.length > 0 ? timeline.flatMap(rows) : [el("li", "empty", "No events yet.")]));
}

function rows(event) {
  const date = new Date(event.time);
  const today = date.toDateString() === new Date().toDateString();
  const time = el("time", "", today ? clock(date) : date.toLocaleDateString("en-GB", { day: "numeric", month: "short" }));
  time.title = `${date.toLocaleString()}, position ${event.position}`;
  // The log has DOWN for a clean leave too.
  const kind = event.exit?.toUpperCase() ?? event.type;
  return [
    el("li", "", time, el("span", `badge ${tones[kind] ?? ""}`, kind), el("span", "text", ...sentence(event.text))),
    event.cut && el("li", "empty cut", "Earlier events are not shown. ", el("code", "", "pushgrid history"), " lists those that the log still has."),
  ];
}
