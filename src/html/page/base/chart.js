// Charts with two axes, on D3's scales and axes. They are drawn at their real width, so that text keeps its size.

/** @typedef {object} Axis
 * @property {any} scale with its domain set
 * @property {(value: any) => string} format
 * @property {string} [title]
 * @property {any[]} [ticks] the values that may get a label; as many get one as fit */

/** The height is known at once, so that the page does not shift when the drawing appears.
 * @param {string} label @param {number} height @param {(width: number) => Child} draw */
function drawing(label, height, draw) {
  const element = html("div", { class: "drawing", style: `height:${height}px` });
  onWidth(element, (width) =>
    replace(element, svg("svg", { width, height, role: "group", "aria-label": label }, draw(width))),
  );
  return element;
}

/** @param {Axis} axis @param {number} room in pixels, for each label @returns {any[]} */
function tickValues({ scale, ticks }, room) {
  const [from, to] = scale.range();
  if (!ticks) return scale.ticks(Math.max(2, Math.abs(to - from) / room / 1.3));
  let last = Number.NEGATIVE_INFINITY;
  return ticks.filter((value) => {
    const fits = Math.abs(scale(value) - last) >= room;
    if (fits) last = scale(value);
    return fits;
  });
}

/** The powers of ten within a logarithmic scale.
 * @param {any} scale @returns {number[]} */
function decades(scale) {
  const [low, high] = scale.domain().map(Math.log10);
  return d3.range(Math.ceil(low - 1e-9), high + 1e-9).map((/** @type {number} */ power) => 10 ** power);
}

/** `marks` is called once the scales have their ranges.
 * @param {string} label @param {number} height @param {Axis} x @param {Axis} y @param {() => Child} marks */
function chart(label, height, x, y, marks) {
  const LETTER = 7;
  return drawing(label, height, (width) => {
    const top = y.title ? 26 : 12;
    const bottom = height - (x.title ? 42 : 24);
    y.scale.range([bottom, top]);
    const yTicks = tickValues(y, 30);
    const left = 12 + LETTER * Math.max(...yTicks.map((value) => y.format(value).length));
    const right = width - 18;
    x.scale.range([left, right]);
    const widest = Math.max(
      4,
      ...(x.ticks ?? x.scale.ticks()).map((/** @type {any} */ value) => x.format(value).length),
    );
    const xAxis = d3
      .axisBottom(x.scale)
      .tickValues(tickValues(x, 12 + LETTER * widest))
      .tickFormat(x.format);
    const yAxis = d3.axisLeft(y.scale).tickValues(yTicks).tickFormat(y.format);
    /** @param {any} axis @param {number} reach @param {string} transform */
    const axisGroup = (axis, reach, transform) => {
      const group = svg("g", { class: "axis", transform, "aria-hidden": "true" });
      d3.select(group).call(axis.tickSize(-reach).tickPadding(7));
      return group;
    };
    return [
      axisGroup(xAxis, bottom - top, `translate(0,${bottom})`),
      axisGroup(yAxis, right - left, `translate(${left},0)`),
      svg("text", { class: "title", x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, x.title),
      svg("text", { class: "title", x: 0, y: 12 }, y.title),
      marks(),
    ];
  });
}
