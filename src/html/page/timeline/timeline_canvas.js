// Paints the spans in sight. The work for a frame goes by the pixels, not by the spans: where many share a pixel,
// it is filled as high as they keep the row busy.

const SPAN_HEIGHT = 22;
const TRACK_GAP = 6;
const PROCESS_HEADING = 24;

/** What is in sight: a stretch of time, and the rows from so far down. `x` is a scale from nanoseconds to pixels.
 * @typedef {{from: number, to: number, x: any, folds: Stretch[], width: number, height: number, scroll: number}} Viewport */

/** Each row's top, and the labels beside them.
 * @param {TracksPart} part @param {SpanRow[]} rows */
function stackRows(part, rows) {
  /** @type {Map<SpanRow, number>} */
  const tops = new Map();
  const labels = [];
  const several = new Set(part.tracks.map((track) => track.process)).size > 1;
  let y = 0;
  for (const [i, row] of rows.entries()) {
    const before = rows[i - 1]?.track;
    if (several && before?.process !== row.track.process) {
      labels.push(html("b", { style: `top:${y + TRACK_GAP}px` }, processName(part.processes[row.track.process])));
      y += PROCESS_HEADING;
    }
    if (before !== row.track) {
      y += TRACK_GAP;
      const name = trackName(part, row.track);
      labels.push(html("span", { style: `top:${y}px`, title: name }, name));
    }
    tops.set(row, y);
    y += SPAN_HEIGHT + 1;
  }
  return { tops, labels, height: y + TRACK_GAP };
}

/** @param {Overview} report @param {TracksPart} part @param {Map<SpanRow, number>} tops */
function timelinePainter(report, part, tops) {
  const canvas = html("canvas");
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const colorNames = part.labels.map(spanColor);
  /** @type {Map<string, string>} */
  const palette = new Map();
  document.addEventListener("themechange", () => palette.clear());
  const color = (/** @type {string} */ name) => {
    if (!palette.has(name)) palette.set(name, getComputedStyle(document.documentElement).getPropertyValue(name));
    return palette.get(name) ?? "";
  };

  /** @param {SpanLabel} label @param {number} x @param {number} y @param {number} room */
  const write = (label, x, y, room) => {
    const letters = Math.floor((room - 8) / 6.7);
    if (letters < 4) return;
    const words = spanName(report, label);
    pen.fillStyle = color(label.kind === "overhead" ? "--ink" : "--on-color");
    pen.fillText(
      visible(words.length > letters ? `${words.slice(0, letters - 1)}…` : words),
      x + 4,
      y + SPAN_HEIGHT / 2 + 4,
      room - 8,
    );
  };

  /** @param {SpanRow} row @param {number} y @param {Viewport} view */
  const paintRow = (row, y, { from, to, x, width }) => {
    pen.fillStyle = color("--sunken");
    pen.fillRect(0, y, width, SPAN_HEIGHT);
    for (let i = Math.max(0, firstFrom(row, from) - 1); i < row.count && row.start[i] <= to; ) {
      const left = Math.max(0, x(row.start[i]));
      const right = Math.min(width, x(row.end[i]));
      if (right - left >= 1) {
        pen.fillStyle = color(colorNames[row.label[i]]);
        const share = row.merged?.[i] ? (row.busy[i + 1] - row.busy[i]) / (row.end[i] - row.start[i]) : 1;
        paintShare(left, right - left - (right - left > 4 ? 1 : 0), y, share);
        if (!row.merged?.[i]) write(part.labels[row.label[i]], left, y, right - left);
        i++;
      } else if (right < 0) {
        i++;
      } else {
        // The last span that starts in this pixel may be a long one, and then has its own turn.
        const pixelEnd = x.invert(Math.floor(left) + 1);
        const nsPerPixel = pixelEnd - x.invert(Math.floor(left));
        let next = firstFrom(row, pixelEnd, i + 1);
        if (next > i + 1 && row.end[next - 1] - row.start[next - 1] >= nsPerPixel) next--;
        pen.fillStyle = color(colorNames[row.label[typicalSpan(row, i, next)]]);
        paintShare(Math.floor(left), 1, y, next > i + 1 ? (row.busy[next] - row.busy[i]) / nsPerPixel : 1);
        i = next;
      }
    }
  };

  /** @param {number} x @param {number} width @param {number} y @param {number} share */
  const paintShare = (x, width, y, share) => {
    const filled = SPAN_HEIGHT * Math.min(1, share);
    pen.globalAlpha = 0.45;
    if (share < 1) pen.fillRect(x, y, width, SPAN_HEIGHT - filled);
    pen.globalAlpha = 1;
    pen.fillRect(x, y + SPAN_HEIGHT - filled, width, filled);
  };

  /** @param {Viewport} view */
  const shadeFolds = ({ x, folds, width, height }) => {
    pen.save();
    pen.fillStyle = pen.strokeStyle = color("--idle");
    pen.setLineDash([3, 3]);
    for (const fold of folds) {
      const [left, right] = fold.map((ns) => Math.round(clamp(x(ns), -2, width + 2)));
      pen.globalAlpha = 0.18;
      pen.fillRect(left, 0, right - left, height);
      pen.globalAlpha = 1;
      pen.strokeRect(left + 0.5, -1, right - left - 1, height + 2);
    }
    pen.restore();
  };

  /** Outlines the chosen span, and joins it to its partner.
   * @param {SpanAt[]} spans @param {Viewport} view */
  const outline = (spans, { x, width, scroll }) => {
    const boxes = spans.map(({ row, index }) => ({
      left: x(row.start[index]),
      right: x(row.end[index]),
      y: (tops.get(row) ?? 0) - scroll,
    }));
    pen.strokeStyle = color("--ink");
    pen.lineWidth = 1.5;
    pen.beginPath();
    for (const { left, right, y } of boxes) {
      const [x1, x2] = [left, right].map((edge) => clamp(edge, -4, width + 4));
      pen.rect(x1 - 1, y - 0.5, x2 - x1 + 2, SPAN_HEIGHT + 1);
    }
    const [upper, lower] = boxes.sort((a, b) => a.y - b.y);
    if (lower) {
      pen.moveTo(upper.left, upper.y + SPAN_HEIGHT);
      pen.lineTo(lower.left, lower.y);
    }
    pen.stroke();
  };

  /** @param {Viewport} view @param {SpanAt[]} chosen */
  const paint = (view, chosen) => {
    const ratio = devicePixelRatio;
    Object.assign(canvas, { width: Math.round(view.width * ratio), height: Math.round(view.height * ratio) });
    pen.scale(ratio, ratio);
    pen.font = `11px ${color("--mono")}`;
    for (const [row, top] of tops)
      if (top + SPAN_HEIGHT > view.scroll && top < view.scroll + view.height) paintRow(row, top - view.scroll, view);
    shadeFolds(view);
    outline(chosen, view);
  };
  return { canvas, paint, colors: new Set(colorNames) };
}
