// A request to shared memory, laid out over the banks and the passes that it takes.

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
