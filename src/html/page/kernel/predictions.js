// A launch's time on each GPU of the table.

/** A bar for the time, and a whisker for its range.
 * @param {NonNullable<Prediction["time_ns"]>} time @param {number} most */
function rangeBar([value, low, high], most) {
  const bar = meter(value / most);
  if (low != null && high != null && high > low)
    bar.append(
      html("i", {
        class: "whisker",
        style: `left:${(100 * low) / most}%;width:${(100 * (Math.min(high, most) - low)) / most}%`,
      }),
    );
  return fill(bar, { title: low != null && `${formatTime(low)} to ${formatTime(high)}` }, []);
}

/** @param {Subject} subject */
function predictionsCard({ report, shape: { counted, predictions, gpu } }) {
  if (!predictions.some((each) => each.time_ns))
    return card("predictions", "Other GPUs", "", nothing(predictions[0]?.reason ?? ""));
  const rows = predictions.map((prediction, i) => ({
    ...prediction,
    ...report.gpus[i],
    ns: prediction.time_ns?.[0],
  }));
  rows.sort((a, b) => (a.ns ?? Number.MAX_VALUE) - (b.ns ?? Number.MAX_VALUE));
  const own = rows.find((row) => row.name === gpu)?.ns;
  const most = Math.max(...rows.map(({ time_ns }) => time_ns?.[0] ?? 0));
  /** @type {Column<(typeof rows)[0]>[]} */
  const columns = [
    { title: "GPU", cell: (row) => [row.name, row.calibrated && " *"], key: (row) => row.name },
    {
      title: "",
      style: "wide",
      cell: (row) =>
        row.time_ns ? rangeBar(row.time_ns, most) : html("span", { class: "remark", title: row.reason }, row.reason),
    },
    {
      title: "Time",
      style: "number",
      cell: (row) =>
        html("span", { title: row.bound ? `${row.basis}; bound by ${row.bound}` : row.basis }, formatTime(row.ns)),
      key: (row) => row.ns,
    },
    { title: "Speed", style: "number extra", cell: ({ ns }) => formatRatio(own && ns ? own / ns : null) },
    {
      title: "Power",
      style: "number",
      cell: (row) => (row.power_w ? `${formatWhole(row.power_w)}\u00a0W` : UNKNOWN),
      key: (row) => row.power_w,
    },
  ];
  const rowStyle = (/** @type {{name: string}} */ row) => (row.name === gpu ? "chosen" : "");
  const table = dataTable("Predicted time on each GPU", columns, rows, { batch: 100, rowStyle }).element;
  const remark = `${counted ? "Predicted" : "Roughly scaled, for want of counts,"} for a launch, with likely ranges. A star marks a GPU whose ceilings were measured; the rest go by their data sheets.`;
  return card(
    "predictions",
    "Other GPUs",
    remark,
    html("div", { class: "tall", tabindex: 0, role: "group", "aria-label": "Predictions" }, table),
  );
}
