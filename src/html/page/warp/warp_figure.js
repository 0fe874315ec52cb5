// One real warp's 32 lanes, falling on sectors or banks. The reader can follow a lane, and see the same lanes packed.

/** A lane's thread reaches down to the top of what has landed in its sector or bank.
 * @param {number} x @param {Landing} landing @param {(Landing | null)[]} landings */
function threadPath(x, { entry, unit, y }, landings) {
  const depth = Math.min(...landings.map((other) => (other?.unit === unit ? other.y : y)));
  return `${d3.linkVertical()({ source: [x, LANE_BOTTOM], target: [entry, MEMORY_TOP] })}V${depth}`;
}

/** The number on a lane's bytes, if it fits. Of the lanes that share them, the last is drawn on top, so it names all.
 * @param {(Landing | null)[]} landings @param {number} lane */
function landingLabel(landings, lane) {
  const own = landings[lane];
  if (!own || own.height < 11) return "";
  const sharers = landings.flatMap((other, number) => (other?.x === own.x && other.y === own.y ? [number] : []));
  const label = sharers.length > 1 ? `×${sharers.length}` : String(lane);
  return own.width >= 7 * label.length + 3 ? label : "";
}

/** The drawing at one width.
 * @param {Warp} real @param {number} width @param {(lane: number | null) => void} point tells of the pointer */
function warpDrawing(real, width, point) {
  const { left, pitch } = laneRow(real, width);
  const size = pitch - (pitch < 16 ? 1 : 2);
  const centreOf = (/** @type {number} */ lane) => left + lane * pitch + size / 2;
  const lanes = real.offsets.map((offset, lane) => {
    const parts =
      offset == null
        ? null
        : {
            thread: svg("path", { class: "thread" }),
            bytes: svg("rect", { rx: 2 }),
            label: svg("text", { class: "on" }),
          };
    const head = svg("rect", {
      x: left + lane * pitch,
      y: LANE_TOP,
      width: size,
      height: LANE_BOTTOM - LANE_TOP,
      rx: Math.min(5, size / 3),
    });
    const number = size >= 16 && svg("text", { class: "on", x: centreOf(lane), y: (LANE_TOP + LANE_BOTTOM) / 2 }, lane);
    const attributes = {
      class: parts ? "lane" : "lane off",
      style: `--lane:${lane}`,
      onpointerenter: () => point(lane),
      onpointerleave: () => point(null),
    };
    return { parts, group: svg("g", attributes, parts?.thread, head, number, parts?.bytes, parts?.label) };
  });
  const backdrop = svg("g");
  const titles =
    size >= 16
      ? svg("text", { class: "title", x: left + 16 * pitch, y: 11, "text-anchor": "middle" }, "The warp's 32 lanes")
      : [
          svg("text", { x: left, y: 12 }, "lane 0"),
          svg("text", { x: left + LANES * pitch, y: 12, "text-anchor": "end" }, "lane 31"),
        ];
  /** @type {(Landing | null)[]} */
  let landings = [];

  /** @param {Warp} warp @param {boolean} animated */
  const arrange = (warp, animated) => {
    const layout = warpLayout(warp, real, width);
    landings = layout.landings;
    replace(backdrop, layout.backdrop);
    /** @param {Element} element @param {number} delay @param {Record<string, string | number>} attributes */
    const move = (element, delay, attributes) => {
      const selection = animated ? d3.select(element).transition().delay(delay).duration(600) : d3.select(element);
      for (const [name, value] of Object.entries(attributes)) selection.attr(name, value);
    };
    if (animated) backdrop.animate({ opacity: [0, 1] }, 700);
    for (const [lane, { parts }] of lanes.entries()) {
      const landing = landings[lane];
      if (!parts || !landing) continue;
      const { x, y, height } = landing;
      parts.label.textContent = landingLabel(landings, lane);
      move(parts.thread, 10 * lane, {
        d: threadPath(centreOf(lane), landing, landings),
        "stroke-width": clamp(size / 7, 1.5, 4),
      });
      move(parts.bytes, 10 * lane, { x, y, width: landing.width, height });
      move(parts.label, 10 * lane, { x: x + landing.width / 2, y: y + height / 2 });
    }
  };

  /** Dims the lanes that have nothing to do with this one, and returns the others.
   * @param {number | null} lane */
  const single = (lane) => {
    const unit = lane == null ? undefined : landings[lane]?.unit;
    const peers = landings.flatMap((landing, number) => (landing && landing.unit === unit ? [number] : []));
    for (const [number, { group }] of lanes.entries()) {
      group.classList.toggle("chosen", number === lane);
      group.classList.toggle("peer", number !== lane && peers.includes(number));
      group.classList.toggle("dim", lane != null && number !== lane && !peers.includes(number));
    }
    return peers;
  };
  return { content: [titles, backdrop, lanes.map((lane) => lane.group)], arrange, single };
}

