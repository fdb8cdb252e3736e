// Points to the same page on other nodes.

import { el, label } from "./dom.js";

const most = 3;

// otherPages lists a few live nodes and their addresses, first those that last answered.
export function otherPages({ name, nodes }) {
  return nodes
    .filter((node) => node.name !== name && !node.down && node.http && URL.canParse(`http://${node.http}/`))
    .toSorted((a, b) => !a.report - !b.report)
    .slice(0, most)
    .map((node) => [node.name, `http://${node.http}/`]);
}

export function pageLinks(pages) {
  const links = pages.map(([name, href]) => Object.assign(el("a", "", label(name)), { href }));
  return ["Other nodes serve this page too: ", ...links.flatMap((link, i) => [link, i < links.length - 1 ? ", " : "."])];
}
