// The findings, each with its line, evidence, fix and, for a bad access, the picture of a warp.

/** Null if it has no line.
 * @param {Finding} finding */
function findingTarget({ kernel, shape, file, line }) {
  if (file == null || line == null) return null;
  return kernel == null ? { file, line } : { kernel, shape, file, line };
}

/** @param {Finding} finding */
function gainBadge({ minor, rough, speedup, saved_ns, kernel }) {
  if (minor) return html("span", "gain minor", html("b", "", "minor"));
  const title = `By the model, the fix makes the ${kernel == null ? "run" : "kernel"} ${formatRatio(speedup)} as fast`;
  return html(
    "span",
    { class: "gain", title },
    html("b", "", rough && "~", formatRatio(speedup), html("small", "", kernel == null ? " run" : " kernel")),
    !!saved_ns && html("small", "", `saves ${formatTime(saved_ns)}`),
  );
}

/** @param {Overview} report @param {string} rule */
function lessonFold(report, rule) {
  const lesson = report.lessons[rule];
  const sample = (/** @type {string} */ title, /** @type {string | null} */ code) =>
    code &&
    html(
      "div",
      "",
      html("h4", "", title),
      html(
        "pre",
        "",
        code
          .trimEnd()
          .split("\n")
          .map((line) => [highlighted(line), "\n"]),
      ),
    );
  return (
    lesson &&
    html(
      "details",
      "aside",
      html("summary", "", "Why this costs time"),
      html("p", "", prose(lesson.why)),
      html("div", "pair", sample("Before", lesson.before), sample("After", lesson.after)),
    )
  );
}

/** @param {Overview} report @param {Finding} finding */
function findingBody(report, finding) {
  const target = findingTarget(finding);
  const joint =
    (finding.joint_speedup ?? 0) > 1.02 * (finding.speedup ?? 0) &&
    ` With the kernel's other lines that need the same: ${formatRatio(finding.joint_speedup)}.`;
  return html(
    "div",
    "body",
    target &&
      finding.source &&
      html(
        "a",
        { class: "excerpt", href: addressOf(target), title: "Show this line in the source" },
        html("span", "remark", target.line),
        html("code", "", highlighted(finding.source.trim().slice(0, 400))),
      ),
    html(
      "div",
      "pair",
      html("div", "", html("h4", "", "Evidence"), html("p", "", prose(`${capitalised(finding.evidence)}.`))),
      html("div", "", html("h4", "", "Fix"), html("p", "", prose(finding.fix), joint)),
    ),
    finding.warp && warpFigure(finding.warp),
    lessonFold(report, finding.rule),
  );
}

/** Its body is built when it is first opened.
 * @param {Overview} report @param {Finding} finding @param {boolean} open */
function findingItem(report, finding, open) {
  const target = findingTarget(finding);
  const summary = report.lessons[finding.rule]?.summary;
  const toggle = html(
    "button",
    { class: "toggle", type: "button" },
    html("b", "", finding.rule),
    summary && html("span", "", ` ${summary}`),
  );
  const where = html(
    "p",
    "where",
    finding.kernel == null ? "on the host" : kernelLink(report, finding.kernel),
    target && [" at ", lineLink(report, target)],
  );
  const item = html(
    "li",
    { class: "card finding", "data-rule": finding.rule },
    html("header", "", gainBadge(finding), html("div", "", html("h3", "", toggle), where)),
  );
  /** @type {HTMLElement | undefined} */
  let body;
  const setOpen = (/** @type {boolean} */ wanted) => {
    if (wanted) body ??= item.appendChild(findingBody(report, finding));
    if (body) body.hidden = !wanted;
    toggle.setAttribute("aria-expanded", String(wanted));
  };
  toggle.addEventListener("click", () => setOpen(!body || body.hidden));
  setOpen(open);
  return item;
}

/** @param {Overview} report */
function findingsSection(report) {
  const { findings } = report;
  const count = report.kernels.filter((kernel) => !kernel.bound).length;
  const uncounted = count ? ` ${plural(count, "kernel has", "kernels have")} no counts, which most rules need.` : "";
  if (!findings.length)
    return section(
      "findings",
      "Findings",
      html("div", "card", nothing(`No rule found waste in this run.${uncounted}`)),
    );
  const pictured = findings.slice(0, 8).find((finding) => finding.warp);
  const list = html("ol", "findings");
  const pages = pager(
    list,
    clamp(findings.filter((finding) => !finding.minor).length + 1, 4, 8),
    (/** @type {Finding} */ finding, position) => findingItem(report, finding, position === 0 || finding === pictured),
  );
  pages.show(findings);
  const left = report.finding_count - findings.length;
  return section(
    "findings",
    "Findings",
    html("p", "remark", "In order of the time that each fix saves over the whole run, by the model.", uncounted),
    list,
    pages.button,
    left > 0 && nothing(`\`--format json\` lists ${formatWhole(left)} more.`),
  );
}
