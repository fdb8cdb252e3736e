// Shows who is pushing to whom, how fast, and for how much longer.

import { chip, paint } from "./colour.js";
import { bar, byId, el, show } from "./dom.js";
import { bytes, count, duration, plural, sum } from "./format.js";

const done = (push) => push.segments_left === 0;

export function renderPushes({ pushes, settled }) {
  // Nodes remember their last pushes, which in a settled grid may be long past.
  const current = settled ? [] : pushes;
  const urgency = (push) => (push.blocked ? 0 : done(push) ? 2 : 1);
  current.sort((a, b) => urgency(a) - urgency(b));
  show(byId("pushes"), current, () => (current.length > 0 ? current.map(row) : [el("li", "empty", "Nothing is being pushed.")]));
  byId("pushes-summary").textContent = current.every(done) ? "" : summary(current);
}

function summary(pushes) {
  const left = sum(pushes, (push) => push.bytes_left);
  const rate = sum(pushes.filter((push) => !done(push)), (push) => push.bytes_per_second);
  return `${bytes(left)} to go` + (rate > 0 ? ` · ${pace(left, rate)}` : "");
}

const pace = (left, rate) => `${bytes(rate)}/s · ${duration(left / rate)} left`;

function row(push) {
  const segments = push.segments_done + push.segments_left;
  const size = push.bytes_sent + push.bytes_left;
  const progress = paint(bar(size > 0 ? push.bytes_sent / size : push.segments_done / segments), push.to);
  progress.title = `${bytes(push.bytes_sent)} of ${bytes(size)}, in ${plural(segments, "segment")}`;
  return el("li", "",
    el("span", "route", chip(push.from), "→", chip(push.to)),
    progress,
    el("span", "tally", `${count(push.segments_done)}/${count(segments)}`),
    outlook(push),
  );
}

function outlook(push) {
  if (push.blocked) return el("span", "blocked", `Blocked: ${push.blocked}`);
  if (done(push)) return el("span", "pace", `done, ${bytes(push.bytes_sent)}`);
  return el("span", "pace", push.bytes_per_second > 0 ? pace(push.bytes_left, push.bytes_per_second) : "waiting");
}
