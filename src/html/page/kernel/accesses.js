// Every access that costs more than it need, as a way to its picture.

/** @param {Access} access */
function accessWaste(access) {
  return access.cost - access.ideal;
}

/** "32 sectors", for a mean request.
 * @param {Access} access @param {number} cost */
function perRequest(access, cost) {
  const mean = cost / access.requests;
  return Number.isInteger(mean)
    ? costWords(access.warp, mean)
    : `${mean.toFixed(1)} ${access.warp.passes ? "passes" : "sectors"}`;
}

/** Those of one line and mnemonic, as from an unrolled loop, are one row.
 * @param {Subject} subject @param {Counted} counted */
function accessesCard({ report, number, shapeNumber }, counted) {
  const placeOf = new Map(counted.rows.map(([at, file, line]) => [at, { file, line }]));
  /** @type {Map<string, Access & Place>} */
  const groups = new Map();
  for (const access of [...counted.accesses].sort((a, b) => accessWaste(b) - accessWaste(a))) {
    const place = placeOf.get(access.at);
    if (!place || accessWaste(access) <= 0) continue;
    const key = [place.file, place.line, access.warp.mnemonic, !access.warp.passes].join();
    const group = groups.get(key) ?? { ...access, ...place, requests: 0, cost: 0, ideal: 0 };
    groups.set(key, {
      ...group,
      requests: group.requests + access.requests,
      cost: group.cost + access.cost,
      ideal: group.ideal + access.ideal,
    });
  }
  /** @type {Column<Access & Place>[]} */
  const columns = [
    {
      title: "Line",
      cell: ({ file, line, at }) => lineLink(report, { kernel: number, shape: shapeNumber, file, line, at }),
    },
    { title: "Instruction", style: "extra", cell: (row) => html("code", "", row.warp.mnemonic) },
    { title: "Requests", style: "number extra", cell: (row) => formatCount(row.requests), key: (row) => row.requests },
    {
      title: "Each takes",
      style: "number",
      cell: (row) => perRequest(row, row.cost),
      key: (row) => row.cost / row.requests,
    },
    { title: "At best", style: "number extra", cell: (row) => perRequest(row, row.ideal) },
    {
      title: "Waste",
      style: "number",
      cell: (row) => [
        meter(1 - row.ideal / row.cost, "--bad"),
        html("span", "share", formatShare(1 - row.ideal / row.cost)),
      ],
      key: (row) => 1 - row.ideal / row.cost,
    },
  ];
  const rows = [...groups.values()].sort((a, b) => accessWaste(b) - accessWaste(a));
  return (
    rows.length > 0 &&
    card(
      "accesses",
      "Accesses that cost more than they need",
      "Each line leads to the picture of its worst warp.",
      dataTable("Wasteful accesses", columns, rows, { batch: 6 }).element,
    )
  );
}
