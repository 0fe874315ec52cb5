// The table of all kernels.

/** @param {Overview} report */
function kernelsSection(report) {
  if (!report.kernels.length)
    return section("kernels", "Kernels", html("div", "card", nothing("The program launched no kernel.")));
  const total = kernelTime(report);
  const rows = report.kernels.map((kernel, number) => ({ ...kernel, number, findings: 0 }));
  for (const { kernel, minor } of report.findings) if (kernel != null && !minor) rows[kernel].findings++;
  /** @type {Column<(typeof rows)[0]>[]} */
  const columns = [
    {
      title: "Kernel",
      style: "wide",
      cell: (row) => [swatch(seriesColor(row.number)), kernelLink(report, row.number)],
      key: (row) => row.name,
    },
    { title: "Time", style: "number", cell: (row) => formatTime(row.time_ns), key: (row) => row.time_ns },
    {
      title: "Share",
      style: "number",
      cell: ({ time_ns, number }) =>
        time_ns != null && [
          meter(time_ns / total, seriesColor(number)),
          html("span", "share", formatShare(time_ns / total)),
        ],
    },
    { title: "Launches", style: "number extra", cell: (row) => formatWhole(row.launches), key: (row) => row.launches },
    {
      title: "Grid",
      style: "number extra",
      cell: (row) => (row.shapes > 1 ? plural(row.shapes, "shape") : formatSize(row.grid)),
    },
    { title: "Block", style: "number extra", cell: (row) => formatSize(row.block) },
    {
      title: "Occupancy",
      style: "number extra",
      cell: (row) => formatShare(row.occupancy),
      key: (row) => row.occupancy,
    },
    { title: "Bound by", style: "extra", cell: (row) => row.bound ?? UNKNOWN, key: (row) => row.bound ?? "" },
    { title: "Findings", style: "number extra", cell: (row) => row.findings || "", key: (row) => row.findings },
  ];
  const table = dataTable("Kernels", columns, rows);
  const search = html("input", {
    type: "search",
    name: "filter",
    placeholder: "Filter by name",
    "aria-label": "Filter kernels by name",
  });
  search.addEventListener("input", () =>
    table.filter((row) => row.full_name.toLowerCase().includes(search.value.toLowerCase())),
  );
  return section("kernels", "Kernels", html("div", "card", rows.length > 10 && search, table.element));
}
