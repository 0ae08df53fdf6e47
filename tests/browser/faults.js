// What a reader would trip over on the page as it is drawn now: a list of sentences, empty if all is well.
() => {
  const LEAST_CONTRAST = 3, faults = [];
  const DISABLED = ":disabled, [data-disabled], .stElementContainer:has(input:disabled)";
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const remembered = (work, known = new Map()) => (key) => known.get(key) ?? known.set(key, work(key)).get(key);
  const styleOf = remembered(getComputedStyle);
  const rgba = remembered((colour) => {
    paint.clearRect(0, 0, 1, 1);
    paint.fillStyle = colour;
    paint.fillRect(0, 0, 1, 1);
    return [...paint.getImageData(0, 0, 1, 1).data];
  });
  const over = (top, below) => below.map((value, at) => value + ((top[at] - value) * top[3]) / 255);
  const backdrop = remembered((element) =>
    element ? over(rgba(styleOf(element).backgroundColor), backdrop(element.parentElement)) : [255, 255, 255],
  );
  const linear = (value) => ((value / 255 + 0.055) / 1.055) ** 2.4;
  const luminance = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;

  // What its ancestors leave of an element. Only the height of the page itself does not count.
  const EVERYWHERE = { left: -Infinity, right: Infinity, top: -Infinity, bottom: Infinity };
  const common = (one, other) => ({
    left: Math.max(one.left, other.left), right: Math.min(one.right, other.right),
    top: Math.max(one.top, other.top), bottom: Math.min(one.bottom, other.bottom),
  });
  const PAGES = '.stMain, .ec-deck > main, [role="dialog"]';
  const frame = remembered((element) => {
    if (!element || element.matches(PAGES)) return EVERYWHERE;
    const outer = frame(element.parentElement);
    return styleOf(element).overflowX === "visible" ? outer : common(outer, element.getBoundingClientRect());
  });

  const top = ['[role="dialog"]', ".ec-deck", '.stMain', "body"].map((one) => document.querySelector(one)).find(Boolean);
  const lines = [], walker = document.createTreeWalker(top, NodeFilter.SHOW_TEXT), range = new Range();
  while (walker.nextNode()) {
    const node = walker.currentNode, element = node.parentElement, text = node.data.trim(), said = `"${text.slice(0, 70)}"`;
    if (!text || element.closest("canvas") || !element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) continue;
    range.selectNodeContents(node);
    const boxes = [...range.getClientRects()], limits = frame(element), style = styleOf(element);
    const seen = boxes.map((box) => common(box, limits)).filter((box) => box.right - box.left > 1 && box.bottom - box.top > 4);
    // Text for screen readers only.
    if (limits.right - limits.left <= 1 || !seen.length) continue;
    const behind = backdrop(element), ink = over(rgba(element instanceof SVGElement ? style.fill : style.color), behind);
    const ratio = luminance(ink) / luminance(behind);
    if (Math.max(ratio, 1 / ratio) < LEAST_CONTRAST && !element.closest(DISABLED)) faults.push(`${said} is invisible`);
    if (boxes.some((box) => box.right > limits.right + 2 || box.left < limits.left - 2)) faults.push(`${said} is cut`);
    if (seen.some((box) => box.right > innerWidth + 1 || box.left < -1)) faults.push(`${said} is off the screen`);
    if (boxes.length > 2 && text.length / boxes.length < 4 && !text.includes("\n")) faults.push(`${said} runs down the page`);
    // A bar that stays in place may cover what scrolls under it.
    lines.push(...seen.map((box) => ({ ...box, node, said, layer: element.closest(PAGES) })));
  }
  lines.sort((one, other) => one.top - other.top);
  lines.forEach((one, at) => {
    for (let next = at + 1; next < lines.length && lines[next].top < one.bottom; next++) {
      const other = lines[next], shared = common(one, other);
      const isCovered = shared.right - shared.left > 1.5 && shared.bottom - shared.top > 0.3 * (one.bottom - one.top);
      if (isCovered && one.node !== other.node && one.layer === other.layer) faults.push(`${one.said} overlaps ${other.said}`);
    }
  });
  for (const element of [document.documentElement, ...document.querySelectorAll(`${PAGES}, .ec-table`)]) {
    if (element.scrollWidth > element.clientWidth + 1) faults.push(`${element.className || "the page"} scrolls sideways`);
  }
  return [...new Set(faults)];
};
