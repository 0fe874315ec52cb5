// How occupancy would change with the block size, the registers and the shared memory.

/** @type {Record<string, string>} */
const OCCUPANCY_LIMITS = {
  warps: "the warps that a multiprocessor holds",
  registers: "registers",
  shared: "shared memory",
  blocks: "the blocks that a multiprocessor holds",
};

/** A point of the curve holds for all values above the one before it.
 * @param {string} title @param {Curve} curve @param {number | null} own @param {number} tickStep @param {(value: Figure) => string} format */
function occupancyChart(title, curve, own, tickStep, format) {
  const most = curve[curve.length - 1][0];
  const x = d3.scaleLinear().domain([0, most]);
  const y = d3.scaleLinear().domain([0, 1]);
  const at = (/** @type {number} */ value) => curve.find(([upTo]) => upTo >= value)?.[1] ?? 0;
  const marks = () => {
    const points = [[0, curve[0][1]], ...curve].map(([value, share]) => [x(value), y(share)]);
    const steps = curve.map(([value, share], i) => {
      const from = x(i ? curve[i - 1][0] : 0);
      return withTip(
        svg("rect", {
          class: "zone",
          x: from,
          width: x(value) - from,
          y: y(1),
          height: y(0) - y(1),
          "aria-hidden": "true",
        }),
        `Up to ${format(value)}`,
        formatShare(share),
      );
    });
    return svg(
      "g",
      { style: "--color:var(--accent)" },
      svg("path", { class: "area", d: d3.area().curve(d3.curveStepBefore).y0(y(0))(points) }),
      svg("path", { class: "curve", d: d3.line().curve(d3.curveStepBefore)(points) }),
      steps,
      own != null &&
        withTip(
          svg("circle", {
            class: "point",
            style: "--color:var(--heat)",
            cx: x(Math.min(own, most)),
            cy: y(at(own)),
            r: 6,
            tabindex: 0,
            role: "img",
          }),
          `This launch: ${format(own)}`,
          formatShare(at(own)),
        ),
    );
  };
  const xAxis = { scale: x, format, title, ticks: d3.range(0, most + 1, tickStep) };
  return chart(
    `Occupancy by ${title}`,
    210,
    xAxis,
    { scale: y, format: formatShare, ticks: [0, 0.25, 0.5, 0.75, 1] },
    marks,
  );
}

/** @param {Subject} subject */
function occupancyCard({ shape }) {
  const { curves, occupancy, occupancy_limit: limit, block } = shape;
  const achieved = shape.counted?.limiter.achieved_occupancy;
  const remark = [
    occupancy != null &&
      `${formatShare(occupancy)} in theory${occupancy < 1 && limit ? `, limited by ${OCCUPANCY_LIMITS[limit] ?? limit}` : ""}. `,
    achieved != null && `The model expects ${formatShare(achieved)} over the launch. `,
    curves && "The dot is this launch.",
  ];
  if (!curves)
    return card("occupancy", "Occupancy", remark, nothing("The table of GPUs lacks this one, so there are no curves."));
  return card(
    "occupancy",
    "Occupancy",
    remark,
    html(
      "div",
      "trio",
      occupancyChart("threads per block", curves.threads, block[0] * block[1] * block[2], 128, formatWhole),
      occupancyChart("registers per thread", curves.registers, shape.registers, 32, formatWhole),
      occupancyChart("shared memory per block", curves.shared, shape.shared_bytes, 16384, formatBytes),
    ),
  );
}
