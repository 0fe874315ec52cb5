// Where each lane of a request lands in the picture: in the sectors of global memory, or the banks of shared memory.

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

/** The sectors that a warp touches, in order, each at a position in sector widths. A jump in address leaves a gap.
 * @param {Warp} warp */
function sectorColumns(warp) {
  const numbers = new Set(activeLanes(warp).map(({ offset }) => Math.floor(offset / SECTOR_BYTES)));
  let position = -1;
  return [...numbers]
    .sort((a, b) => a - b)
    .map((number, i, all) => {
      position += i && number > all[i - 1] + 1 ? 1.3 : 1;
      return { number, position };
    });
}

/** Brackets under the sectors that share a 128-byte line, with as many of their addresses as fit.
 * @param {{number: number, x: number}[]} columns @param {number} columnWidth @param {number} y @param {number} right */
function lineBrackets(columns, columnWidth, y, right) {
  const lineOf = (/** @type {{number: number}} */ column) => Math.floor((column.number * SECTOR_BYTES) / LINE_BYTES);
  let free = 0;
  return [...new Set(columns.map(lineOf))].map((line) => {
    const members = columns.filter((column) => lineOf(column) === line);
    const [from, to] = [members[0].x, members[members.length - 1].x + columnWidth];
    const label = `+${formatWhole(members[0].number * SECTOR_BYTES)}`;
    const labelled = from >= free && from + 6.5 * label.length <= right;
    if (labelled) free = from + 6.5 * label.length + 14;
    return [
      svg("path", { class: "bracket", d: `M${from},${y}v4H${to}v-4` }),
      labelled && svg("text", { x: from, y: y + 18 }, label),
    ];
  });
}

/** Each sector is a column of 32 bytes. `scaleOf` sets their width, so that a packed warp is seen to take fewer.
 * @param {Warp} warp @param {Warp} scaleOf @param {number} width @returns {WarpLayout} */
function sectorLayout(warp, scaleOf, width) {
  const { left } = laneGrid(width);
  const extent = (/** @type {Warp} */ of) => Math.max(...sectorColumns(of).map((column) => column.position)) + 1;
  const pitch = Math.min(96, (width - left) / Math.max(extent(scaleOf), extent(warp)));
  const start = left + (width - left - pitch * extent(warp)) / 2;
  const columnWidth = pitch - Math.min(3, pitch / 8);
  const columns = sectorColumns(warp).map(({ number, position }) => ({ number, x: start + position * pitch }));
  const height = SECTOR_BYTES * BYTE_HEIGHT;

  const landings = warp.offsets.map((offset) => {
    if (offset == null) return null;
    const unit = columns.findIndex(({ number }) => number === Math.floor(offset / SECTOR_BYTES));
    const { x } = columns[unit];
    const byte = offset % SECTOR_BYTES;
    const shared = activeLanes(warp).some(
      (other) => other.offset !== offset && other.offset - (other.offset % SECTOR_BYTES) === offset - byte,
    );
    const entry = x + columnWidth * (shared ? (byte + warp.size / 2) / SECTOR_BYTES : 0.5);
    return {
      x,
      y: MEMORY_TOP + byte * BYTE_HEIGHT,
      width: columnWidth,
      height: warp.size * BYTE_HEIGHT - (warp.size > 2 ? 1 : 0),
      entry,
      unit,
    };
  });
  const backdrop = [
    columns.map(({ x }) => svg("rect", { class: "unused", x, y: MEMORY_TOP, width: columnWidth, height, rx: 2 })),
    [0, 16, 31].map((byte) =>
      svg("text", { x: start - 5, y: MEMORY_TOP + (byte * (height - 8)) / 31 + 8, "text-anchor": "end" }, byte),
    ),
    lineBrackets(columns, columnWidth, MEMORY_TOP + height + 3, width),
    svg(
      "text",
      { class: "title", x: (left + width) / 2, y: MEMORY_TOP + height + 42, "text-anchor": "middle" },
      width < 640
        ? "32-byte sectors, by address"
        : "Each column is a 32-byte sector of global memory. A bracket joins those of one 128-byte line.",
    ),
  ];
  return { landings, backdrop };
}

/** Says beside a lone, tall pile what it is.
 * @param {Warp} warp @param {(Landing | null)[]} landings @param {number} left @param {number} right */
