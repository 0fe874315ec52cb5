// Builds elements. Text only ever becomes a text node or an attribute's value, so it cannot turn into markup.

/** Spells out control characters and direction marks, which could hide or reorder the text around them.
 * @param {string} text */
function visible(text) {
  return text.replace(
    /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(visible(String(child)));
}

/** @param {Element} parent @param {Child[]} children */
function replace(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/** A function is a listener, as for "onclick". Null and false leave an attribute out.
 * @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, children);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} [attributes] or just the class @param {Child[]} children */
function html(tag, attributes = {}, ...children) {
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), all, children);
}

/** @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Child[]} children */
function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Draws once the element has a width, and again whenever that changes.
 * @param {HTMLElement} element @param {(width: number) => void} draw */
function onWidth(element, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    if (!element.clientWidth || element.clientWidth === drawn) return;
    drawn = element.clientWidth;
    draw(drawn);
  }).observe(element);
}

/** Runs the key's action, if it has one. The browser keeps its own shortcuts.
 * @param {KeyboardEvent} event @param {Record<string, () => void>} actions */
function onKey(event, actions) {
  if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[event.key]();
}

/** The keys that move through a list.
 * @param {number} at @param {number} count @param {(to: number) => void} go */
function listKeys(at, count, go) {
  const to = (/** @type {number} */ position) => () => count && go(clamp(position, 0, count - 1));
  return {
    ArrowUp: to(at - 1),
    ArrowDown: to(at + 1),
    PageUp: to(at - 10),
    PageDown: to(at + 10),
    Home: to(0),
    End: to(count - 1),
  };
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

function prefersStillness() {
  return matchMedia("(prefers-reduced-motion: reduce)").matches;
}
