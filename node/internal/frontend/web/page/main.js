// Keeps the page up to date for as long as it is in sight.

import { byId } from "./dom.js";
import { renderNodes } from "./nodes.js";
import { renderPlots } from "./plots.js";
import { renderPushes } from "./pushes.js";
import { renderRing } from "./ring.js";
import { segmentsOf } from "./segments.js";
import { renderSilence } from "./silence.js";
import { renderSummary } from "./summary.js";
import { renderTimeline } from "./timeline.js";

const pauseMillis = 500;
const patienceMillis = 3000;

let latest = null; // the node's last answer, and when it came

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
  renderPlots(overview);
  renderRing(overview, segments);
  renderNodes(overview);
  renderPushes(overview);
  renderTimeline(overview);
}

async function refresh() {
  const overview = await fetchOverview();
  byId("silence").hidden = overview !== null;
  document.body.classList.toggle("stale", overview === null);
  if (overview === null) return renderSilence(latest);
  latest = { overview, heard: new Date() };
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
