// The lower half of the page: one kernel, in one launch shape.

/** The cards that the navigation leads to. */
const KERNEL_CARDS = {
  roofline: "Roofline",
  source: "Source",
  memory: "Memory",
  occupancy: "Occupancy",
  predictions: "Other GPUs",
};

/** @param {Subject} subject @param {Shape[]} shapes @param {(target: Target) => void} show */
function kernelHeading({ report, number, shape, shapeNumber }, shapes, show) {
  const row = report.kernels[number];
  const shapeWords = (/** @type {Shape} */ each) =>
    `${formatShape(each.grid, each.block)}, ${plural(each.launches, "launch", "launches")}`;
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

/** @param {Subject} subject @param {Counted} counted */
function countsCard({ report }, counted) {
  const item = (/** @type {string} */ name, /** @type {number} */ i) =>
    counted.counts[i] > 0 && html("div", "", html("dt", "name", name), html("dd", "", formatWhole(counted.counts[i])));
  return card(
    "counts",
    "Counts",
    "Per launch, under their names in the JSON report.",
    html("dl", "counts", report.terms.counts.map(item)),
  );
}

/** It stands in for the cards that need counts, and takes their links. */
function uncountedCard() {
  const words =
    "This kernel was timed and not counted, so it has no limiter, roofline, source or memory flow. The notes at the top say why.";
  return html(
    "div",
    { id: "roofline", class: "card" },
    html("div", { id: "source" }, html("div", { id: "memory" }, nothing(words))),
  );
}

/** @param {Overview} report @param {number} number @param {number} wantedShape @param {(target: Target) => void} pick */
async function kernelCards(report, number, wantedShape, pick) {
  /** @type {KernelPart | null} */
  const part = await loadJson("kernel", number);
  if (!part) {
    const words =
      "This kernel's details were left out, to keep the file under 20 MB. `lanewise report --format html --kernel REGEX` makes a page that has them.";
    return { cards: html("div", "card", nothing(words)) };
  }
  const shapeNumber = wantedShape < part.shapes.length ? wantedShape : 0;
  const subject = { report, number, shapeNumber, ptx: part.ptx, shape: part.shapes[shapeNumber] };
  const heading = kernelHeading(subject, part.shapes, pick);
  const { counted } = subject.shape;
  if (!counted) return { cards: [heading, uncountedCard(), occupancyCard(subject), predictionsCard(subject)] };
  const source = await sourceCard(subject, counted);
  const cards = [
    heading,
    html("div", "pair", limiterCard(subject, counted), rooflineCard(subject, counted)),
    source.element,
    accessesCard(subject, counted),
    html("div", "pair", memoryCard(subject, counted), predictionsCard(subject)),
    occupancyCard(subject),
    countsCard(subject, counted),
  ];
  return { cards, revealLine: source.reveal };
}

/** @param {Overview} report */
function kernelSection(report) {
  const element = html("section", { id: "kernel", class: "part", tabindex: -1 });
  /** @type {{key: string, revealLine?: (place: Place, at?: number) => void} | undefined} */
  let shown;
  let latest = 0;

  /** Keeps the keyboard on the picker that asked.
   * @param {Target} target */
  const pick = async (target) => {
    const position = [...element.querySelectorAll("select")].findIndex((select) => select.matches(":focus"));
    await show(target, false);
    element.querySelectorAll("select")[position]?.focus();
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
      const { cards, revealLine } = await kernelCards(report, kernel, shape, pick);
      if (call !== latest) return;
      replace(
        element,
        html("h2", "", swatch(seriesColor(kernel)), html("span", "name", report.kernels[kernel].name)),
        cards,
      );
      shown = { key, revealLine };
    }
    if (!reveal) return;
    if (place && shown.revealLine) {
      shown.revealLine(place, target.at);
    } else {
      element.scrollIntoView();
      element.focus({ preventScroll: true });
    }
  };
  return { element, show };
}
