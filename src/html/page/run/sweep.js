// Several runs side by side: a plot of one figure against what varies, and a table of one kernel.

/** @type {{title: string, of: (cell: SweepCell) => Figure, format: (value: Figure) => string}[]} */
const SWEEP_FIGURES = [
  { title: "Time", of: (cell) => cell.total_ns, format: formatTime },
  { title: "FLOP/s", of: (cell) => cell.gflops, format: (value) => formatRate(value, "FLOP/s") },
  { title: "DRAM", of: (cell) => cell.dram_gbs, format: (value) => formatRate(value, "B/s") },
  { title: "Occupancy", of: (cell) => cell.occupancy, format: formatShare },
];

/** Its values are the runs' numbers. It is logarithmic where the runs spread widely.
 * @param {Sweep} sweep */
function sweepAxis({ runs, axis }) {
  const xs = runs.map((run, number) => run.x ?? number);
  const [low, high] = [xs[0], xs[xs.length - 1]];
  const scale = (low > 0 && high >= 8 * low ? d3.scaleLog() : d3.scaleLinear()).domain([low, high]);
  const format = (/** @type {number} */ x) => visible(runs[xs.indexOf(x)].label).replace(/^(.{14}).{2,}$/u, "$1…");
  return { scale, ticks: xs, format, title: axis };
}

/** @param {Sweep} sweep @param {(typeof SWEEP_FIGURES)[0]} figure */
function sweepChart(sweep, figure) {
  const series = sweep.kernels.slice(0, SERIES_COLORS).map(({ label: name, runs }, number) => ({
    name,
    color: seriesColor(number),
    values: runs.map((cell) => cell && figure.of(cell)),
  }));
  if (figure === SWEEP_FIGURES[0])
    series.unshift({ name: "all GPU work", color: "--ink", values: sweep.runs.map((run) => run.time_ns) });
  const [low = 0, high = 1] = d3.extent(series.flatMap((each) => each.values));
  const logarithmic = low > 0 && high > 100 * low;
  const scale = (logarithmic ? d3.scaleLog().domain([low, high]) : d3.scaleLinear().domain([0, high || 1])).nice();
  const x = sweepAxis(sweep);
  /** @param {(typeof series)[0]} line */
  const marks = ({ name, color, values }) => {
    const points = values.flatMap((value, i) =>
      value == null ? [] : [{ value, run: sweep.runs[i], at: [x.scale(x.ticks[i]), scale(value)] }],
    );
    return svg(
      "g",
      { style: `--color:var(${color})` },
      svg("path", { class: "curve", d: d3.line()(points.map((point) => point.at)) }),
      points.map(({ value, run, at }) =>
        withTip(
          svg("circle", { class: run.shortfall ? "point hollow" : "point", cx: at[0], cy: at[1], r: 4.5, role: "img" }),
          name,
          `${figure.format(value)} at ${run.label}`,
        ),
      ),
    );
  };
  const y = { scale, format: figure.format, ticks: logarithmic ? decades(scale) : undefined };
  return [
    chart(`${figure.title} by ${sweep.axis}`, 320, x, y, () => series.map(marks)),
    html(
      "ul",
      "legend",
      series.map(({ name, color }) => html("li", "", swatch(color), html("span", "name", name))),
    ),
  ];
}

/** @param {Sweep} sweep @param {Sweep["kernels"][0]} kernel */
function sweepTable(sweep, kernel) {
  const rows = kernel.runs.flatMap((cell, i) => (cell ? [{ ...cell, run: sweep.runs[i] }] : []));
  const most = d3.max(rows.map((row) => row.total_ns));
  const least = d3.min(rows.map((row) => (row.run.shortfall ? null : row.total_ns)));
  /** @type {Column<(typeof rows)[0]>[]} */
  const columns = [
    {
      title: sweep.axis,
      cell: (row) =>
        html("span", { class: "name", title: row.run.profile }, row.run.label, row.run.shortfall && " (incomplete)"),
    },
    {
      title: "Time",
      style: "number",
      cell: (row) => [meter((row.total_ns ?? 0) / most), html("span", "share", formatTime(row.total_ns))],
      key: (row) => row.total_ns,
    },
    { title: "Grid", style: "number extra", cell: (row) => formatSize(row.grid) },
    { title: "Block", style: "number extra", cell: (row) => formatSize(row.block) },
    ...SWEEP_FIGURES.slice(1).map(({ title, of, format }) => ({
      title,
      style: "number extra",
      key: of,
      cell: (/** @type {SweepCell} */ row) => format(of(row) || null),
    })),
    { title: "Bound by", cell: (row) => row.bound },
    { title: "Top finding", style: "extra", cell: (row) => row.finding },
  ];
  const rowStyle = (/** @type {SweepCell} */ row) => (row.total_ns === least && least < most ? "chosen" : "");
  return dataTable(`${kernel.label} by ${sweep.axis}`, columns, rows, { batch: 16, rowStyle }).element;
}

/** @param {Sweep} sweep */
function sweepSection(sweep) {
  const plot = html("div", "", sweepChart(sweep, SWEEP_FIGURES[0]));
  const table = html("div", "", sweep.kernels.length > 0 && sweepTable(sweep, sweep.kernels[0]));
  const figures = switcher(
    "Figure",
    SWEEP_FIGURES.map((figure) => figure.title),
    (choice) => replace(plot, sweepChart(sweep, SWEEP_FIGURES[choice])),
  );
  const kernels = picker(
    "Kernel",
    sweep.kernels.map((kernel) => kernel.label),
    0,
    (choice) => replace(table, sweepTable(sweep, sweep.kernels[choice])),
  );
  return section(
    "sweep",
    "Sweep",
    html(
      "p",
      "remark",
      `${plural(sweep.runs.length, "run")}, by ${sweep.axis}. The rest of the page is of all runs together.`,
    ),
    sweep.runs.map(({ label, shortfall }) => shortfall && html("p", "note warning", `The run ${label} ${shortfall}.`)),
    html(
      "div",
      "card",
      html("div", "tools", figures),
      plot,
      sweep.kernels.length > 0 && html("div", "tools", kernels),
      table,
    ),
  );
}
