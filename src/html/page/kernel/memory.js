// The flow of bytes between the warps and each level of memory. An arrow's width is in proportion to its bytes.

const FLOW_BOX = 50;
const FLOW_STEP = 124;

/** @type {Record<string, string>} */
const TRAFFIC_SOURCES = {
  simulated: "From a model of the caches that saw every access.",
  sampled: "From a model of the caches that saw a sample of the accesses.",
  estimated: "Beyond L1, estimated from the counts and the measured footprint.",
  guessed: "Beyond L1, guessed from the counts alone.",
};

/** @param {number} level from 0 for the warps @param {number} x @param {number} width
 * @param {string} title @param {string} words @param {number} [share] of its ceiling */
function flowBox(level, x, width, title, words, share) {
  const y = level * FLOW_STEP + 1;
  const busy = share != null && `${formatShare(share)} busy`;
  return svg(
    "g",
    { class: "box" },
    svg("rect", { x, y, width, height: FLOW_BOX, rx: 7 }),
    share != null &&
      svg("rect", { class: "load", x: x + 10, y: y + FLOW_BOX - 7, width: (width - 20) * share, height: 3, rx: 1.5 }),
    svg("text", { class: "strong", x: x + 10, y: y + 19 }, title),
    svg("text", { x: x + 10, y: y + 35 }, words),
    svg("text", { x: x + width - 10, y: y + 19, "text-anchor": "end" }, busy),
  );
}

/** Reads go up and writes go down, between a level and the one above.
 * @param {number} level @param {number} centre @param {boolean} reads
 * @param {number} bytes @param {number} thickness @param {Figure} ns of the launch, if there is room for a rate */
function flowArrow(level, centre, reads, bytes, thickness, ns) {
  const [top, bottom] = [(level - 1) * FLOW_STEP + FLOW_BOX + 4, level * FLOW_STEP - 2];
  const half = bytes ? Math.max(thickness / 2, 1) : 0.4;
  const side = reads ? -1 : 1;
  const x = centre + side * (half + 7);
  const [tail, neck, tip] = reads ? [bottom, top + 12, top] : [top, bottom - 12, bottom];
  const d = `M${x - half},${tail}V${neck}h-4L${x},${tip}L${x + half + 4},${neck}h-4V${tail}z`;
  const lines = [
    reads ? "read" : "written",
    formatBytes(bytes),
    bytes > 0 && !!ns && formatRate(bytes / ns, "B/s"),
  ].filter(Boolean);
  const label = (/** @type {Child} */ words, /** @type {number} */ i) =>
    svg(
      "text",
      {
        class: i === 1 && "strong",
        x: x + side * (half + 8),
        y: (top + bottom) / 2 + 15 * (i - (lines.length - 1) / 2) + 4,
        "text-anchor": reads ? "end" : "start",
      },
      words,
    );
  return svg(
    "g",
    { class: `flow ${reads ? "reads" : "writes"} ${bytes ? "" : "idle"}` },
    svg("path", { d }),
    lines.map(label),
  );
}

/** @param {Subject} subject @param {Counted} counted */
function memoryCard({ report, shape: { time_ns } }, counted) {
  const { memory, limiter } = counted;
  const shareOf = (/** @type {string} */ name) =>
    limiter.shares[report.terms.units.findIndex((unit) => unit.name === name)];
  const hits = (/** @type {Figure} */ rate) => (rate == null ? "no reads" : `${formatShare(rate)} of reads hit`);
  const levels = /** @type {const} */ (["shared", "l1", "l2", "dram"]);
  const most = Math.max(1, ...levels.flatMap((level) => [memory[`${level}_read`], memory[`${level}_written`]]));
  const usesShared = memory.shared_read + memory.shared_written > 0;

  const diagram = drawing("Memory flow", 3 * FLOW_STEP + FLOW_BOX + 2, (full) => {
    const width = full - 2;
    const main = usesShared ? (width - 12) / 2 : width;
    const roomy = main >= 230;
    /** @param {(typeof levels)[number]} name @param {number} level @param {number} centre */
    const arrows = (name, level, centre) =>
      [memory[`${name}_read`], memory[`${name}_written`]].map((bytes, i) =>
        flowArrow(level, centre, !i, bytes, (clamp(main / 2 - 92, 8, 56) * bytes) / most, roomy ? time_ns : null),
      );
    return [
      flowBox(0, 1, width, "Warps", "their loads, stores and atomics"),
      flowBox(1, 1, main, "L1", hits(memory.l1_hit_rate), shareOf("l1")),
      flowBox(2, 1, width, "L2", hits(memory.l2_hit_rate), shareOf("l2")),
      flowBox(3, 1, width, "DRAM", `the launch touches ${formatBytes(memory.footprint)}`, shareOf("dram")),
      arrows("l1", 1, main / 2),
      arrows("l2", 2, main / 2),
      arrows("dram", 3, main / 2),
      usesShared && [
        flowBox(1, main + 13, main, "Shared memory", "128 bytes a pass"),
        arrows("shared", 1, 1.5 * main + 13),
      ],
    ];
  });
  return card("memory", "Memory flow", `Per launch. ${TRAFFIC_SOURCES[memory.source] ?? ""}`, diagram);
}
