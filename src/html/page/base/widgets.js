// The small pieces that the sections are made of.

/** @param {string} id @param {string} title @param {Child} remark @param {Child[]} children */
function card(id, title, remark, ...children) {
  const heading = html("header", "", html("h3", "", title), remark && html("p", "remark", remark));
  return html("section", { id, class: "card", tabindex: -1, "aria-label": title }, heading, children);
}

/** @param {string} id @param {string} title @param {Child[]} children */
function section(id, title, ...children) {
  return html("section", { id, class: "part", tabindex: -1 }, html("h2", "", title), children);
}

/** Says why there is nothing to show.
 * @param {string} words */
function nothing(words) {
  return html("p", "nothing", prose(words));
}

/** @param {[label: string, value: Child, remark?: Child][]} facts @param {string} [style] */
function factList(facts, style = "facts") {
  const item = (/** @type {(typeof facts)[0]} */ [label, value, remark]) =>
    html("div", "", html("dt", "", label), html("dd", "", value), remark && html("dd", "remark", remark));
  return html("dl", style, facts.map(item));
}

/** @param {number} share from 0 to 1 @param {string} [color] a custom property's name */
function meter(share, color = "--accent") {
  const style = `width:${clamp(100 * share || 0, 0, 100)}%;background:var(${color})`;
  return html("span", { class: "meter", "aria-hidden": "true" }, html("span", { style }));
}

/** @param {string} color a custom property's name */
function swatch(color) {
  return html("i", { class: "swatch", style: `background:var(${color})` });
}

/** One bar of parts, with a legend.
 * @param {{label: string, value: number, color: string}[]} parts @param {(value: number) => string} format */
function stackedBar(parts, format) {
  const total = d3.sum(parts, (/** @type {{value: number}} */ part) => part.value);
  const shown = parts.filter((part) => part.value > 0.002 * total);
  const slices = shown.map((part) =>
    html("span", { style: `flex:${part.value / total};background:var(${part.color})` }),
  );
  const legend = shown.map((part) =>
    html("li", "", swatch(part.color), part.label, " ", html("b", "", format(part.value))),
  );
  return html("div", "stack", html("div", { "aria-hidden": "true" }, slices), html("ul", "legend", legend));
}

/** Buttons of which one is pressed: at first, the first.
 * @param {string} label @param {string[]} choices @param {(choice: number) => void} choose */
function switcher(label, choices, choose) {
  /** @type {HTMLButtonElement[]} */
  const buttons = choices.map((choice, number) => {
    const onclick = () => {
      for (const each of buttons) each.setAttribute("aria-pressed", String(each === buttons[number]));
      choose(number);
    };
    return html("button", { type: "button", "aria-pressed": String(!number), onclick }, choice);
  });
  return html("div", { class: "switcher", role: "group", "aria-label": label }, buttons);
}

/** @param {string} label @param {string[]} choices @param {number} chosen @param {(choice: number) => void} choose */
function picker(label, choices, chosen, choose) {
  const options = choices.map((choice, number) => html("option", { selected: number === chosen }, choice));
  /** @type {HTMLSelectElement} */
  const select = html("select", { name: label, onchange: () => choose(select.selectedIndex) }, options);
  return html("label", "picker", html("span", "", label), select);
}

/** Puts a list's items into `parent` a batch at a time, with a button for the next batch.
 * @template T @param {Element} parent @param {number} batch @param {(item: T, position: number) => Element} build */
function pager(parent, batch, build) {
  /** @type {T[]} */
  let items = [];
  const button = html("button", { class: "more", type: "button", onclick: () => extend(4 * batch) });
  const extend = (/** @type {number} */ count) => {
    const from = parent.childElementCount;
    append(
      parent,
      items.slice(from, from + count).map((item, i) => build(item, from + i)),
    );
    const left = items.length - parent.childElementCount;
    button.textContent = `Show more (${formatWhole(left)} left)`;
    button.hidden = !left;
  };
  const show = (/** @type {T[]} */ list) => {
    items = list;
    parent.replaceChildren();
    extend(list.length <= 1.5 * batch ? list.length : batch);
  };
  return { button, show };
}

/** Shows a tip near a point of the window; with no content, hides it.
 * @param {Child} [content] @param {number} [x] @param {number} [y] */
function showTip(content, x = 0, y = 0) {
  const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));
  tip.hidden = !content;
  if (!content) return;
  replace(tip, content);
  const below = y + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(x - tip.offsetWidth / 2, 4, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${below ? y + 18 : y - 12 - tip.offsetHeight}px`;
}

/** Gives a mark of a chart a tip, for the pointer and the keyboard.
 * @template {Element} E @param {E} mark @param {string} title @param {string} words */
function withTip(mark, title, words) {
  const show = () => {
    const box = mark.getBoundingClientRect();
    showTip([html("b", "", title), html("div", "", words)], box.x + box.width / 2, box.y + box.height / 2);
  };
  const hide = () => showTip();
  const listeners = { onpointerenter: show, onfocus: show, onpointerleave: hide, onblur: hide };
  return fill(mark, { ...listeners, "aria-label": `${title}: ${words}` }, []);
}
