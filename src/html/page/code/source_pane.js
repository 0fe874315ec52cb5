// The source around the lines that matter, with a bar of heat beside each.

const CONTEXT_LINES = 4;
const UNFOLDED_LINES = 60;

/** @param {Place} place */
function placeKey({ file, line }) {
  return `${file}-${line}`;
}

/** The text of each file that the places are in; null where the page lacks it.
 * @param {Place[]} places */
async function loadSources(places) {
  /** @type {Map<number, string[] | null>} */
  const texts = new Map();
  for (const { file } of places) if (!texts.has(file)) texts.set(file, await loadJson("source", file));
  return texts;
}

/** A stretch of lines that is left out until it is asked for, from the end that touches what is shown.
 * @param {number} from @param {number} to @param {(line: number) => HTMLElement} row @returns {Child} */
function foldedLines(from, to, row) {
  if (to - from < CONTEXT_LINES) return d3.range(from, to + 1).map(row);
  const onclick = () => {
    const upwards = from === 1;
    const shown = upwards
      ? d3.range(Math.max(from, to - UNFOLDED_LINES + 1), to + 1)
      : d3.range(from, Math.min(to + 1, from + UNFOLDED_LINES));
    const content = html(
      "div",
      "",
      upwards
        ? [foldedLines(from, to - shown.length, row), shown.map(row)]
        : [shown.map(row), foldedLines(from + shown.length, to, row)],
    );
    fold.replaceWith(...content.childNodes);
  };
  const fold = html(
    "button",
    { class: "fold", type: "button", tabindex: -1, onclick },
    `⋯ ${plural(to - from + 1, "line")}`,
  );
  return fold;
}

/** @param {Overview} report @param {Map<number, string[] | null>} texts in the order in which to show the files
 * @param {(Place & {rules?: string[]})[]} places that can be chosen @param {(place: Place) => void} choose */
function sourcePane(report, texts, places, choose) {
  const wanted = new Map(places.map((place) => [placeKey(place), place]));
  /** @type {{place: Place, element: HTMLElement, heat: HTMLElement}[]} */
  const rows = [];
  let cursor = -1;

  /** @param {number} file @param {string[] | null} text */
  const fileBlock = (file, text) => {
    const row = (/** @type {number} */ line) => {
      const place = wanted.get(placeKey({ file, line }));
      const heat = html("span", "heat");
      const flags = place?.rules?.map((rule) => html("span", "tag bad", rule));
      const element = html(
        "div",
        "row",
        html("span", "gutter", heat, html("span", flags?.length ? "line flagged" : "line", line)),
        html("code", "", highlighted(text?.[line - 1] ?? "")),
        flags,
      );
      if (!place) return element;
      rows.push({ place, element, heat });
      return fill(
        element,
        { role: "option", "aria-selected": "false", "data-line": line, onclick: () => choose(place) },
        [],
      );
    };
    const lines = [...wanted.values()]
      .filter((place) => place.file === file)
      .map((place) => place.line)
      .sort((a, b) => a - b);
    const context = text ? CONTEXT_LINES : 0;
    let next = 1;
    const body = lines.map((line) => {
      const from = Math.max(next, line - context);
      const to = Math.max(line, Math.min(line + context, text?.length ?? 0));
      const content = [
        text && foldedLines(next, Math.min(from - 1, text.length), row),
        d3.range(from, to + 1).map(row),
      ];
      next = to + 1;
      return content;
    });
    const { name, path, has_text } = report.files[file];
    const lack =
      !text && (has_text ? " (its text was left out, to keep this file small)" : " (the profile lacks its text)");
    return html(
      "div",
      { role: "group", "aria-label": name },
      html("div", { class: "file", title: path }, html("span", "", name, lack)),
      body,
      text && foldedLines(next, text.length, row),
    );
  };

  const content = html(
    "div",
    "listing",
    [...texts].map(([file, text]) => fileBlock(file, text)),
  );
  const onkeydown = (/** @type {KeyboardEvent} */ event) =>
    onKey(
      event,
      listKeys(cursor, rows.length, (to) => choose(rows[to].place)),
    );
  const element = html(
    "div",
    { class: "pane source", tabindex: 0, role: "listbox", "aria-label": "Source lines", onkeydown },
    content,
  );

  return {
    element,
    /** @param {(place: Place) => {share: number, label: string} | null} heatOf the share is of the hottest line's */
    paint(heatOf) {
      for (const { place, element: row, heat } of rows) {
        const { share = 0, label = "" } = heatOf(place) ?? {};
        row.style.setProperty("--share", String(share));
        heat.textContent = label;
      }
    },
    /** Marks a line, and scrolls the pane to it if it is out of sight.
     * @param {Place} place */
    mark(place) {
      rows[cursor]?.element.setAttribute("aria-selected", "false");
      cursor = rows.findIndex((row) => placeKey(row.place) === placeKey(place));
      const row = rows[cursor]?.element;
      if (!row) return;
      row.id = `${element.closest("dialog") ? "host" : "line"}-${placeKey(place)}`;
      row.setAttribute("aria-selected", "true");
      element.setAttribute("aria-activedescendant", row.id);
      const top = row.offsetTop - element.scrollTop;
      if (top < 50 || top > element.clientHeight - 60) element.scrollTop = row.offsetTop - element.clientHeight / 2;
    },
  };
}

/** Shows a line of host code, which belongs to no kernel, over the page.
 * @param {Overview} report @param {Place} place */
async function showHostLine(report, place) {
  const rules = report.findings
    .filter(({ file, line }) => file === place.file && line === place.line)
    .map((finding) => finding.rule);
  const pane = sourcePane(report, await loadSources([place]), [{ ...place, rules }], () => {});
  const close = html("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const title = placeName(report, place);
  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { class: "card", "aria-label": title, onclose: () => dialog.remove() },
    html("div", "tools", html("h3", "name", title), close),
    pane.element,
  );
  document.querySelector("dialog")?.remove();
  document.body.append(dialog);
  dialog.showModal();
  pane.mark(place);
}
