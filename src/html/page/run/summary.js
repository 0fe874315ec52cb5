// The top of the page: what ran, where its time went, and what to do first.

const RUN_PARTS = {
  compute: ["kernels bound by compute", "--series-0"],
  memory: ["kernels bound by memory", "--series-1"],
  kernels: ["kernels with no counts", "--series-rest"],
  transfers: ["transfers", "--to-device"],
  launches: ["launching and waiting", "--series-2"],
  host: ["the GPU waits for the host", "--idle"],
};

/** @param {Overview} report */
function programName(report) {
  return report.runs[0]?.command[0]?.split("/").pop() || "Profile";
}

/** @param {Overview} report @returns {number} */
function kernelTime(report) {
  return d3.sum(report.kernels, (/** @type {KernelRow} */ kernel) => kernel.time_ns);
}

/** @param {Overview} report */
function timeSource(report) {
  return report.engine === "cpu" ? "modelled" : report.engine === "gpu" ? "measured" : "modelled and measured";
}

/** @param {Overview} report */
function headline(report) {
  const { runs } = report;
  const status = runs.find((run) => run.exit_status)?.exit_status;
  const tags = [
    report.gpu,
    report.engine && `${report.engine} engine`,
    `times are ${timeSource(report)}`,
    runs.length > 1 && `${runs.length} profiles, merged`,
  ];
  const words = runs.length === 1 ? runs[0].command.slice(1).join(" ") : "";
  return html(
    "div",
    "headline",
    html("h1", { title: runs[0]?.command.join(" ") }, programName(report), words && html("span", "", ` ${words}`)),
    html(
      "p",
      "tags",
      tags.map((tag) => tag && html("span", "tag", tag)),
      !!status && html("span", "tag bad", `exit status ${status}`),
    ),
  );
}

/** @param {Overview} report */
function keyFigures(report) {
  const launches = d3.sum(report.kernels, (/** @type {KernelRow} */ kernel) => kernel.launches);
  const major = report.findings.filter((finding) => !finding.minor);
  const { timeline } = report;
  /** @type {[string, Child, Child][]} */
  const facts = [
    [
      "Kernel time",
      formatTime(kernelTime(report)),
      `${plural(launches, "launch", "launches")} of ${plural(report.kernels.length, "kernel")}`,
    ],
  ];
  if (timeline?.verdict)
    facts.push(["GPU busy", formatShare(timeline.utilisation), `of ${formatTime(timeline.span_ns)}`]);
  const minor = report.findings.length - major.length;
  facts.push(["Findings", formatWhole(major.length), minor > 0 && `and ${formatWhole(minor)} minor`]);
  if (major[0]?.saved_ns)
    facts.push(["The first fix saves", formatTime(major[0].saved_ns), `${major[0].rule}, by the model`]);
  return factList(facts, "figures");
}

/** @param {Overview} report */
function whereTimeWent(report) {
  const { timeline } = report;
  if (timeline?.verdict) {
    const parts = Object.entries(RUN_PARTS).map(([name, [label, color]]) => ({
      label,
      color,
      value: timeline.bound_ns[name] ?? 0,
    }));
    return [html("p", "verdict", prose(timeline.summary)), stackedBar(parts, formatTime)];
  }
  const parts = report.kernels
    .slice(0, SERIES_COLORS)
    .map((kernel, number) => ({ label: kernel.name, color: seriesColor(number), value: kernel.time_ns ?? 0 }));
  const rest = kernelTime(report) - d3.sum(parts, (/** @type {{value: number}} */ part) => part.value);
  return (
    kernelTime(report) > 0 &&
    stackedBar([...parts, { label: "the rest", color: "--series-rest", value: rest }], formatTime)
  );
}

/** @param {Overview} report @param {Overview["notes"][0]} note */
function noteItem(report, { level, message, kernels }) {
  const more = kernels.length > 3 ? ` and ${formatWhole(kernels.length - 3)} more` : "";
  const names = kernels
    .slice(0, 3)
    .map((name) => report.kernels.find((kernel) => kernel.full_name === name)?.name ?? name.slice(0, 80));
  return html(
    "li",
    `note ${level}`,
    level !== "info" && html("b", "", `${capitalised(level)}: `),
    prose(message),
    names.length > 0 && html("span", "remark", ` (${names.join(", ")}${more})`),
  );
}

/** @param {Overview} report @param {Overview["notes"]} notes */
function noteList(report, notes) {
  const list = html("ul", "notes");
  const pages = pager(list, 4, (/** @type {(typeof notes)[0]} */ note) => noteItem(report, note));
  pages.show(notes);
  return [list, pages.button];
}

/** @param {Overview} report */
function summarySection(report) {
  const grave = report.notes.filter((note) => note.level !== "info");
  const mild = report.notes.filter((note) => note.level === "info");
  return html(
    "section",
    { id: "summary", class: "part", tabindex: -1 },
    headline(report),
    noteList(report, grave),
    html(
      "div",
      "card",
      keyFigures(report),
      whereTimeWent(report),
      mild.length > 0 &&
        html("details", "aside", html("summary", "", "How to read these figures"), noteList(report, mild)),
    ),
  );
}
