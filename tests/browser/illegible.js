// Lists the texts of a page that are cut off, or whose contrast is under the 4.5:1 of WCAG AA.
{
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of ["white", ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };

  const faults = new Set();
  const judged = new Set();
  for (const element of document.body.querySelectorAll("*")) {
    const hasText = [...element.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim());
    if (!hasText || !element.checkVisibility()) continue;
    const text = element.textContent.slice(0, 50);
    if (element.clientWidth > 0 && element.scrollWidth > element.clientWidth + 1) faults.add(`${text}: cut off`);

    const behind = [];
    for (let e = element; e; e = e.parentElement) behind.unshift(getComputedStyle(e).backgroundColor);
    const layers = [...behind, getComputedStyle(element).color];
    if (judged.has(String(layers))) continue;
    judged.add(String(layers));
    const [dark, light] = [luminance(behind), luminance(layers)].sort((a, b) => a - b);
    const contrast = (light + 0.05) / (dark + 0.05);
    if (contrast < 4.5) faults.add(`${text}: contrast ${contrast.toFixed(2)}`);
  }
  [...faults];
}
