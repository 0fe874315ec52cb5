// The timeline's axis.

const TICK_ROOM = 110;

/** Round times in each stretch between the folds, as many as fit.
 * @param {Viewport} view @returns {number[]} */
function timeTicks({ from, to, x, width, folds }) {
  const edges = [from, ...folds.flat().map((ns) => clamp(ns, from, to)), to];
  return d3.range(0, edges.length, 2).flatMap((/** @type {number} */ i) => {
    const [start, end] = [edges[i], edges[i + 1]];
    const fits = (/** @type {number} */ ns) => Number.isInteger(ns) && x(ns) < Math.min(width, x(end)) - 66;
    return d3.ticks(start, end, Math.max(1, (x(end) - x(start)) / TICK_ROOM)).filter(fits);
  });
}

/** Deep in a long run, ticks count from the first, whose time is returned. Over a fold stands its length.
 * @param {SVGSVGElement} element @param {Viewport} view */
function drawTimeAxis(element, view) {
  const { from, to, x, width, folds } = view;
  const ticks = timeTicks(view);
  const base = from > 20 * (to - from) ? (ticks[0] ?? 0) : 0;
  const format = (/** @type {number} */ ns) => (base ? "+" : "") + (ns === base ? "0" : formatMoment(ns - base));
  const group = svg("g", { class: "axis", transform: "translate(0,21)" });
  d3.select(group).call(d3.axisTop(x).tickValues(ticks).tickFormat(format).tickSize(16).tickPadding(-11));
  const lengths = folds.map(([start, end]) => {
    const [left, right] = [start, end].map((ns) => clamp(x(ns), 0, width));
    const words = `⋯ ${formatTime(end - start)}`;
    return right - left > 60 && svg("text", { class: "folded", x: (left + right) / 2, y: 16 }, words);
  });
  replace(element, group, lengths);
  return base;
}
