// Says how old the page is while its node does not answer, and where else to look.

import { byId, show } from "./dom.js";
import { clock, duration } from "./format.js";
import { otherPages, pageLinks } from "./links.js";
import { renderVerdict } from "./summary.js";

// renderSilence takes the node's last answer, or null if there has been none.
export function renderSilence(latest) {
  renderVerdict("No answer", "bad");
  byId("age").textContent = latest ? `What you see is from ${clock(latest.heard)}, ${duration((Date.now() - latest.heard) / 1000)} ago.` : "";
  show(byId("elsewhere"), latest ? otherPages(latest.overview) : [], (pages) =>
    ["The grid may be well. ", ...(pages.length > 0 ? pageLinks(pages) : ["Any other node serves this page too."])]);
}
