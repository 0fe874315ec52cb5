// Numbers as words, with three digits. Unknown is a dash.

/** @typedef {number | null | undefined} Figure */

const UNKNOWN = "–";

/** @param {Figure} value @param {string[]} units @param {number} [step] */
function scaled(value, units, step = 1000) {
  if (value == null || !Number.isFinite(value)) return UNKNOWN;
  let unit = 0;
  let rest = value;
  for (; Math.abs(rest) >= 999.5 && unit + 1 < units.length; unit++) rest /= step;
  return `${Number(rest.toPrecision(3))}\u00a0${units[unit]}`.trim();
}

/** @param {Figure} ns */
function formatTime(ns) {
  return scaled(ns, ["ns", "µs", "ms", "s"]);
}

/** With every digit that tells a nanosecond from the next.
 * @param {number} ns */
function formatMoment(ns) {
  const power = clamp(Math.floor(Math.log10(ns) / 3), 0, 3);
  return `${Number((ns / 1000 ** power).toFixed(3 * power))}\u00a0${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {Figure} count */
function formatCount(count) {
  return scaled(count, ["", "k", "M", "G", "T", "P"]);
}

/** @param {Figure} bytes */
function formatBytes(bytes) {
  return scaled(bytes, ["B", "KiB", "MiB", "GiB", "TiB"], 1024);
}

/** @param {Figure} giga @param {string} unit such as "B/s" */
function formatRate(giga, unit) {
  return scaled(giga && giga * 1e3, [`M${unit}`, `G${unit}`, `T${unit}`, `P${unit}`]);
}

/** @param {Figure} share from 0 to 1 */
function formatShare(share) {
  if (share == null || !Number.isFinite(share)) return UNKNOWN;
  return share > 0 && share < 0.0005 ? "<0.1%" : `${Number((100 * share).toFixed(share < 0.0995 ? 1 : 0))}%`;
}

/** @param {Figure} ratio */
function formatRatio(ratio) {
  return ratio == null ? UNKNOWN : `${ratio.toFixed(ratio < 1.995 ? 2 : ratio < 19.95 ? 1 : 0)}×`;
}

const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {Figure} value */
function formatWhole(value) {
  return value == null ? UNKNOWN : WHOLE_NUMBERS.format(value);
}

/** @param {number} count @param {string} one @param {string} [many] */
function plural(count, one, many = `${one}s`) {
  return `${formatWhole(count)} ${count === 1 ? one : many}`;
}

/** Without the dimensions at its end that are 1.
 * @param {Size} size */
function formatSize(size) {
  return size.slice(0, size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1).join("×");
}

/** @param {Size} grid @param {Size} block */
function formatShape(grid, block) {
  return `${formatSize(grid)} ${Math.max(...grid) > 1 ? "blocks" : "block"} of ${formatSize(block)}`;
}

/** @param {string} words */
function capitalised(words) {
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Prose, with what stands between backticks as code.
 * @param {string} words */
function prose(words) {
  return words.split(/`([^`]+)`/).map((part, i) => (i % 2 ? html("code", "", part) : part));
}
