// The lower half of the page: one kernel, in one launch shape.

/** The cards that the navigation leads to. */
const KERNEL_CARDS = {
  roofline: "Roofline",
  source: "Source",
  memory: "Memory",
  occupancy: "Occupancy",
  predictions: "Other GPUs",
};

const NO_COUNTS =
  "This kernel was timed and not counted, as happens where there is no PTX. The notes at the top say why.";

/** @param {Subject} subject @param {Shape[]} shapes @param {(target: Target) => void} show */
function kernelHeading({ report, number, shape, shapeNumber }, shapes, show) {
  const row = report.kernels[number];
  const shapeWords = (/** @type {Shape} */ each) =>
    `${formatSize(each.grid)} blocks of ${formatSize(each.block)}, ${plural(each.launches, "launch", "launches")}`;
  const choices = html(
    "div",
    "tools",
    report.kernels.length > 1 &&
      picker(
        "Kernel",
        report.kernels.map((kernel) => kernel.name),
        number,
        (kernel) => show({ kernel }),
      ),
    row.shapes > 1 &&
      picker(
        shapes.length < row.shapes ? `Shape (${shapes.length} of ${formatWhole(row.shapes)})` : "Shape",
        shapes.map(shapeWords),
        shapeNumber,
        (choice) => show({ kernel: number, shape: choice }),
      ),
  );
  const facts = factList([
    [`Time (${shape.time_source})`, formatTime(shape.time_ns)],
    ["Launches", formatWhole(shape.launches)],
    ["Grid", formatSize(shape.grid)],
    ["Block", formatSize(shape.block)],
    ["Registers", formatWhole(shape.registers)],
    ["Shared memory", formatBytes(shape.shared_bytes)],
    ["Occupancy", formatShare(shape.occupancy)],
  ]);
  const gpu = shape.counted?.gpu;
  return html(
    "div",
    "card",
    choices,
    row.full_name !== row.name && html("p", "full name", row.full_name),
    facts,
    shape.sampled && html("p", "remark", "Its counts are estimates, scaled from a sample of the launch."),
    gpu &&
      gpu !== shape.gpu &&
      html(
        "p",
        "note warning",
        `The table of GPUs lacks ${shape.gpu ?? "this one"}, so the model's figures below are for the ${gpu}.`,
      ),
  );
}

/** @param {Subject} subject */
function countsCard({ report, shape: { counted } }) {
  const rows = report.terms.counts
    .map((name, i) => ({ name, count: counted?.counts[i] ?? 0 }))
    .filter((row) => row.count);
  const items = rows.map(({ name, count }) =>
    html("div", "", html("dt", "name", name), html("dd", "", formatWhole(count))),
  );
  return (
    counted &&
    card("counts", "Counts", "Per launch, under their names in the JSON report.", html("dl", "counts", items))
  );
}

/** @param {Overview} report */
function kernelSection(report) {
  const element = html("section", { id: "kernel", class: "part", tabindex: -1 });
  /** @type {{key: string, code: Awaited<ReturnType<typeof sourceCard>> | null} | undefined} */
  let shown;
  let latest = 0;

  /** Keeps the keyboard on the picker that asked.
   * @param {Target} target */
  const pick = async (target) => {
    const position = [...element.querySelectorAll("select")].findIndex((select) => select === document.activeElement);
    await show(target, false);
    element.querySelectorAll("select")[position]?.focus();
  };

  /** @param {number} number @param {number} wantedShape */
  const build = async (number, wantedShape) => {
    const title = html("h2", "", swatch(seriesColor(number)), html("span", "name", report.kernels[number].name));
    /** @type {KernelPart | null} */
    const part = await loadJson("kernel", number);
    if (!part) {
      const words =
        "This kernel's details were left out, to keep the file under 20 MB. `lanewise report --format html --kernel REGEX` makes a page that has them.";
      return { content: [title, html("div", "card", nothing(words))], code: null };
    }
    const shapeNumber = wantedShape < part.shapes.length ? wantedShape : 0;
    const subject = { report, number, shapeNumber, ptx: part.ptx, shape: part.shapes[shapeNumber] };
    const code = await sourceCard(subject);
    const content = [
      title,
      kernelHeading(subject, part.shapes, pick),
      html("div", "pair", limiterCard(subject), rooflineCard(subject)),
      code.element,
      accessesCard(subject),
      html("div", "pair", memoryCard(subject), predictionsCard(subject)),
      occupancyCard(subject),
      countsCard(subject),
    ];
    return { content, code };
  };

  /** Of two calls that overlap, the later wins.
   * @param {Target} target @param {boolean} reveal */
  const show = async (target, reveal) => {
    const call = ++latest;
    const { kernel, shape = 0, file, line } = target;
    const place = file != null && line != null && file < report.files.length ? { file, line } : null;
    if (kernel == null || kernel >= report.kernels.length) {
      if (place) await showHostLine(report, place);
      return;
    }
    const key = `${kernel}/${shape}`;
    if (shown?.key !== key) {
      const { content, code } = await build(kernel, shape);
      if (call !== latest) return;
      replace(element, content);
      shown = { key, code };
    }
    if (!reveal) return;
    if (place && shown.code) {
      shown.code.reveal(place, target.at);
    } else {
      element.scrollIntoView();
      element.focus({ preventScroll: true });
    }
  };
  return { element, show };
}