function pileCallout(warp, landings, left, right) {
  const piled = landings.flatMap((landing) => landing ?? []);
  const [first] = piled;
  if (passCount(warp) < 4 || piled.some((landing) => landing.unit !== first.unit)) return null;
  const words =
    right < 520 ? `All wait for bank ${first.unit}` : `All ${piled.length} lanes wait their turn at bank ${first.unit}`;
  const width = 7.5 * words.length + 16;
  const x = first.x < (left + right) / 2 ? first.x + first.width + 10 : first.x - 10 - width;
  const y = (MEMORY_TOP + Math.max(...piled.map((landing) => landing.y + landing.height))) / 2;
  return svg(
    "g",
    { class: "callout" },
    svg("rect", { x, y: y - 15, width, height: 30, rx: 7 }),
    svg("text", { class: "strong", x: x + width / 2, y: y + 4.5, "text-anchor": "middle" }, words),
  );
}

/** Fills the room that a packed warp leaves, if there is enough.
 * @param {Warp} packed @param {Warp} real @param {number} left @param {number} right */
function savedPasses(packed, real, left, right) {
  const saved = passCount(real) - passCount(packed);
  const height = saved * passHeight(real) - 10;
  const y = warpHeight(real) - height;
  return (
    height >= 30 &&
    svg(
      "g",
      { class: "saved" },
      svg("rect", { x: left, y, width: right - left, height, rx: 7 }),
      svg(
        "text",
        { x: (left + right) / 2, y: y + height / 2 + 5, "text-anchor": "middle" },
        `${costWords(real, saved)} saved`,
      ),
    )
  );
}

/** Each bank is a column, and each pass a row. `scaleOf` sets the rows' height.
 * @param {Warp} warp @param {Warp} scaleOf @param {number} width @returns {WarpLayout} */
function bankLayout(warp, scaleOf, width) {
  const { left, pitch } = laneGrid(width);
  const gap = pitch < 16 ? 1 : 2;
  const rows = passCount(warp);
  const rowHeight = Math.min(passHeight(scaleOf), (passHeight(scaleOf) * passCount(scaleOf)) / rows);
  const bottom = MEMORY_TOP + rows * rowHeight;
  const words = Math.ceil(warp.size / BANK_BYTES);

  const landings = warp.offsets.map((offset, lane) => {
    if (offset == null) return null;
    const unit = Math.floor(offset / BANK_BYTES) % BANKS;
    const box = {
      x: left + unit * pitch,
      y: MEMORY_TOP + (warp.passes?.[lane] ?? 0) * rowHeight,
      width: words * pitch - gap,
      height: rowHeight - 1,
    };
    return { ...box, entry: box.x + box.width / 2, unit };
  });
  const every = (/** @type {number} */ room, /** @type {number} */ needed) =>
    2 ** Math.max(0, Math.ceil(Math.log2(needed / room)));
  const banks = d3.range(BANKS).map((/** @type {number} */ bank) => [
    svg("rect", {
      class: "vacant",
      x: left + bank * pitch,
      y: MEMORY_TOP,
      width: pitch - gap,
      height: rows * rowHeight - 1,
      rx: 2,
    }),
    bank % every(pitch, 18) === 0 &&
      svg("text", { x: left + (bank + 0.5) * pitch - gap / 2, y: bottom + 14, "text-anchor": "middle" }, bank),
  ]);
  const passes = d3
    .range(1, rows + 1)
    .map((/** @type {number} */ pass) => [
      svg("path", { class: "seam", d: `M${left},${MEMORY_TOP + pass * rowHeight - 0.5}H${width}` }),
      (pass === 1 || pass % (rowHeight < 14 ? 4 : 1) === 0) &&
        svg("text", { x: left - 5, y: MEMORY_TOP + (pass - 0.5) * rowHeight + 3.5, "text-anchor": "end" }, pass),
    ]);
  const title = svg(
    "text",
    { class: "title", x: (left + width) / 2, y: bottom + 38, "text-anchor": "middle" },
    width < 640
      ? "32 banks, and a row for each pass"
      : "The 32 banks of shared memory. A bank serves one word in a pass, and each row is a pass.",
  );
  return {
    landings,
    backdrop: [banks, passes, title, pileCallout(warp, landings, left, width), savedPasses(warp, scaleOf, left, width)],
  };
}

/** @param {Warp} warp @param {Warp} scaleOf @param {number} width */
function warpLayout(warp, scaleOf, width) {
  return (warp.passes ? bankLayout : sectorLayout)(warp, scaleOf, width);
}
