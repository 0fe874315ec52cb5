// What holds a kernel back: each unit's share of its ceiling, and what the warps wait for.

/** @param {Overview} report @param {number[]} shares */
function stallBar(report, shares) {
  const total = d3.sum(shares);
  const parts = report.terms.stalls.map(({ name, words }, i) => ({
    label: words,
    value: shares[i] / total,
    color: `--stall-${name}, var(--series-rest)`,
  }));
  return stackedBar(
    parts.filter((part) => part.value >= 0.005).sort((a, b) => b.value - a.value),
    formatShare,
  );
}

/** @param {Subject} subject @param {Counted} counted */
function limiterCard({ report }, counted) {
  const { limiter, lines } = counted;
  const busiest = report.terms.units[limiter.unit].words;
  const verdict =
    limiter.bound === "latency"
      ? `Bound by latency: no unit is kept busy. The busiest is ${busiest}.`
      : `Bound by ${limiter.bound}: ${busiest}.`;
  const units = report.terms.units
    .map(({ words }, unit) => ({
      words,
      share: limiter.shares[unit],
      binds: unit === limiter.unit && limiter.bound !== "latency",
    }))
    .sort((a, b) => b.share - a.share)
    .filter(({ share }, rank) => rank < 3 || (rank < 7 && share >= 0.005))
    .map(({ words, share, binds }) => [
      html("dt", "", capitalised(words)),
      html("dd", "", meter(share, binds ? "--heat" : "--accent"), html("span", "share", formatShare(share))),
    ]);
  const phases = [
    { label: "starting", value: limiter.launch_ns, color: "--idle" },
    { label: "work", value: limiter.body_ns, color: "--accent" },
    { label: "tail", value: limiter.tail_ns, color: "--heat" },
  ];
  const stalls = report.terms.stalls.map((_, i) => d3.sum(lines, (/** @type {Line} */ line) => line.stalls[i]));
  return card(
    "limiter",
    "Limiter",
    "By the model.",
    html("p", "verdict", verdict),
    html("h4", "", "Share of each unit's ceiling"),
    html("dl", "bars", units),
    html("h4", "", "What warps wait for"),
    stallBar(report, stalls),
    html("h4", "", `A launch, in ${formatCount(limiter.waves)} ${limiter.waves === 1 ? "wave" : "waves"} of blocks`),
    stackedBar(phases, formatTime),
  );
}
