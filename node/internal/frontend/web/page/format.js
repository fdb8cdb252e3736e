// Turns numbers into words.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => whole.format(n);
export const roughly = (n) => (n < 10000 ? whole : short).format(n);
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
export const clock = (date) => date.toLocaleTimeString("en-GB");
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; n >= 1000 && unit < units.length - 1; unit++) n /= 1024;
  return `${n.toFixed(unit > 0 && n < 10 ? 1 : 0)} ${units[unit]}`;
}

export function duration(seconds) {
  if (seconds < 100) return `${Math.ceil(seconds)} s`;
  if (seconds < 100 * 60) return `${Math.round(seconds / 60)} min`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

export function latency(seconds) {
  if (seconds < 0.001) return `${Math.round(seconds * 1e6)} µs`;
  return seconds < 1 ? `${short.format(seconds * 1000)} ms` : `${short.format(seconds)} s`;
}

// runs splits items into runs whose neighbours belong together.
export function runs(items, together) {
  const found = [];
  items.forEach((item, i) => {
    if (i > 0 && together(items[i - 1], item)) found.at(-1).length++;
    else found.push({ first: item, start: i, length: 1 });
  });
  return found;
}

// ranges writes rising numbers as "1–4, 9", and stops after a line's worth.
export function ranges(numbers) {
  const most = 14;
  const all = runs(numbers, (a, b) => b === a + 1);
  const text = all.slice(0, most).map(({ first, length }) => (length > 1 ? `${first}–${first + length - 1}` : first));
  const rest = sum(all.slice(most), (run) => run.length);
  return text.join(", ") + (rest > 0 ? ` and ${count(rest)} more` : "");
}
