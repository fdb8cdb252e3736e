// Gives each node a colour, which it keeps across restarts while the page is open.

import { el, label } from "./dom.js";

const places = new Map();

// paint sets the hue and shade from which the style sheet mixes a node's colour.
// Steps of the golden angle keep any number of hues apart. They leave out the
// reds and ambers, which mean trouble.
export function paint(element, name) {
  if (!places.has(name)) places.set(name, places.size);
  const place = places.get(name);
  element.dataset.node = name;
  element.style.setProperty("--hue", 105 + (((0.6 + place * 0.618034) % 1) * 255));
  element.style.setProperty("--shade", [0, 0.1, -0.1][Math.floor(place / 3) % 3]);
  return element;
}

// chip is a node's name beside its colour.
export const chip = (name) => paint(el("span", "chip", label(name)), name);
