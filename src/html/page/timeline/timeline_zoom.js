// Zooming and panning along the time axis, with D3's zoom for the wheel, dragging and pinching.

const NARROWEST_NS = 20;

/** @param {HTMLElement} surface @param {number} total in nanoseconds @param {() => void} changed */
function timeZoom(surface, total, changed) {
  const selection = d3.select(surface);
  let width = 1;
  // While the page scrolls past, the wheel goes on scrolling it.
  let scrolledAt = Number.NEGATIVE_INFINITY;
  addEventListener(
    "wheel",
    (event) => {
      if (!event.defaultPrevented && event.target !== surface) scrolledAt = event.timeStamp;
    },
    { passive: true },
  );
  const accepts = (/** @type {any} */ given) => {
    const event = d3.event ?? given; // D3 passes the event only since its version 6
    if (event.type !== "wheel") return !event.button;
    const scrolls = !event.ctrlKey && (event.timeStamp - scrolledAt < 400 || event.shiftKey);
    if (scrolls) scrolledAt = event.timeStamp;
    return !scrolls;
  };
  const zoom = d3
    .zoom()
    .scaleExtent([1, Math.max(1, total / NARROWEST_NS)])
    .filter(accepts)
    .clickDistance(4)
    .on("zoom", changed);
  selection.call(zoom).on("dblclick.zoom", null).style("touch-action", "pan-y");

  /** @returns {[from: number, to: number]} */
  const range = () =>
    d3
      .zoomTransform(surface)
      .rescaleX(d3.scaleLinear().domain([0, total]).range([0, width]))
      .domain();
  /** @param {number} from @param {number} to */
  const show = (from, to) => {
    const length = clamp(to - from, Math.min(total, NARROWEST_NS), total);
    const start = clamp((from + to - length) / 2, 0, total - length);
    selection.call(zoom.transform, d3.zoomIdentity.scale(total / length).translate((-start / total) * width, 0));
  };
  return {
    range,
    show,
    /** Keeps the same stretch of time in sight.
     * @param {number} newWidth */
    resize(newWidth) {
      const [from, to] = range();
      width = newWidth;
      const extent = [
        [0, 0],
        [width, 0],
      ];
      zoom.extent(extent).translateExtent(extent);
      show(from, to);
    },
    /** @param {number} factor above 1 to zoom in @param {number} [around] a time that stays where it is */
    scale(factor, around) {
      const [from, to] = range();
      const fixed = around != null && around >= from && around <= to ? around : (from + to) / 2;
      show(fixed - (fixed - from) / factor, fixed + (to - fixed) / factor);
    },
    /** @param {number} screens */
    pan(screens) {
      const [from, to] = range();
      show(from + screens * (to - from), to + screens * (to - from));
    },
  };
}

/** Deep in a long run, ticks count from the first, whose time is returned.
 * @param {SVGSVGElement} element @param {Viewport} view */
function drawTimeAxis(element, { from, to, width }) {
  const scale = d3.scaleLinear().domain([from, to]).range([0, width]);
  /** @type {number[]} */
  const ticks = scale
    .ticks(Math.max(2, width / 110))
    .filter((/** @type {number} */ ns) => Number.isInteger(ns) && scale(ns) < width - 50);
  const base = from > 20 * (to - from) ? (ticks[0] ?? 0) : 0;
  const format = (/** @type {number} */ ns) => (base ? "+" : "") + (ns === base ? "0" : formatMoment(ns - base));
  const group = svg("g", { class: "axis", transform: "translate(0,21)" });
  d3.select(group).call(d3.axisTop(scale).tickValues(ticks).tickFormat(format).tickSize(16).tickPadding(-11));
  replace(element, group);
  return base;
}
