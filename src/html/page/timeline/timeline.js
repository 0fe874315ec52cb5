// The timeline: a track for each host thread and stream, to zoom into and to pick spans from.

const TIMELINE_HEIGHT = 480;

/** From the first start to the last end, with a margin.
 * @param {SpanRow[]} rows @returns {[number, number]} */
function extentOf(rows) {
  const from = d3.min(rows, (/** @type {SpanRow} */ row) => row.start[0]);
  const to = d3.max(rows, (/** @type {SpanRow} */ row) => d3.max(row.end.subarray(-64)));
  return [from - 0.02 * (to - from), to + 0.02 * (to - from)];
}

/** @param {Overview} report @param {TracksPart} part @param {SpanAt[]} spans the chosen one, and its partner */
function chosenWords(report, part, spans) {
  const labels = spans.map(({ row, index }) => part.labels[row.label[index]]);
  const [label] = labels;
  const { file, line } = labels.find((each) => each.file != null) ?? label;
  return [
    swatch(spanColor(label)),
    label.kernel == null ? html("b", "name", spanName(report, label)) : kernelLink(report, label.kernel),
    ` ${spanFacts(label, spans[0])}`,
    file != null && line != null && [" · called at ", lineLink(report, { file, line })],
  ];
}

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

/** @param {Overview} report @param {TracksPart} part @param {SpanRow[]} rows */
function timelineView(report, part, rows) {
  const { tops, labels, height } = stackRows(part, rows);
  const { canvas, paint, colors } = timelinePainter(report, part, tops);
  const total = Math.max(1, extentOf(rows)[1]);
  const deviceRows = rows.filter((row) => isOnDevice(row.track));
  const work = extentOf(deviceRows.length ? deviceRows : rows);
  const [axis, origin, inSight] = [
    svg("svg", { height: 22, "aria-hidden": "true" }),
    html("span", "remark"),
    html("output", "remark"),
  ];
  const hint =
    "Scroll or pinch to zoom, drag to pan, and click a span. Keys: + − ← → to move, N and P for spans, ↑ ↓ for rows, Enter to fit.";
  const readout = html("p", { class: "readout", "aria-live": "polite" }, html("span", "remark", hint));
  const shownHeight = Math.min(height, TIMELINE_HEIGHT);
  const surface = html("div", { style: `height:${height}px` }, canvas);
  const scroller = html(
    "div",
    { class: "tracks", style: `height:${shownHeight}px`, tabindex: -1 },
    html("div", "labels", labels),
    surface,
  );
  /** @type {SpanAt[]} */
  let chosen = [];
  let pending = false;

  /** @returns {Viewport} */
  const viewport = () => {
    const [from, to] = zoom.range();
    return { from, to, width: surface.clientWidth, height: shownHeight, scroll: scroller.scrollTop };
  };
  const redraw = () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      const view = viewport();
      paint(view, chosen);
      const base = drawTimeAxis(axis, view);
      origin.textContent = base ? formatMoment(base) : "";
      inSight.textContent = `${formatTime(view.to - view.from)} in sight`;
      Object.assign(canvas.dataset, { from: view.from, to: view.to });
    });
  };
  const zoom = timeZoom(canvas, total, redraw);

  /** @param {MouseEvent} event */
  const spanUnder = ({ offsetX, offsetY }) => {
    const { from, to, width, scroll } = viewport();
    const row = rows.find(
      (each) => Math.abs(offsetY + scroll - (tops.get(each) ?? 0) - SPAN_HEIGHT / 2) <= SPAN_HEIGHT / 2,
    );
    return row ? spanNear(row, from + ((to - from) * offsetX) / width, (3 * (to - from)) / width) : null;
  };
  /** @param {SpanAt | null} span */
  const choose = (span) => {
    const partner = span && partnerOf(rows, span);
    chosen = span ? (partner ? [span, partner] : [span]) : [];
    replace(readout, span ? chosenWords(report, part, chosen) : html("span", "remark", hint));
    redraw();
  };
  const fit = () => {
    if (!chosen.length) return;
    const [start, end] = [chosen[0].row.start[chosen[0].index], chosen[0].row.end[chosen[0].index]];
    zoom.show(start - (end - start) / 2, end + (end - start) / 2);
  };
  /** Chooses another span, and brings it into sight.
   * @param {number} across spans @param {number} down rows */
  const step = (across, down) => () => {
    const { from, to } = viewport();
    const [now] = chosen;
    const row = now ? rows[clamp(rows.indexOf(now.row) + down, 0, rows.length - 1)] : (deviceRows[0] ?? rows[0]);
    const index = clamp(
      now && !down ? now.index + across : firstFrom(row, now ? now.row.start[now.index] : from),
      0,
      row.count - 1,
    );
    if (row.start[index] > to || row.end[index] < from) zoom.pan((row.start[index] - from) / (to - from) - 0.5);
    const top = tops.get(row) ?? 0;
    scroller.scrollTop = clamp(scroller.scrollTop, top + 2 * SPAN_HEIGHT - shownHeight, top - SPAN_HEIGHT);
    choose({ row, index });
  };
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
    const span = event.buttons ? null : spanUnder(event);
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
      "aria-label": `Timeline. ${hint}`,
      style: `height:${shownHeight}px`,
      onkeydown: (event) => onKey(event, keys),
      onpointermove,
      onpointerleave: () => showTip(),
      onclick: (event) => choose(spanUnder(event)),
      ondblclick: fit,
    },
    [],
  );
  scroller.addEventListener("scroll", redraw);
  document.addEventListener("themechange", redraw);
  zoom.show(...work);
  onWidth(surface, zoom.resize);

  /** @param {string} words @param {() => void} onclick @param {string} [label] */
  const button = (words, onclick, label) => html("button", { type: "button", onclick, "aria-label": label }, words);
  const buttons = html(
    "div",
    "switcher",
    button("+", keys["+"], "Zoom in"),
    button("−", keys["-"], "Zoom out"),
    button("GPU work", () => zoom.show(...work)),
    button("Whole run", keys.Home),
  );
  const grain = Math.max(part.host_grain_ns, part.device_grain_ns);
  return [
    html("div", "tools", buttons, inSight),
    html("div", "ruler", origin, axis),
    scroller,
    readout,
    timelineLegend(report, colors),
    grain > 0 &&
      html(
        "p",
        "remark",
        prose(
          `To keep this file small, ${part.device_grain_ns ? "spans" : "the host's spans"} within ${formatTime(grain)} of each other are merged. \`--format trace\` has every one.`,
        ),
      ),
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
