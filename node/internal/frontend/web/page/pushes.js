// Shows who is pushing to whom, how fast, and for how much longer.

import { chip, paint } from "./colour.js";
import { bar, byId, el, sentence, show } from "./dom.js";
import { bytes, count, duration, plural, sum } from "./format.js";

const done = (push) => push.segments_left === 0;

export function renderPushes({ pushes }) {
  const urgency = (push) => (push.blocked ? 0 : done(push) ? 2 : 1);
  const current = pushes.toSorted((a, b) => urgency(a) - urgency(b));
  show(byId("pushes"), current, () => (current.length > 0 ? current.map(row) : [el("li", "empty", "Nothing is being pushed.")]));
  byId("pushes-summary").textContent = current.every(done) ? "" : summary(current);
}

// summary expects the rehash to end when its slowest sender does. Nobody knows when
// a blocked push will.
function summary(pushes) {
  const left = (some) => sum(some, (push) => push.bytes_left);
  const rate = (some) => sum(some, (push) => push.bytes_per_second);
  const blocked = pushes.filter((push) => push.blocked);
  if (blocked.length > 0) return `${bytes(left(pushes))} to go · ${bytes(left(blocked))} blocked`;
  const senders = [...Map.groupBy(pushes, (push) => push.from).values()].filter((own) => rate(own) > 0);
  const seconds = Math.max(...senders.map((own) => left(own) / rate(own)));
  return `${bytes(left(pushes))} to go` + (senders.length > 0 ? ` · ${pace(rate(pushes), seconds)}` : "");
}

const pace = (rate, seconds) => `${bytes(rate)}/s · ${duration(seconds)} left`;

function row(push) {
  const segments = push.segments_done + push.segments_left;
  const size = push.bytes_sent + push.bytes_left;
  const progress = paint(bar(size > 0 ? push.bytes_sent / size : push.segments_done / segments), push.to);
  progress.title = `${bytes(push.bytes_sent)} of ${bytes(size)}, in ${plural(segments, "segment")}`;
  return el("li", "",
    el("span", "route", chip(push.from), el("span", "to", "→", chip(push.to))),
    progress,
    el("span", "tally", `${count(push.segments_done)}/${count(segments)}`),
    outlook(push),
  );
}

function outlook(push) {
  if (push.blocked) return el("span", "blocked", ...sentence(`Blocked: ${push.blocked}`));
  if (done(push)) return el("span", "pace", `done, ${bytes(push.bytes_sent)}`);
  const rate = push.bytes_per_second;
  if (rate > 0) return el("span", "pace", pace(rate, push.bytes_left / rate));
  return el("span", "pace", push.bytes_sent > 0 ? `${bytes(push.bytes_left)} to go` : "waiting");
}
