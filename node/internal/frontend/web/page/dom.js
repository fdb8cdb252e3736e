// Builds elements. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

// el makes an element. Children that are false, null or empty are left out.
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// label shows a name that a user chose. It cannot reorder the text around it,
// and its tooltip has all of it when it is cut short.
export function label(text) {
  return Object.assign(el("bdi", "label", text), { title: text });
}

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
