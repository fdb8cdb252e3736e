// Builds elements. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

// el makes an element. Children that are false, null or empty are left out.
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// label shows a name that a user chose. It cannot reorder the text around it.
export const label = (text) => el("bdi", "label", text);

// A word that has right-to-left letters or marks, without the punctuation that ends it.
const backwardWord = String.raw`[^\s,]*[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}\p{Bidi_Control}](?:[^\s,]*[^\s,.:;])?`;
const backwardName = new RegExp(`(${backwardWord}(?: ${backwardWord})*)`, "u");

// sentence returns the parts of an English text, whose names must not turn it round.
export const sentence = (text) => text.split(backwardName).map((part, i) => (i % 2 ? label(part) : part));

export function bar(fraction) {
  const element = el("div", "bar");
  element.style.setProperty("--fraction", Math.min(1, fraction || 0));
  return element;
}

const shown = new WeakMap();

// show fills a container with render(data), unless it shows that data already.
// So text can be selected, and tooltips read, while the rest of the page moves.
export function show(container, data, render) {
  const key = JSON.stringify(data);
  if (shown.get(container) === key) return;
  shown.set(container, key);
  container.replaceChildren(...render(data).filter(Boolean));
}
