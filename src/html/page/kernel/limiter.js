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
  const binds = limiter.bound !== "latency" || limiter.shares[limiter.unit] > 0.5;
  const verdict = `Bound by ${limiter.bound}: ${binds ? busiest : "warps wait, and no unit is kept busy"}.`;
  const waves = limiter.waves > 1 ? `${formatCount(limiter.waves)} waves` : "one wave";
  const units = report.terms.units
    .map(({ words }, unit) => ({
      words,
      share: limiter.shares[unit],
      color: binds && unit === limiter.unit ? "--heat" : "--accent",
    }))
    .sort((a, b) => b.share - a.share)
    .slice(0, 7)
    .map(({ words, share, color }) => [
      html("dt", "", capitalised(words)),
      html("dd", "", meter(share, color), html("span", "share", formatShare(share))),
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
    html("h4", "", `A launch, in ${waves} of blocks`),
    stackedBar(phases, formatTime),
  );
}
