// Keeps the page up to date for as long as it is in sight.

import { byId } from "./dom.js";
import { clock } from "./format.js";
import { renderNodes } from "./nodes.js";
import { renderPushes } from "./pushes.js";
import { renderRing } from "./ring.js";
import { segmentsOf } from "./segments.js";
import { renderSummary, renderVerdict } from "./summary.js";
import { renderTimeline } from "./timeline.js";

const pauseMillis = 500;
const patienceMillis = 3000;

let heard = null; // when the node last answered

// fetchOverview returns null if the node does not answer properly, and in time.
async function fetchOverview() {
  try {
    const response = await fetch("page/overview", { signal: AbortSignal.timeout(patienceMillis) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

function render(overview) {
  const segments = segmentsOf(overview);
  renderSummary(overview, segments);
  renderRing(overview, segments);
  renderNodes(overview);
  renderPushes(overview);
  renderTimeline(overview);
}

function renderSilence() {
  renderVerdict("No answer", "bad");
  const age = heard ? `What you see is from ${clock(heard)}. ` : "";
  byId("silence").textContent = `This node does not answer. ${age}The grid may be well: any other node serves this page too.`;
}

async function refresh() {
  const overview = await fetchOverview();
  byId("silence").hidden = overview !== null;
  document.body.classList.toggle("stale", overview === null);
  if (overview === null) return renderSilence();
  heard = new Date();
  render(overview);
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, pauseMillis);
  }
}

poll();
