// Tables that sort by a click on a heading, and show long lists a batch at a time.

/** @template T @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child} cell
 * @property {(item: T) => Figure | string} [key] to sort by
 * @property {string} [style] "number" aligns right, "wide" takes the spare width, "wraps" breaks its lines, and a
 *   narrow screen drops "extra" */

/** Numbers from the largest, and words from A.
 * @param {Figure | string} a @param {Figure | string} b */
function compareKeys(a, b) {
  if (typeof a === "string" || typeof b === "string") return String(a).localeCompare(String(b));
  return (b ?? -1) - (a ?? -1);
}

/** @template T @param {string} label @param {Column<T>[]} columns @param {T[]} all
 * @param {{batch?: number, rowStyle?: (item: T) => string}} options */
function dataTable(label, columns, all, { batch = 10, rowStyle = () => "" } = {}) {
  const body = html("tbody");
  const row = (/** @type {T} */ item) =>
    html(
      "tr",
      rowStyle(item),
      columns.map((column) => html("td", column.style ?? "", column.cell(item))),
    );
  const pages = pager(body, batch, row);
  let sorted = all;
  let passes = (/** @type {T} */ _) => true;
  const refresh = () => pages.show(sorted.filter(passes));

  /** @type {HTMLElement[]} */
  const headings = columns.map(({ title, key, style }, number) => {
    const onclick = () => {
      if (!key) return;
      const natural = all.some((item) => typeof key(item) === "string") ? "ascending" : "descending";
      const again = headings[number].getAttribute("aria-sort") === natural;
      for (const heading of headings) heading.removeAttribute("aria-sort");
      headings[number].setAttribute("aria-sort", again === (natural === "ascending") ? "descending" : "ascending");
      sorted = [...all].sort((a, b) => (again ? -1 : 1) * compareKeys(key(a), key(b)));
      refresh();
    };
    const sorts = key && all.length > 1;
    return html(
      "th",
      { scope: "col", class: style },
      sorts ? html("button", { type: "button", onclick }, title) : title,
    );
  });
  refresh();
  const table = html("table", { "aria-label": label }, html("thead", "", html("tr", "", headings)), body);
  return {
    element: html("div", "", html("div", "scrolls", table), pages.button),
    filter: (/** @type {(item: T) => boolean} */ test) => {
      passes = test;
      refresh();
    },
  };
}
