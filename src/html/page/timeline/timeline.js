// The timeline: a track for each host thread and stream, to zoom into and to pick spans from.

const TIMELINE_HEIGHT = 480;

/** @param {Overview} report @param {Set<string>} colors those in use */
function timelineLegend(report, colors) {
  const kernels = report.kernels.slice(0, SERIES_COLORS).map((kernel, number) => [seriesColor(number), kernel.name]);
  const items = [...kernels, ["--series-rest", "other kernels"], ...Object.entries(SPAN_COLORS)].filter(([color]) =>
    colors.has(color),
  );
  return html(
    "ul",
    "legend",
    items.map(([color, words]) => html("li", "", swatch(color), html("span", "", words))),
  );
}

/** @param {Record<string, () => void>} keys @param {((folded: boolean) => void) | null} fold */
function timelineButtons(keys, fold) {
  /** @param {string} words @param {string} key @param {string} [label] */
  const button = (words, key, label) =>
    html("button", { type: "button", onclick: keys[key], "aria-label": label }, words);
  return html(
    "div",
    "tools",
    html("div", "switcher", button("+", "+", "Zoom in"), button("−", "-", "Zoom out"), button("Whole run", "Home")),
    fold && switcher("Long pauses of the GPU", ["Fold pauses", "To scale"], (choice) => fold(!choice)),
  );
}

/** @param {TracksPart} part */
function mergingRemark({ host_grain_ns, device_grain_ns }) {
  const grain = Math.max(host_grain_ns, device_grain_ns);
  const words = `To keep this file small, ${device_grain_ns ? "spans" : "the host's spans"} within ${formatTime(grain)} of each other are merged. \`--format trace\` has every one.`;
  return grain > 0 && html("p", "remark", prose(words));
}

/** @param {Overview} report @param {TracksPart} part @param {SpanRow[]} rows */
function timelineView(report, part, rows) {
  const { tops, labels, height: fullHeight } = stackRows(part, rows);
  const { canvas, paint, colors } = timelinePainter(report, part, tops);
  const height = Math.min(fullHeight, TIMELINE_HEIGHT);
  const total = Math.max(
    1,
    d3.max(rows, (/** @type {SpanRow} */ row) => row.last),
  );
  const pauses = foldsOf(rows, total);
  const axis = svg("svg", { height: 22, "aria-hidden": "true" });
  const [origin, inSight] = [html("span", "remark"), html("span", "remark")];
  const readout = html("p", { class: "readout", "aria-live": "polite" }, chosenWords(report, part, []));
  const surface = html("div", { style: `height:${fullHeight}px` }, canvas);
  const scroller = html(
    "div",
    { class: "tracks", style: `height:${height}px`, tabindex: -1 },
    html("div", "labels", labels),
    surface,
  );
  /** @type {SpanAt[]} */
  let chosen = [];
  let folds = pauses;
  let pending = false;

  /** @returns {Viewport} */
  const viewport = () => {
    const [x, width] = [zoom.pixels(), surface.clientWidth];
    return { x, from: x.invert(0), to: x.invert(width), folds, width, height, scroll: scroller.scrollTop };
  };
  const draw = () => {
    pending = false;
    const view = viewport();
    paint(view, chosen);
    const base = drawTimeAxis(axis, view);
    origin.textContent = base ? formatMoment(base) : "";
    inSight.textContent = `${formatTime(view.to - view.from)} in sight`;
    Object.assign(canvas.dataset, { from: view.from, to: view.to });
  };
  const redraw = () => {
    if (!pending) requestAnimationFrame(draw);
    pending = true;
  };
  const zoom = timeZoom(canvas, total, redraw);
  const fold = (/** @type {boolean} */ folded) => {
    folds = folded ? pauses : [];
    zoom.fold(folds);
  };

  const choose = (/** @type {SpanAt | null} */ span) => {
    chosen = [span, span && partnerOf(rows, span)].flatMap((each) => each ?? []);
    replace(readout, chosenWords(report, part, chosen));
    redraw();
  };
  const step = (/** @type {number} */ across, /** @type {number} */ down) => () => {
    const { from, to, x, width } = viewport();
    const { row, index } = spanAfterStep(rows, chosen[0], across, down, from);
    if (row.start[index] > to || row.end[index] < from) zoom.pan(x(row.start[index]) / width - 0.5);
    const top = tops.get(row) ?? 0;
    scroller.scrollTop = clamp(scroller.scrollTop, top + 2 * SPAN_HEIGHT - height, top - SPAN_HEIGHT);
    choose({ row, index });
  };
  const fit = () =>
    chosen.length && zoom.show(chosen[0].row.start[chosen[0].index], chosen[0].row.end[chosen[0].index], 0.5);
  const scale = (/** @type {number} */ factor) => () => zoom.scale(factor, chosen[0]?.row.start[chosen[0].index]);
  const keys = {
    "+": scale(2),
    "=": scale(2),
    "-": scale(0.5),
    ArrowLeft: () => zoom.pan(-0.2),
    ArrowRight: () => zoom.pan(0.2),
    ArrowUp: step(0, -1),
    ArrowDown: step(0, 1),
    n: step(1, 0),
    p: step(-1, 0),
    Enter: fit,
    Home: () => zoom.show(0, total),
    Escape: () => choose(null),
  };
  const onpointermove = (/** @type {PointerEvent} */ event) => {
    const span = event.buttons ? null : spanUnder(tops, viewport(), event);
    const label = span && part.labels[span.row.label[span.index]];
    showTip(
      label && [html("b", "name", spanName(report, label)), html("div", "", spanFacts(label, span))],
      event.clientX,
      event.clientY,
    );
  };
  fill(
    canvas,
    {
      tabindex: 0,
      role: "application",
      "aria-label": `Timeline. ${TIMELINE_HINT}`,
      onkeydown: (event) => onKey(event, keys),
      onpointermove,
      onpointerleave: () => showTip(),
      onclick: (event) => choose(spanUnder(tops, viewport(), event)),
      ondblclick: fit,
    },
    [],
  );
  canvas.style.height = `${height}px`;
  scroller.addEventListener("scroll", redraw);
  document.addEventListener("themechange", redraw);
  fold(true);
  onWidth(surface, zoom.resize);

  const tools = html("div", "tools", timelineButtons(keys, pauses.length ? fold : null), inSight);
  return [
    tools,
    html("div", "ruler", origin, axis),
    scroller,
    readout,
    timelineLegend(report, colors),
    mergingRemark(part),
  ];
}

/** `ready` settles once the spans are unpacked.
 * @param {Overview} report */
function timelineSection(report) {
  const body = html("div", "card timeline", nothing("Unpacking the timeline…"));
  const load = async () => {
    /** @type {[TracksPart | null, Uint8Array | null]} */
    const [part, bytes] = await Promise.all([loadJson("tracks"), loadBytes("spans")]);
    replace(
      body,
      part && bytes
        ? timelineView(report, part, decodeRows(part, bytes))
        : nothing("This profile has no timed events."),
    );
  };
  const remark =
    report.engine === "cpu" &&
    html("p", "remark", "The GPU's work and CUDA's calls are modelled. The host's own code between them is measured.");
  return {
    element: section("timeline", "Timeline", remark, body, report.timeline && timelineTables(report.timeline)),
    ready: load(),
  };
}
