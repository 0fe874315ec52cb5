// The names and colours of the timeline's tracks and spans.

/** @type {Record<string, string>} */
const DIRECTIONS = {
  "to-device": "to the GPU",
  "to-host": "to the host",
  "in-device": "within the GPU",
  "in-host": "within the host",
  peer: "to another GPU",
};

/** The legend's words for each colour but the kernels'. */
const SPAN_COLORS = {
  "--to-device": "to the GPU",
  "--to-host": "to the host",
  "--in-device": "other copies and memsets",
  "--call": "calls",
  "--wait": "waits",
  "--allocate": "allocation",
  "--mpi": "MPI",
  "--range": "NVTX",
  "--idle": "lanewise's own work",
};

/** @type {Record<string, keyof typeof SPAN_COLORS>} */
const KIND_COLORS = {
  sync: "--wait",
  allocate: "--allocate",
  free: "--allocate",
  call: "--call",
  mpi: "--mpi",
  range: "--range",
  mark: "--range",
  overhead: "--idle",
};

/** @param {SpanLabel} label */
function spanColor({ kind, kernel, direction }) {
  if (kind === "launch" || kind === "kernel") return seriesColor(kernel ?? SERIES_COLORS);
  return (
    KIND_COLORS[kind] ??
    (direction === "to-device" ? "--to-device" : direction === "to-host" ? "--to-host" : "--in-device")
  );
}

/** @param {Overview} report @param {SpanLabel} label */
function spanName(report, { kind, kernel, name, direction }) {
  if (kernel != null) return report.kernels[kernel].name;
  if (kind === "copy" || kind === "migration") return `${kind} ${DIRECTIONS[direction ?? ""] ?? ""}`;
  return name || kind;
}

/** @param {SpanLabel} label @param {SpanAt} span */
function spanFacts(label, { row, index }) {
  const ns = row.end[index] - row.start[index];
  const amount = row.amount?.[index] ?? 0;
  const merged = row.merged?.[index] ?? 0;
  const facts = [`${formatTime(ns)} from ${formatMoment(row.start[index])}`];
  if (merged) return `and ${plural(merged, "shorter span")} take ${formatTime(amount)} of the ${facts[0]}`;
  if (label.grid && label.block) facts.push(formatShape(label.grid, label.block));
  if (amount)
    facts.push(formatBytes(amount) + (isOnDevice(row.track) && ns ? ` at ${formatRate(amount / ns, "B/s")}` : ""));
  if (label.memory) facts.push(`${label.memory} memory`);
  if (label.kind === "migration" && label.name) facts.push(label.name);
  return facts.join(" · ");
}

/** @param {TracksPart} part @param {Track} track */
function trackName(part, { kind, owner, device, process }) {
  const siblings = part.tracks.filter((other) => other.process === process);
  if (kind === "ranges" || kind === "calls") {
    const name = kind === "ranges" ? "NVTX" : "calls";
    const threaded = siblings.some((other) => !isOnDevice(other) && other.owner !== 0);
    return threaded ? `${owner == null ? "other threads" : `thread ${owner}`} ${name}` : `host ${name}`;
  }
  const gpu = siblings.some((other) => isOnDevice(other) && other.device !== device) ? `GPU ${device ?? "?"} ` : "";
  return (
    gpu +
    (kind === "migrations" ? kind : owner == null ? "other streams" : owner ? `stream ${owner}` : "default stream")
  );
}

/** @param {TracksPart["processes"][0]} process */
function processName({ rank, program, pid }) {
  return rank == null ? `${program ?? "process"} ${pid ?? ""}` : `rank ${rank}`;
}
