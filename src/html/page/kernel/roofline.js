// The roofline: a kernel's rate of arithmetic against its arithmetic per byte, at each level of memory.

const LEVEL_NAMES = { l1: "L1", l2: "L2", dram: "DRAM" };

/** Whole decades that hold the values.
 * @param {number[]} values */
function decadeScale(values) {
  return d3.scaleLog().domain(d3.extent(values)).nice();
}

/** A level's slope, from where it enters the chart up to the compute roof, with its name along it.
 * @param {Roofline["levels"][0]} level @param {number} peak @param {any} x @param {any} y */
function memoryRoof({ name, peak_gbs }, peak, x, y) {
  const from = Math.max(x.domain()[0], y.domain()[0] / peak_gbs);
  const [x1, y1, x2, y2] = [x(from), y(from * peak_gbs), x(peak / peak_gbs), y(peak)];
  const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  return svg(
    "g",
    { style: `--color:var(--${name})` },
    svg("line", { class: "curve", x1, y1, x2, y2 }),
    svg(
      "text",
      { class: "named", x: 16, y: name === "dram" ? 13 : -4, transform: `translate(${x1},${y1}) rotate(${angle})` },
      `${LEVEL_NAMES[name]} ${formatRate(peak_gbs, "B/s")}`,
    ),
  );
}

/** @param {Subject} subject @param {Counted} counted */
function rooflineCard({ report, number }, counted) {
  const { gflops, peak_gflops: peak, levels, precision } = counted.roofline;
  const own = levels.flatMap((level) => (gflops && level.intensity ? [{ ...level, intensity: level.intensity }] : []));
  const others = report.kernels
    .slice(0, 40)
    .flatMap(({ name, intensity, gflops: rate }, kernel) =>
      kernel !== number && intensity && rate ? [{ name, intensity, rate, kernel }] : [],
    );
  const ridges = levels.map((level) => peak / level.peak_gbs);
  const x = decadeScale([Math.min(...ridges) / 20, 3 * Math.max(...ridges), ...own.map((level) => level.intensity)]);
  const y = decadeScale([peak / 100, 1.3 * peak, gflops || peak]);
  const within = (/** @type {any} */ scale, /** @type {number} */ value) =>
    value >= scale.domain()[0] && value <= scale.domain()[1];
  const words = (/** @type {number} */ rate, /** @type {number} */ intensity) =>
    `${formatRate(rate, "FLOP/s")} at ${formatCount(intensity)} FLOP per byte`;

  const marks = () => [
    levels.map((level) => memoryRoof(level, peak, x, y)),
    svg(
      "g",
      { style: "--color:var(--ink)" },
      svg("line", { class: "curve", x1: x(Math.min(...ridges)), x2: x.range()[1], y1: y(peak), y2: y(peak) }),
      svg(
        "text",
        { class: "named", x: x.range()[1], y: y(peak) - 6, "text-anchor": "end" },
        `${precision?.toUpperCase() ?? ""} ${formatRate(peak, "FLOP/s")}`,
      ),
    ),
    others
      .filter((other) => within(x, other.intensity) && within(y, other.rate))
      .map(({ name, intensity, rate, kernel }) =>
        withTip(
          svg(
            "a",
            { href: addressOf({ kernel }), tabindex: -1 },
            svg("circle", { class: "other", cx: x(intensity), cy: y(rate), r: 4 }),
          ),
          name,
          `${words(rate, intensity)} of DRAM`,
        ),
      ),
    own.map(({ name, intensity, peak_gbs }, i) => {
      const roof = Math.min(peak, intensity * peak_gbs);
      const point = svg("circle", {
        class: "point",
        cx: x(intensity),
        cy: y(gflops),
        r: 9 - 2 * i,
        tabindex: 0,
        role: "img",
      });
      return svg(
        "g",
        { style: `--color:var(--${name})` },
        svg("line", { class: "guide", x1: x(intensity), x2: x(intensity), y1: y(gflops), y2: y(roof) }),
        withTip(point, LEVEL_NAMES[name], `${words(gflops, intensity)}: ${formatShare(gflops / roof)} of its roof`),
      );
    }),
  ];
  const xAxis = { scale: x, ticks: decades(x), format: formatCount, title: "FLOP per byte" };
  const yAxis = { scale: y, ticks: decades(y), format: formatCount, title: "GFLOP/s" };
  const legend = own.map(({ name, intensity }) =>
    html("li", "", swatch(`--${name}`), `${LEVEL_NAMES[name]} `, html("b", "", formatCount(intensity))),
  );
  const remark = gflops
    ? `${formatRate(gflops, "FLOP/s")}, or ${formatShare(gflops / peak)} of the peak.`
    : "This kernel does no floating-point arithmetic, so it has no point here.";
  return card(
    "roofline",
    "Roofline",
    remark,
    chart("Roofline", 340, xAxis, yAxis, marks),
    html(
      "ul",
      "legend",
      legend,
      others.length > 0 && html("li", "", html("i", "swatch ring"), "other kernels, at DRAM"),
    ),
  );
}
