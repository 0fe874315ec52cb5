// Puts the page together, and follows its links.

/** @param {Overview} report */
function navigation(report) {
  const titles = {
    summary: "Summary",
    sweep: report.sweep && "Sweep",
    findings: "Findings",
    timeline: "Timeline",
    kernels: "Kernels",
    ...(report.kernels.length ? KERNEL_CARDS : {}),
  };
  const links = Object.entries(titles).map(([id, title]) => title && html("a", { href: `#${id}` }, title));
  const mark = html(
    "span",
    { class: "mark", "aria-hidden": "true" },
    [0, 10, 21, 31].map((lane) => html("i", { style: `--lane:${lane}` })),
  );
  const brand = html("span", "brand", mark, html("span", "", "lanewise"));
  return html("header", "top", html("div", "", brand, html("nav", { "aria-label": "Sections" }, links), themeButton()));
}

async function buildPage() {
  /** @type {Overview} */
  const report = await loadJson("overview");
  document.title = `${visible(programName(report))} – lanewise`;
  const kernel = kernelSection(report);
  const timeline = timelineSection(report);
  const sections = [
    summarySection(report),
    report.sweep && sweepSection(report.sweep),
    findingsSection(report),
    timeline.element,
    kernelsSection(report),
    kernel.element,
  ];
  const footer = html("footer", "", `Made by lanewise ${report.version}. This file holds the program's source text.`);
  const tip = html("div", { id: "tip", role: "tooltip", hidden: true });
  append(document.body, [navigation(report), html("main", "", sections), footer, tip, hatchPattern()]);
  addEventListener("scroll", () => showTip(), { passive: true });
  addEventListener("keydown", (event) => event.key === "Escape" && showTip());

  const follow = () => {
    const target = targetOf(location.hash);
    return target && kernel.show(target, true);
  };
  addEventListener("hashchange", follow);
  // A link to the present address changes nothing, and should still lead there.
  addEventListener(
    "click",
    ({ target }) =>
      target instanceof Element && target.closest("a")?.getAttribute("href") === location.hash && follow(),
  );
  await Promise.all([kernel.show({ kernel: 0 }, false), timeline.ready]);
  if (location.hash) await (follow() ?? document.getElementById(location.hash.slice(1))?.scrollIntoView());
}

/** Called once the overview is read. `data-ready` on the body tells a script that everything is drawn. */
async function main() {
  try {
    await buildPage();
    requestAnimationFrame(() => requestAnimationFrame(() => document.body.toggleAttribute("data-ready", true)));
  } catch (error) {
    document.body.prepend(nothing(`This report cannot be shown (${error}). It needs a browser of 2023 or later.`));
    throw error;
  }
}
