// A request to global memory, laid out over the sectors that it moves.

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
