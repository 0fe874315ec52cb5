// The timeline's sums: copies, calls and NVTX ranges.

/** @param {RunTimes} times */
function timelineTables({ copies, calls, ranges, ranks }) {
  /** @template T @param {string} id @param {string} title @param {T[]} rows @param {Column<T>[]} columns */
  const table = (id, title, rows, columns) =>
    rows.length > 0 && card(id, title, "", dataTable(title, columns, rows, { batch: 4 }).element);
  /** @template T @param {string} title @param {(row: T) => number} key @param {(value: number) => string} format @param {string} [style] */
  const number = (title, key, format, style = "") => ({
    title,
    key,
    style: `number ${style}`,
    cell: (/** @type {T} */ row) => format(key(row)),
  });
  const name = {
    title: "Name",
    style: "wide",
    cell: (/** @type {{name: string}} */ row) => html("span", { class: "name", title: row.name }, row.name),
  };
  return html(
    "div",
    "trio",
    table("copies", "Copies", copies, [
      {
        title: "Kind",
        style: "wraps",
        cell: (row) => `${row.direction.replace(/^(host|device) to/, "to")}, ${row.memory}`,
      },
      number("Count", (row) => row.count, formatWhole, "extra"),
      number("Bytes", (row) => row.bytes, formatBytes),
      number("Time", (row) => row.time_ns, formatTime),
    ]),
    table("calls", "Calls", calls, [
      name,
      number("Count", (row) => row.count, formatWhole),
      number("Time", (row) => row.time_ns, formatTime),
    ]),
    table("ranges", "NVTX ranges", ranges, [
      name,
      number("Count", (row) => row.count, formatWhole, "extra"),
      number("Host", (row) => row.host_ns, formatTime),
      number("Kernels", (row) => row.kernel_ns, formatTime),
    ]),
    table("ranks", "MPI ranks", ranks.length > 1 ? ranks : [], [
      { title: "Rank", style: "wide", cell: (row) => row.rank },
      number("Work", (row) => row.work_ns, formatTime),
      number("In MPI", (row) => row.mpi_ns, formatTime),
      number("GPU busy", (row) => row.busy_ns, formatTime),
    ]),
  );
}
