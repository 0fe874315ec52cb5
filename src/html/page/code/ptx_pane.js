// A kernel's PTX. Only the rows in sight exist, since an unrolled kernel has tens of thousands.

const PTX_ROW_HEIGHT = 20;

/** @param {string[]} ptx @param {Counted} counted @param {(at: number) => void} choose an instruction that ran */
function ptxPane(ptx, counted, choose) {
  const ran = new Map(counted.rows.map((row) => [row[0], row]));
  const worstAccess = new Map(
    [...counted.accesses].sort((a, b) => accessWaste(a) - accessWaste(b)).map((access) => [access.at, access]),
  );
  const hottest = d3.max(counted.rows, (/** @type {InstructionRow} */ row) => row[5]) || 1;
  // A label has no `at`.
  const entries = ptx.flatMap((text, at) =>
    text.split("\n").map((line, i, all) => ({ line, at: i + 1 === all.length ? at : -1 })),
  );
  const order = entries.filter((entry) => ran.has(entry.at)).map((entry) => entry.at);
  /** @type {Place | undefined} */
  let place;
  let chosen = -1;
  const isOfPlace = (/** @type {number} */ at) => ran.get(at)?.[1] === place?.file && ran.get(at)?.[2] === place?.line;

  /** @param {(typeof entries)[0]} entry */
  const rowOf = ({ line, at }) => {
    const row = ran.get(at);
    if (!row) return html("div", at < 0 ? "row label" : "row", html("span", "gutter"), html("code", "", line));
    const [, , , warps, lanes, share] = row;
    const access = worstAccess.get(at);
    const attributes = {
      id: `ptx-${at}`,
      class: isOfPlace(at) ? "row related" : "row",
      role: "option",
      "aria-selected": String(at === chosen),
      style: `--share:${share / hottest}`,
      onclick: () => choose(at),
    };
    return html(
      "div",
      attributes,
      html(
        "span",
        "gutter",
        html("span", "heat", share >= 0.0005 && formatShare(share)),
        html("span", "warps", formatCount(warps)),
        html("span", lanes < 24 ? "lanes few" : "lanes", Math.round(lanes)),
      ),
      html("code", "", highlightedPtx(line)),
      access && accessWaste(access) > 0 && html("span", "tag bad", perRequest(access, access.cost)),
    );
  };

  const inSight = html("div");
  const listing = html("div", { class: "listing", style: `height:${entries.length * PTX_ROW_HEIGHT}px` }, inSight);
  const heading = html(
    "div",
    { class: "file", "aria-hidden": "true" },
    html(
      "span",
      "gutter",
      html("span", "heat", "time"),
      html("span", "warps", "warps"),
      html("span", "lanes", "lanes"),
    ),
    html("span", "", "PTX"),
  );
  const draw = () => {
    const first = Math.max(0, Math.floor(element.scrollTop / PTX_ROW_HEIGHT) - 20);
    inSight.style.paddingTop = `${first * PTX_ROW_HEIGHT}px`;
    replace(inSight, entries.slice(first, first + 70).map(rowOf));
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) =>
    onKey(
      event,
      listKeys(order.indexOf(chosen), order.length, (to) => choose(order[to])),
    );
  const element = html(
    "div",
    { class: "pane ptx", tabindex: 0, role: "listbox", "aria-label": "PTX instructions", onscroll: draw, onkeydown },
    heading,
    listing,
  );

  return {
    element,
    /** Marks a line's instructions, and brings one of them into sight.
     * @param {Place} line @param {number} at */
    mark(line, at) {
      [place, chosen] = [line, at];
      const top = entries.findIndex((entry) => entry.at === at) * PTX_ROW_HEIGHT;
      const offset = top - element.scrollTop;
      if (at >= 0 && (offset < 0 || offset > element.clientHeight - 4 * PTX_ROW_HEIGHT))
        element.scrollTop = top - element.clientHeight / 2;
      draw();
      if (at >= 0) element.setAttribute("aria-activedescendant", `ptx-${at}`);
    },
  };
}
