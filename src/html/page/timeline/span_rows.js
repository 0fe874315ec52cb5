// The timeline's spans, as columns of numbers. src/html/spans.c describes their bytes.

/** Spans in order of their starts. `busy[i]` sums the time that those before the i-th cover.
 * @typedef {object} SpanRow
 * @property {Track} track
 * @property {number} count
 * @property {number} last the latest end
 * @property {Float64Array} start
 * @property {Float64Array} end
 * @property {Float64Array} busy
 * @property {Uint32Array} label
 * @property {Uint32Array} correlation
 * @property {Float64Array | null} amount
 * @property {Uint32Array | null} merged */

/** @typedef {{row: SpanRow, index: number}} SpanAt */

/** @param {TracksPart} part @param {Uint8Array} bytes @returns {SpanRow[]} */
function decodeRows(part, bytes) {
  let at = 0;
  /** Null for a column of zeros. Bit operators would cut the numbers to 32 bits.
   * @template {Float64Array | Uint32Array} T @param {new (count: number) => T} Kind @param {number} count */
  const column = (Kind, count) => {
    if (!bytes[at++]) return null;
    const values = new Kind(count);
    for (let i = 0; i < count; i++) {
      let value = bytes[at] & 127;
      for (let weight = 128; bytes[at++] & 128; weight *= 128) value += (bytes[at] & 127) * weight;
      values[i] = value;
    }
    return values;
  };
  const signed = (/** @type {number} */ zigzag) => (zigzag & 1 ? -(zigzag + 1) / 2 : zigzag / 2);

  return part.tracks.flatMap((track) =>
    track.rows.map((count) => {
      const start = column(Float64Array, count) ?? new Float64Array(count);
      const end = column(Float64Array, count) ?? new Float64Array(count);
      const label = column(Uint32Array, count) ?? new Uint32Array(count);
      const steps = column(Float64Array, count);
      const amount = column(Float64Array, count);
      const merged = column(Uint32Array, count);
      const correlation = new Uint32Array(count);
      const busy = new Float64Array(count + 1);
      let last = 0;
      for (let i = 0; i < count; i++) {
        busy[i + 1] = busy[i] + (amount && merged?.[i] ? amount[i] : end[i]);
        start[i] = (i ? end[i - 1] : 0) + signed(start[i]);
        end[i] += start[i];
        last = Math.max(last, end[i]);
        if (steps) correlation[i] = (i ? correlation[i - 1] : 0) + signed(steps[i]);
      }
      return { track, count, last, start, end, busy, label, correlation, amount, merged };
    }),
  );
}

/** The first span that starts at or after a time.
 * @param {SpanRow} row @param {number} ns @param {number} [from] @returns {number} */
function firstFrom(row, ns, from = 0) {
  return d3.bisectLeft(row.start, ns, from);
}

/** Of some spans, the one that is running when half of their time is spent: most likely, one of the longest kind.
 * @param {SpanRow} row @param {number} from @param {number} to @returns {number} */
function typicalSpan({ busy }, from, to) {
  return d3.bisectRight(busy, (busy[from] + busy[to]) / 2, from + 1, to) - 1;
}

/** The span at a time, or the nearest within `reach` of it; else null.
 * @param {SpanRow} row @param {number} ns @param {number} reach */
function spanNear(row, ns, reach) {
  const next = firstFrom(row, ns);
  const behind = next ? ns - row.end[next - 1] : Number.POSITIVE_INFINITY;
  const ahead = next < row.count ? row.start[next] - ns : Number.POSITIVE_INFINITY;
  return Math.min(behind, ahead) <= reach ? { row, index: behind <= ahead ? next - 1 : next } : null;
}

/** @param {Track} track */
function isOnDevice(track) {
  return track.kind === "stream" || track.kind === "migrations";
}

/** The call that queued a span of a GPU, or the first work that a call queued.
 * @param {SpanRow[]} rows @param {SpanAt} span */
function partnerOf(rows, { row: own, index }) {
  const correlation = own.correlation[index];
  for (const row of correlation ? rows : []) {
    if (row.track.process !== own.track.process || isOnDevice(row.track) === isOnDevice(own.track)) continue;
    const found = row.correlation.indexOf(correlation);
    if (found >= 0) return { row, index: found };
  }
  return null;
}
