// A kernel's source with its heat, beside its PTX, and under them all that is known of the chosen line.

/** Each takes a way to look up a line's counts.
 * @type {{title: string, of: (count: (name: string) => number, line: Line) => number}[]} */
const HEATS = [
  { title: "time, by the model", of: (_, line) => d3.sum(line.stalls) },
  { title: "instructions", of: (count) => count("warp_instructions") },
  {
    title: "global sectors",
    of: (count) => count("global_load_sectors") + count("global_store_sectors") + count("global_atomic_sectors"),
  },
  { title: "shared passes", of: (count) => count("shared_wavefronts") },
  { title: "divergent branches", of: (count) => count("divergent_branches") },
  { title: "local memory", of: (count) => count("local_bytes") },
];

/** @param {Overview} report @param {Line} line @param {(typeof HEATS)[0]} heat */
function lineHeat(report, line, heat) {
  return heat.of((name) => line.counts[report.terms.counts.indexOf(name)] ?? 0, line);
}

/** @param {Subject} subject @param {Place} place */
function findingsAt({ report, number }, place) {
  return report.findings.filter(
    ({ kernel, file, line }) => kernel === number && file === place.file && line === place.line,
  );
}

/** The instruction that a line is best shown by: its worst access, or else its slowest. -1 if none ran.
 * @param {Counted} counted @param {Place} place */
function tellingInstruction(counted, place) {
  const rows = counted.rows
    .filter(([, file, line]) => file === place.file && line === place.line)
    .sort((a, b) => b[5] - a[5]);
  const own = new Set(rows.map(([at]) => at));
  const [worst] = counted.accesses
    .filter((access) => own.has(access.at))
    .sort((a, b) => accessWaste(b) - accessWaste(a) || b.cost - a.cost);
  return worst?.at ?? rows[0]?.[0] ?? -1;
}

/** @param {Subject} subject @param {Counted} counted @param {Place} place @param {number} at */
function lineDetails(subject, counted, place, at) {
  const { report } = subject;
  const line = counted.lines.find((each) => placeKey(each) === placeKey(place));
  const share = line ? d3.sum(line.stalls) : 0;
  const counts = report.terms.counts.map(
    (name, i) =>
      !!line?.counts[i] && html("li", "", html("span", "name", name), " ", html("b", "", formatCount(line.counts[i]))),
  );
  return [
    html(
      "h4",
      "",
      html("span", "name", placeName(report, place)),
      line && ` takes ${formatShare(share)} of the warps' time`,
    ),
    findingsAt(subject, place).map(({ rule, evidence, fix }) =>
      html("p", "note warning", html("b", "", `${rule}: `), prose(`${evidence}. ${fix}`)),
    ),
    counted.accesses.filter((access) => access.at === at).map((access) => warpFigure(access.warp)),
    line && share > 0 && [html("h4", "", "What warps wait for here"), stallBar(report, line.stalls)],
    line?.hits && [
      html("h4", "", "Its loads, by the model of the caches, starting empty"),
      html(
        "ul",
        "legend",
        line.hits.map((rate, i) => rate != null && html("li", "", `hit L${i + 1} `, html("b", "", formatShare(rate)))),
      ),
    ],
    line && [html("h4", "", "Per launch"), html("ul", "legend", counts)],
  ];
}

/** The lines that ran or have a finding, in source files; the hottest first.
 * @param {Subject} subject @param {Counted} counted */
function sourcePlaces(subject, counted) {
  const { report, number } = subject;
  const flagged = report.findings.flatMap((finding) => (finding.kernel === number && findingTarget(finding)) || []);
  return [...[...counted.lines].sort((a, b) => d3.sum(b.stalls) - d3.sum(a.stalls)), ...flagged]
    .filter(({ file }) => report.files[file].path != null)
    .map(({ file, line }) => ({
      file,
      line,
      rules: findingsAt(subject, { file, line }).map((finding) => finding.rule),
    }));
}

/** @param {Overview} report @param {Counted} counted @param {ReturnType<typeof sourcePane>} pane */
function heatPicker(report, counted, pane) {
  const heats = HEATS.filter((heat, i) => i === 0 || counted.lines.some((line) => lineHeat(report, line, heat)));
  const paint = (/** @type {number} */ choice) => {
    const values = new Map(counted.lines.map((line) => [placeKey(line), lineHeat(report, line, heats[choice])]));
    const [total, most] = [d3.sum([...values.values()]), d3.max([...values.values()])];
    pane.paint((place) => {
      const value = values.get(placeKey(place));
      return value ? { share: value / most, label: formatShare(value / total) } : null;
    });
  };
  paint(0);
  return picker(
    "Heat",
    heats.map((heat) => heat.title),
    0,
    paint,
  );
}

/** `reveal` scrolls the page to a line, and puts the keyboard there.
 * @param {Subject} subject @param {Counted} counted
 * @returns {Promise<{element: HTMLElement, reveal: (place: Place, at?: number) => void}>} */
async function sourceCard(subject, counted) {
  const { report, ptx } = subject;
  const places = sourcePlaces(subject, counted);
  const details = html("div", "details");
  /** @type {Place | undefined} */
  let chosen;
  /** @param {Place} place @param {number} [at] */
  const choose = (place, at = tellingInstruction(counted, place)) => {
    chosen = place;
    source?.mark(place);
    listing.mark(place, at);
    replace(details, lineDetails(subject, counted, place, at));
  };
  const source = places.length ? sourcePane(report, await loadSources(places), places, (place) => choose(place)) : null;
  const listing = ptxPane(ptx, counted, (at) => {
    const [, file = 0, line = 0] = counted.rows.find((row) => row[0] === at) ?? [];
    choose({ file, line }, at);
  });
  const remark = source
    ? "Choose a line or an instruction; the arrow keys move on."
    : "This kernel has no line information. Build with -lineinfo to see its source.";
  const element = card(
    "source",
    "Source and PTX",
    remark,
    source && html("div", "tools", heatPicker(report, counted, source)),
    html("div", "panes", source?.element, listing.element),
    details,
  );

  // A pane can scroll only once it is on the page.
  const [hottest] = [...counted.lines].sort((a, b) => d3.sum(b.stalls) - d3.sum(a.stalls));
  requestAnimationFrame(() => chosen || (hottest && choose(hottest)));
  return {
    element,
    reveal(place, at) {
      choose(place, at);
      element.scrollIntoView();
      (source ?? listing).element.focus({ preventScroll: true });
    },
  };
}
