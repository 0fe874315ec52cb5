// The span that the reader has chosen, by the pointer or the keys, with the call or the work that goes with it.

const TIMELINE_HINT =
  "Scroll or pinch to zoom, drag to pan, and click a span. Keys: + − ← → to move, N and P for spans, ↑ ↓ for rows, Enter to fit.";

/** @param {Overview} report @param {TracksPart} part @param {SpanAt[]} spans the chosen one, and its partner */
function chosenWords(report, part, spans) {
  if (!spans.length) return html("span", "remark", TIMELINE_HINT);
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

/** @param {Map<SpanRow, number>} tops @param {Viewport} view @param {MouseEvent} event */
function spanUnder(tops, { x, scroll }, { offsetX, offsetY }) {
  const [row] = [...tops].find(([, top]) => offsetY + scroll >= top && offsetY + scroll <= top + SPAN_HEIGHT) ?? [];
  return row ? spanNear(row, x.invert(offsetX), (x.invert(offsetX + 3) - x.invert(offsetX - 3)) / 2) : null;
}

/** From a span along its row, or to the same time in another row. With none, the GPU's first from a time on.
 * @param {SpanRow[]} rows @param {SpanAt | undefined} span @param {number} across @param {number} down @param {number} from
 * @returns {SpanAt} */
function spanAfterStep(rows, span, across, down, from) {
  const row = span
    ? rows[clamp(rows.indexOf(span.row) + down, 0, rows.length - 1)]
    : (rows.find((each) => isOnDevice(each.track)) ?? rows[0]);
  const index = span && !down ? span.index + across : firstFrom(row, span ? span.row.start[span.index] : from);
  return { row, index: clamp(index, 0, row.count - 1) };
}
