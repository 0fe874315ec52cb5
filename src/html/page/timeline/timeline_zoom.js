// Zooming and panning along the time axis, with D3's zoom for the wheel, dragging and pinching.

const NARROWEST_NS = 20;

/** Which events zoom. While the page scrolls past, the wheel goes on scrolling it.
 * @param {HTMLElement} surface */
function zoomFilter(surface) {
  let scrolledAt = Number.NEGATIVE_INFINITY;
  const noteScrolling = (/** @type {WheelEvent} */ event) => {
    if (event.target !== surface) scrolledAt = event.timeStamp;
  };
  addEventListener("wheel", noteScrolling, { passive: true });
  return (/** @type {any} */ given) => {
    const event = d3.event ?? given; // D3 passes the event only since its version 6
    if (event.type !== "wheel") return !event.button;
    const scrolls = !event.ctrlKey && (event.timeStamp - scrolledAt < 400 || event.shiftKey);
    if (scrolls) scrolledAt = event.timeStamp;
    return !scrolls;
  };
}

/** Within, everything is in shares of the whole axis.
 * @param {HTMLElement} surface @param {number} total in nanoseconds @param {() => void} changed */
function timeZoom(surface, total, changed) {
  const selection = d3.select(surface);
  const deepest = Math.max(1, total / NARROWEST_NS);
  const zoom = d3.zoom().scaleExtent([1, deepest]).filter(zoomFilter(surface)).clickDistance(4).on("zoom", changed);
  selection.call(zoom).on("dblclick.zoom", null).style("touch-action", "pan-y");
  let width = 1;
  let shareOf = foldedScale([], total);

  /** @returns {Stretch} */
  const inSight = () => {
    const transform = d3.zoomTransform(surface);
    return [transform.invertX(0) / width, transform.invertX(width) / width];
  };
  /** @param {number} from @param {number} to */
  const showShares = (from, to) => {
    const length = clamp(to - from, 1 / deepest, 1);
    const start = clamp((from + to - length) / 2, 0, 1 - length);
    selection.call(zoom.transform, d3.zoomIdentity.scale(1 / length).translate(-start * width, 0));
  };
  return {
    /** A scale from nanoseconds to pixels. */
    pixels() {
      const transform = d3.zoomTransform(surface);
      return shareOf
        .copy()
        .range(shareOf.range().map((/** @type {number} */ share) => transform.applyX(share * width)));
    },
    /** @param {number} from @param {number} to @param {number} [margin] on each side, over what is between them */
    show(from, to, margin = 0) {
      const extra = margin * (shareOf(to) - shareOf(from));
      showShares(shareOf(from) - extra, shareOf(to) + extra);
    },
    /** Keeps the same time in sight, as does `resize`.
     * @param {Stretch[]} folds */
    fold(folds) {
      const times = inSight().map(shareOf.invert);
      shareOf = foldedScale(folds, total);
      showShares(shareOf(times[0]), shareOf(times[1]));
    },
    /** @param {number} newWidth */
    resize(newWidth) {
      const shares = inSight();
      width = newWidth;
      const extent = [0, width].map((x) => [x, 0]);
      zoom.extent(extent).translateExtent(extent);
      showShares(...shares);
    },
    /** @param {number} factor above 1 to zoom in @param {number} [around] a time that stays where it is, if in sight */
    scale(factor, around) {
      const [from, to] = inSight();
      const wanted = around == null ? -1 : shareOf(around);
      const fixed = wanted >= from && wanted <= to ? wanted : (from + to) / 2;
      showShares(fixed - (fixed - from) / factor, fixed + (to - fixed) / factor);
    },
    /** @param {number} screens */
    pan(screens) {
      const [from, to] = inSight();
      showShares(from + screens * (to - from), to + screens * (to - from));
    },
  };
}
