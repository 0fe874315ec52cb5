// Folds the long pauses of the GPUs, so that microseconds of work show between milliseconds of host code.

const MOST_FOLDS = 24;

/** @typedef {[from: number, to: number]} Stretch */

/** The stretches in which no GPU does anything, but for those too short to matter.
 * @param {SpanRow[]} rows @param {number} total */
function idleStretches(rows, total) {
  /** @type {Stretch[]} */
  const busy = [];
  for (const { track, count, start, end } of rows)
    for (let i = 0; i < count && isOnDevice(track); i++) {
      const last = i ? busy[busy.length - 1] : null;
      if (last && start[i] - last[1] < total / 1e5) last[1] = Math.max(last[1], end[i]);
      else busy.push([start[i], end[i]]);
    }
  /** @type {Stretch[]} */
  const idle = [];
  let reached = 0;
  for (const [from, to] of busy.sort((a, b) => a[0] - b[0])) {
    if (from > reached) idle.push([reached, from]);
    reached = Math.max(reached, to);
  }
  if (busy.length && total > reached) idle.push([reached, total]);
  return idle;
}

/** As many of the longest pauses as are each long beside all that is left. In order of time.
 * @param {SpanRow[]} rows @param {number} total */
function foldsOf(rows, total) {
  const longest = idleStretches(rows, total).sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
  let [left, count] = [total, 0];
  for (const [i, [from, to]] of longest.slice(0, MOST_FOLDS).entries()) {
    left -= to - from;
    if (left > 0 && to - from > 0.2 * left) count = i + 1;
  }
  return longest.slice(0, count).sort((a, b) => a[0] - b[0]);
}

/** A scale from the run's time to the share of the axis, from 0 to 1. Within a fold, time merely runs faster.
 * @param {Stretch[]} folds @param {number} total */
function foldedScale(folds, total) {
  const share = Math.min(0.07, 0.4 / folds.length);
  const open = total - d3.sum(folds, (/** @type {Stretch} */ [from, to]) => to - from);
  const [times, shares] = [[0], [0]];
  const reach = (/** @type {number} */ ns, /** @type {boolean} */ folded) => {
    const length = ns - times[times.length - 1];
    if (length <= 0) return;
    times.push(ns);
    shares.push(shares[shares.length - 1] + (folded ? share : (length / open) * (1 - share * folds.length)));
  };
  for (const [from, to] of folds) {
    reach(from, false);
    reach(to, true);
  }
  reach(total, false);
  return d3.scaleLinear().domain(times).range(shares);
}