/** @param {Warp} warp @param {boolean} packed */
function warpScore(warp, packed) {
  const { wanted, moved } = warpBytes(warp);
  const wasteful = warp.cost > warp.ideal;
  const verdict = wasteful
    ? `where ${formatWhole(warp.ideal)} would do`
    : packed
      ? "with the lanes' bytes side by side"
      : "as few as can be";
  return [
    html("p", wasteful ? "cost bad" : "cost good", html("b", "", costWords(warp, warp.cost)), ` ${verdict}`),
    html(
      "p",
      "use",
      meter(wanted / moved, wasteful ? "--bad" : "--good"),
      `${formatWhole(wanted)} of ${formatWhole(moved)} bytes used`,
    ),
  ];
}

/** @param {Warp} real */
function warpFigure(real) {
  let warp = real;
  /** @type {ReturnType<typeof warpDrawing> | undefined} */
  let picture;
  let cursor = -1;
  const score = html("div", "score", warpScore(real, false));
  const readout = html("p", { class: "readout", "aria-live": "polite" }, patternWords(real));

  const point = (/** @type {number | null} */ lane) => {
    const peers = picture?.single(lane) ?? [];
    replace(readout, lane == null ? patternWords(warp) : laneWords(warp, lane, peers));
  };
  const label = `${costWords(real, real.cost)} for one warp's ${real.mnemonic}. The arrow keys follow each lane.`;
  const canvas = drawing(label, warpHeight(real), (width) => {
    picture = warpDrawing(real, width, point);
    picture.arrange(warp, false);
    return picture.content;
  });
  const go = (/** @type {number} */ lane) => () => {
    cursor = (lane + LANES) % LANES;
    point(cursor);
  };
  const keys = () => ({ ArrowRight: go(cursor + 1), ArrowLeft: go(Math.max(cursor, 0) - 1), Home: go(0), End: go(-1) });
  fill(
    canvas,
    {
      tabindex: 0,
      role: "application",
      "aria-label": label,
      onkeydown: (event) => onKey(event, keys()),
      onblur: () => point(null),
    },
    [],
  );

  const views =
    real.cost > real.ideal &&
    switcher("Addresses", ["As it ran", "At its best"], (choice) => {
      warp = choice ? packedWarp(real) : real;
      picture?.arrange(warp, !prefersStillness());
      replace(score, warpScore(warp, warp !== real));
      point(null);
    });
  const legend = html(
    "ul",
    "legend",
    html("li", "", html("i", "swatch lanes"), "a lane's bytes"),
    html(
      "li",
      "",
      html("i", real.passes ? "swatch vacant" : "swatch unused"),
      real.passes ? "a bank stands idle" : "moved, and not used by this request",
    ),
    html("li", "", "the worst warp of ", html("code", "", real.mnemonic), ", from ", html("code", "", real.base)),
  );
  return html("figure", "warp", html("div", "tools", score, views), canvas, html("figcaption", "", readout, legend));
}

/** The hatching of unused bytes, which all pictures share. */
function hatchPattern() {
  const pattern = svg(
    "pattern",
    { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("rect", { width: 6, height: 6 }),
    svg("path", { d: "M1,0v6" }),
  );
  return svg("svg", { class: "definitions", "aria-hidden": "true" }, pattern);
}
