// The measures of a warp's picture, which its layouts over sectors and over banks share.

const LANES = 32;
const SECTOR_BYTES = 32;
const LINE_BYTES = 128;
const BANKS = 32;
const BANK_BYTES = 4;

/** From the top of the picture, in pixels. */
const LANE_TOP = 20;
const LANE_BOTTOM = 42;
const MEMORY_TOP = 136;
const BYTE_HEIGHT = 4;

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** A lane's bytes. Its thread enters memory at `entry`, and it contends with the other lanes of its `unit`.
 * @typedef {Box & {entry: number, unit: number}} Landing */
/** @typedef {{landings: (Landing | null)[], backdrop: Child}} WarpLayout */

/** @param {Warp} warp */
function activeLanes(warp) {
  return warp.offsets.flatMap((offset, lane) => (offset == null ? [] : [{ lane, offset }]));
}

/** The same lanes with their bytes side by side, which costs the ideal.
 * @param {Warp} warp @returns {Warp} */
function packedWarp(warp) {
  const step = warp.passes ? Math.max(warp.size, BANK_BYTES) : warp.size;
  let next = 0;
  const offsets = warp.offsets.map((offset) => (offset == null ? null : step * next++));
  const passes = warp.passes && offsets.map((offset) => Math.floor((offset ?? 0) / LINE_BYTES));
  return { ...warp, offsets, passes, cost: warp.ideal };
}

/** @param {Warp} warp */
function passCount(warp) {
  return 1 + Math.max(...(warp.passes ?? []));
}

/** @param {Warp} warp */
function passHeight(warp) {
  return clamp(Math.floor(256 / passCount(warp)), 8, 26);
}

/** @param {Warp} warp */
function warpHeight(warp) {
  return MEMORY_TOP + (warp.passes ? passCount(warp) * passHeight(warp) : SECTOR_BYTES * BYTE_HEIGHT) + 48;
}

/** The left edge of memory, and a 32nd of its width.
 * @param {number} width */
function laneGrid(width) {
  const left = width < 520 ? 18 : 28;
  return { left, pitch: (width - left) / LANES };
}

/** The lanes stand over their banks. Over sectors they stand closer, so that scattered ones are seen to fan out.
 * @param {Warp} warp @param {number} width */
function laneRow(warp, width) {
  const grid = laneGrid(width);
  const pitch = warp.passes ? grid.pitch : Math.min(25, grid.pitch * (width < 520 ? 0.75 : 1));
  return { left: grid.left + (LANES * (grid.pitch - pitch)) / 2, pitch };
}

/** @param {Warp} warp @param {Warp} scaleOf @param {number} width */
function warpLayout(warp, scaleOf, width) {
  return (warp.passes ? bankLayout : sectorLayout)(warp, scaleOf, width);
}
